"""What the real Helm renders is judged as Helm would install it."""

import json

import pytest

from tests.conformance.rendering import repository  # noqa: F401
from tests.expand.test_refused import ONLY_DEFAULT
from tests.expand.trees import chart, helm_release, write
from tests.support import report

OLD_BUDGET = "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: web}\nspec: {maxUnavailable: 1}\n"
IF_SERVED = '{{ if .Capabilities.APIVersions.Has "policy/v1beta1" }}\n' + OLD_BUDGET + "{{ end }}\n"


def found(*args):
    answer = report("check", *args, "--state", "-", stdin=json.dumps(ONLY_DEFAULT))
    return [(each["rule"], each["severity"]) for each in answer["findings"]]


@pytest.mark.parametrize(("template", "severity"), [(OLD_BUDGET, "error"), (IF_SERVED, "warning")])
def test_a_removed_version_that_only_helm_template_serves(template, severity):
    write(chart("app") | {"app/templates/budget.yaml": template})
    assert found("app") == [("api-version", severity)]


def test_who_creates_a_charts_namespace():
    write(chart("charts/app"))
    assert found("charts/app", "-n", "new") == [("namespace-missing", "warning")]
    for creates, expected in ((True, []), (False, [("namespace-missing", "error")])):
        release = helm_release(targetNamespace="new", install={"createNamespace": creates})
        release["metadata"]["namespace"] = "flux-system"
        write({"release.yaml": release})
        assert found(".") == expected
