"""Overlays, Flux and Argo CD through the real kubectl and helm."""

import base64
import shlex
import subprocess

import pytest
import yaml

from tests.conformance.chart_server import ChartServer
from tests.conformance.rendering import contents, each_helm, repository  # noqa: F401
from tests.expand.trees import (
    TEMPLATE,
    URL,
    app,
    application,
    application_set,
    chart,
    config_map,
    figures,
    helm_release,
    kustomization,
    left_out,
    secret,
    write,
)
from tests.support import ROOT, by_name, kube_object, recorded, report, run

BASE = {"base/web.yaml": app(), "base/kustomization.yaml": {"resources": ["web.yaml"]}}
CPU = "/spec/template/spec/containers/0/resources/requests/cpu"
COMPONENT = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component", "resources": ["extra.yaml"]}


def set_cpu(cpu):
    return {"target": {"kind": "Deployment"}, "patch": f"- {{op: replace, path: {CPU}, value: {cpu}}}"}


def holds(expected, actual):
    if not isinstance(expected, dict):
        return expected == actual
    actual = by_name(actual) if isinstance(actual, list) else actual
    return all(key in actual and holds(value, actual[key]) for key, value in expected.items())


@pytest.mark.parametrize("case", recorded("verdicts-repos"), ids=lambda case: case["id"])
def test_recorded_verdicts(case, monkeypatch):
    monkeypatch.chdir(ROOT / "tests/data/repositories")
    result = run(*shlex.split(case["id"]), "-o", "json")
    assert result.code in case["exit"], result.err
    answer = yaml.safe_load(result.out)
    assert holds(case.get("expected", {}), answer)
    assert "rule" not in case or case["rule"] in [finding["rule"] for finding in answer["findings"]]


def test_files_that_a_kustomization_does_not_reach_are_named():
    write(BASE | {"base/forgotten.yaml": app("lost"), "base/sub/more.yaml": app("more"), "base/values.yaml": "a: 1\n"})
    answer = report("show", "base")
    assert set(figures(answer)) == {"default/web"}
    assert "not counted: base/forgotten.yaml, base/sub/more.yaml;" in left_out(answer)[0]
    assert left_out(report("show", "base", "--exclude", "sub", "--exclude", "forgotten.yaml")) == []


def test_an_overlay_that_renames_its_objects_is_still_an_environment():
    overlays = {"prod": {"patches": [set_cpu("2")]}, "staging": {}, "dev": {"namePrefix": "dev-"}}
    write(
        BASE
        | {
            f"overlays/{name}/kustomization.yaml": {"resources": ["../../base"], **more}
            for name, more in overlays.items()
        }
    )
    assert figures(".") == {
        "dev default/dev-web": (1, 0.1),
        "prod default/web": (1, 2),
        "staging default/web": (1, 0.1),
    }


def test_check_against_a_revision_keeps_environments_apart():
    memory = f"- {{op: add, path: {CPU.replace('cpu', 'memory')}, value: 512m}}"
    slip = {"resources": ["../base"], "patches": [{"target": {"kind": "Deployment"}, "patch": memory}]}
    write(BASE | {"prod/kustomization.yaml": slip, "test/kustomization.yaml": {"resources": ["../base"]}})
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"]):
        subprocess.run([*git, *words], check=True)
    write({"test/kustomization.yaml": slip})
    answer = report("check", ".", "--base", "HEAD")
    assert ([each["environment"] for each in answer["findings"]], answer["failed"]) == (["test"], True)
    changes = report("diff", ".", "--base", "HEAD")["changes"]
    assert [(each["environment"], each["change"]) for each in changes] == [("test", "changed")]


def test_kustomizations_that_use_each_other_are_an_error():
    write({"a/kustomization.yaml": {"resources": ["../b"]}, "b/kustomization.yaml": {"resources": ["../a"]}})
    result = run(".")
    assert (result.code, result.err.count("form a cycle: a -> b -> a")) == (2, 1)


def test_a_remote_base_needs_fetch_and_a_plugin_is_never_run():
    with ChartServer("app", {}) as server:
        server.files["/more.yaml"] = yaml.safe_dump(app("more")).encode()
        write(BASE | {"base/kustomization.yaml": {"resources": ["web.yaml", f"http://{server.host}/more.yaml"]}})
        write({"prod/kustomization.yaml": {"resources": ["../base"], "generators": ["sops.yaml"]}})
        write({"prod/sops.yaml": kube_object("viaduct.ai/v1", "ksops", "secrets")})
        answer = report("show", ".")
        plugin, remote = left_out(answer)
        assert (set(figures(answer)), server.asked) == ({"default/web"}, [])
        assert ("prod needs ksops" in plugin, "more.yaml; add --fetch" in remote) == (True, True)
        assert set(figures([".", "--fetch"])) == {"default/web", "default/more"}


