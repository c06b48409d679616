"""What the API server refuses depends on the tool that applies it."""

import json

import pytest

from tests.expand.trees import app, application, kustomization, write
from tests.support import kube_object, pod_spec, report, workload

ONLY_DEFAULT = {
    "apiVersion": "v1",
    "kind": "List",
    "podledger": {"formatVersion": 1, "complete": ["Namespace"]},
    "items": [kube_object("v1", "Namespace", name) for name in ("argocd", "flux-system")],
}


def found(*args, **options):
    return [(each["rule"], each["severity"]) for each in report("check", ".", *args, **options)["findings"]]


@pytest.mark.parametrize(
    ("options", "expected"), [(["CreateNamespace=true"], []), ([], [("namespace-missing", "error")])]
)
def test_argo_cd_may_create_the_namespace(options, expected):
    root = application("web", "web")
    root["spec"]["syncPolicy"] = {"syncOptions": options}
    write({"root.yaml": root, "web/web.yaml": app()})
    assert found("--state", "-", stdin=json.dumps(ONLY_DEFAULT)) == expected


@pytest.mark.parametrize(
    ("root", "fields", "severity"),
    [
        (application("web", "web"), {"replica": 2}, "warning"),
        (application("web", "web"), {"resources": {}}, "error"),
        (kustomization("web", "./web"), {"replica": 2}, "error"),
    ],
)
def test_argo_cd_drops_a_stray_key_and_flux_does_not(root, fields, severity):
    write({"root.yaml": root, "web/web.yaml": app(namespace="shop", **fields)})
    assert found() == [("unknown-field", severity)]


def test_a_variable_that_becomes_a_number():
    root = kustomization("web", "./web", postBuild={"substitute": {"PORT": "8080"}})
    spec = pod_spec()
    spec["containers"][0]["env"] = [{"name": "PORT", "value": "${PORT}"}]
    write({"root.yaml": root, "web/web.yaml": workload(spec=spec, namespace="shop")})
    (finding,) = report("check", ".")["findings"]
    assert (finding["rule"], finding["severity"]) == ("wrong-type", "error")
    assert "in the variable's own value" in finding["fix"]