@pytest.mark.parametrize("each_helm", ["helm 3"], indirect=True)
@pytest.mark.parametrize("merge", ["override", "merge", "replace"])
def test_helm_charts_give_what_kustomize_itself_does(each_helm, merge):  # noqa: F811
    entry = {
        "name": "app",
        "releaseName": "r",
        "valuesFile": "v.yaml",
        "valuesInline": {"cpu": "3"},
        "valuesMerge": merge,
    }
    write(chart("k/charts/app") | {"k/v.yaml": {"cpu": "2", "replicas": 2}})
    write({"k/kustomization.yaml": {"namespace": "shop", "helmCharts": [entry]}})
    built = subprocess.run(["kubectl", "kustomize", "--enable-helm", "k"], check=True, capture_output=True).stdout
    answer = report("show", ".")
    assert (figures(answer), left_out(answer)) == (figures(report("show", stdin=built)), [])


@pytest.mark.parametrize(
    "files",
    [
        {"k/kustomization.yaml": {"secretGenerator": [{"name": "s", "literals": ["hunter2hunter2"]}]}},
        {
            "k/kustomization.yaml": {"resources": ["s.yaml"]},
            "k/s.yaml": "kind: Secret\nstringData: {a: *hunter2hunter2}",
        },
        {"k/kustomization.yaml": {"patches": [{"patch": "kind: Secret\nstringData: {a: hunter2hunter2"}]}},
    ],
)
def test_an_error_of_kustomize_shows_no_secret(files):
    write(files)
    assert b"hunter2" in subprocess.run(["kubectl", "kustomize", "k"], capture_output=True).stderr
    result = run("k")
    assert (result.code, "kustomize failed" in result.err, "hunter2" in result.err) == (2, True, False)


@pytest.mark.parametrize("has_file", [True, False])
def test_flux_adds_its_namespace_patches_and_components(has_file):
    write(BASE if has_file else {"base/web.yaml": app()})
    write({"parts/extra/kustomization.yaml": COMPONENT, "parts/extra/extra.yaml": app("extra", replicas="${COUNT}")})
    spec = {"targetNamespace": "shop", "namePrefix": "p-", "patches": [set_cpu("2")], "components": ["../parts/extra"]}
    write(
        {"clusters/prod/apps.yaml": kustomization("apps", "./base", postBuild={"substitute": {"COUNT": "3"}}, **spec)}
    )
    before, answer = contents(), report("show", ".")
    assert (figures(answer), left_out(answer)) == ({"shop/p-web": (1, 2), "shop/p-extra": (3, 2)}, [])
    assert contents() == before


def test_a_helm_release_takes_its_values_in_the_order_of_flux():
    sources = [
        {"kind": "ConfigMap", "name": "v", "valuesKey": "count", "targetPath": "replicas"},
        {"kind": "ConfigMap", "name": "v"},
        {"kind": "ConfigMap", "name": "absent", "optional": True},
    ]
    files = helm_release("files")
    files["spec"]["chart"]["spec"]["valuesFiles"] = ["./charts/app/values.yaml", "./big.yaml"]
    releases = [
        helm_release("a", valuesFrom=sources, values={"cpu": "3", "replicas": 2}, targetNamespace="there"),
        helm_release(
            "b", valuesFrom=sources[1:], releaseName="own", postRenderers=[{"kustomize": {"patches": [set_cpu("4")]}}]
        ),
        files,
    ]
    values = config_map("v", "shop", count="7", **{"values.yaml": "replicas: 5\ncpu: 2\n"})
    write(chart("charts/app") | {"releases.yaml": releases, "values/v.yaml": values, "big.yaml": {"replicas": 9}})
    answer = report("show", ".")
    assert figures(answer) == {"there/there-a-web": (2, 3), "shop/own-web": (5, 4), "shop/files-web": (9, 0.1)}
    assert (left_out(answer), answer["findings"]) == ([], [])


def with_secret_values(text, template=TEMPLATE):
    stored = kube_object("v1", "Secret", "v", "shop", data={"values.yaml": base64.b64encode(text.encode()).decode()})
    release = helm_release(valuesFrom=[{"kind": "Secret", "name": "v"}])
    write(chart("charts/app", template=template) | {"all.yaml": [stored, release]})


def test_a_secrets_values_give_figures_and_no_text_however_the_chart_reshapes_it():
    with_secret_values("replicas: 3\nnote: hunter2\n")
    answer = report("show", ".")
    assert (figures(answer), left_out(answer)) == ({"shop/api-web": (3, 0.1)}, [])
    assert "hunter2" not in run("admit", ".").out.lower()


def test_a_secrets_text_that_steers_a_figure_makes_the_report_incomplete():
    with_secret_values("tier: large\n", TEMPLATE.replace(".Values.replicas", 'ternary 9 1 (eq .Values.tier "large")'))
    assert "text in a Secret's values changes its workloads" in left_out(report("show", "."))[0]


@pytest.mark.parametrize("condition", ["true", 'eq .Values.note "hunter2"'])
def test_a_chart_that_fails_shows_no_secret(condition):
    with_secret_values("note: hunter2\n", f"{{{{ if {condition} }}}}{{{{ fail (upper .Values.note) }}}}{{{{ end }}}}")
    result = run("check", ".", "-o", "json")
    assert (result.code, "helm template fail" in result.out, "hunter2" in result.out.lower()) == (1, True, False)


def test_encrypted_values_and_unset_variables_in_a_release_are_named():
    unknown = {"kind": "ConfigMap", "name": "elsewhere"}
    values = {"replicas": "${COUNT}", "note": "shop.${DOMAIN}"}
    release = helm_release(values=values, valuesFrom=[{"kind": "Secret", "name": "v"}])
    write(
        chart("charts/app")
        | {"apps/all.yaml": [release, secret("v", "shop", **{"values.yaml": "ENC[AES256_GCM,data:eA==]"})]}
    )
    write({"sync.yaml": kustomization("apps", "./apps", postBuild={"substituteFrom": [unknown]})})
    answer = report("show", ".")
    unset, encrypted = left_out(answer)
    assert figures(answer) == {"shop/api-web": (1, 0.1)}
    assert ("Secret shop/v are encrypted" in encrypted, "replicas needs the variable COUNT" in unset) == (True, True)


def test_argo_takes_values_in_its_order_and_from_another_source():
    helm = {"valueFiles": ["$own/values/a.yaml", "absent.yaml"], "ignoreMissingValueFiles": True, "releaseName": "r"}
    sources = [{"repoURL": URL, "path": "charts/app", "helm": helm}, {"repoURL": URL, "ref": "own"}]
    inline = {
        "valueFiles": ["/values/a.yaml"],
        "values": "replicas: 4\ncpu: 3",
        "parameters": [{"name": "cpu", "value": "5"}],
    }
    write(chart("charts/app") | {"values/a.yaml": {"replicas": 2, "cpu": "2"}})
    write({"apps.yaml": [application("a", sources=sources), application("b", "charts/app", helm=inline)]})
    answer = report("show", ".")
    assert (figures(answer), answer["findings"]) == ({"shop/r-web": (2, 2), "shop/b-web": (4, 5)}, [])


def test_argo_overrides_a_kustomization():
    overrides = {"namePrefix": "p-", "replicas": [{"name": "web", "count": "4"}], "patches": [set_cpu("2")]}
    overrides["images"] = ["example.invalid/app=example.invalid/new:2"]
    write(BASE | {"base/.argocd-source.yaml": {"kustomize": {"nameSuffix": "-s"}}})
    write({"app.yaml": application("web", "base", kustomize=overrides)})
    assert figures(".") == {"shop/p-web-s": (4, 2)}
    assert "image: example.invalid/new:2" in run("admit", ".").out


def test_a_chart_of_applications_and_a_sync_hook():
    hook = app("migrate", "4", kind="Job", annotations={"argocd.argoproj.io/hook": "PreSync"})
    write(
        chart("root", template=yaml.safe_dump(application("{{ .Chart.Name }}", "k8s")))
        | {"k8s/all.yaml": [app(), hook]}
    )
    answer = report("show", ".")
    assert (set(figures(answer)), answer["total"]["steady"]["requests"]["cpu"]) == ({"shop/web", "shop/migrate"}, 0.1)


@pytest.mark.usefixtures("each_helm")
def test_go_templates_of_an_application_set_may_use_functions():
    namespace = '{{ index .path.segments 1 | normalize }}{{ if eq .path.basename "Shop_1" }}-x{{ end }}'
    generators = [{"git": {"repoURL": URL, "directories": [{"path": "apps/*"}]}}]
    template = application("{{ .path.basename | lower }}", "{{ .path.path }}", namespace=namespace)
    write({"apps/Shop_1/web.yaml": app(), "apps/blog/web.yaml": app()})
    write({"set.yaml": application_set(generators, template, goTemplate=True)})
    assert set(figures(".")) == {"shop-1-x/web", "blog/web"}
