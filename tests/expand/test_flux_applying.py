"""What Flux does beyond building, and what it refuses. The rules are those of kustomize-controller and fluxcd/pkg."""

import pytest

from podledger.inputs.expand.helm_values import assignments, with_value
from podledger.inputs.expand.substitution import Variables
from tests.expand.trees import (
    URL,
    app,
    config_map,
    errors,
    figures,
    flux_source,
    helm_release,
    kustomization,
    left_out,
    refusal,
    secret,
    write,
)
from tests.support import kube_object, report, run

FLUX = "kustomize.toolkit.fluxcd.io"
WEB = app(namespace="shop")
SOME_VARIABLE = {"substitute": {"A": "b"}}


def repository(*manifests, beside=(), folder=".", **spec):
    write({f"{folder}/sync/all.yaml": [kustomization("apps", "./apps", **spec), *beside]})
    write({f"{folder}/apps/all.yaml": list(manifests)})


def marked(manifest, part, key, value):
    return manifest | {"metadata": manifest["metadata"] | {part: {f"{FLUX}/{key}": value}}}


def test_common_metadata_labels_a_namespace():
    namespace = kube_object("v1", "Namespace", "shop")
    repository(namespace, WEB)
    assert errors() == set()
    repository(namespace, WEB, commonMetadata={"labels": {"pod-security.kubernetes.io/enforce": "restricted"}})
    assert errors() == {"pod-refused"}


@pytest.mark.parametrize("part", ["labels", "annotations"])
@pytest.mark.parametrize(("key", "value"), [("ssa", "ignore"), ("reconcile", "disabled")])
def test_an_object_that_is_marked_is_not_applied(part, key, value):
    repository(WEB, marked(app("load", namespace="shop"), part, key, value))
    assert set(figures(".")) == {"shop/web"}


def test_local_config_is_not_applied():
    repository(WEB, app("sample", annotations={"config.kubernetes.io/local-config": "true"}))
    assert set(figures(".")) == {"shop/web"}


@pytest.mark.parametrize(
    ("spec", "mark", "is_refused"),
    [
        ({}, None, True),
        ({"force": True}, None, False),
        ({}, ("labels", "force", "enabled"), False),
        ({}, ("annotations", "ssa", "IfNotPresent"), False),
        ({}, ("labels", "ssa", "IfNotPresent"), False),
    ],
)
def test_a_changed_job(spec, mark, is_refused):
    job = app("migrate", "2", kind="Job", namespace="shop")
    repository(marked(job, *mark) if mark else job, **spec)
    assert errors(".", "--state", app("migrate", kind="Job", namespace="shop")) == (
        {"update-refused"} if is_refused else set()
    )


@pytest.mark.parametrize(
    ("target", "pods"),
    [
        ({}, 8),
        ({"kind": "Deployment", "name": "w.*"}, 8),
        ({"kind": "StatefulSet"}, 2),
        ({"labelSelector": "tier"}, 2),
        ({"labelSelector": "!tier, team notin (a, b)"}, 8),
    ],
)
def test_an_ignored_field_keeps_its_live_value(target, pods):
    repository(app(cpu="1", replicas=2, namespace="shop"), ignore=[{"paths": ["/spec/replicas"], "target": target}])
    assert figures([".", "--state", app(replicas=8, namespace="shop")]) == {"shop/web": (pods, 1)}
    assert figures(".") == {"shop/web": (2, 1)}


@pytest.mark.parametrize(
    ("spec", "sourceignore", "names"),
    [
        ({"ignore": "/apps/trial/"}, "", {"shop/web"}),
        ({"ignore": "/*\n!/apps/all.yaml"}, "", {"shop/web"}),
        ({"ignore": "!load.yaml"}, "trial/", {"shop/web", "shop/load"}),
        ({"ignore": "/trial/"}, "", {"shop/web", "shop/load"}),
        ({"sparseCheckout": ["apps/trial"]}, "", {"shop/load"}),
    ],
)
def test_what_the_source_leaves_out(spec, sourceignore, names):
    repository(WEB, beside=[flux_source("GitRepository", "flux-system", url=URL, **spec)])
    write({"apps/trial/load.yaml": app("load", namespace="shop"), ".sourceignore": sourceignore})
    assert set(figures(".")) == names


@pytest.mark.parametrize(
    ("path", "said"), [("./apps", "it needs apps/base"), ("./apps/base/web", "another repository")]
)
def test_an_included_repository_is_left_out(path, said):
    include = [{"repository": {"name": "base"}, "toPath": "apps/base"}]
    own = flux_source("GitRepository", "flux-system", url=URL, include=include)
    other = flux_source("GitRepository", "base", url="https://git.example.invalid/base")
    write({"sync/all.yaml": [own, other, kustomization("apps", path)], "apps/web.yaml": WEB})
    assert said in left_out(report("show", "sync"))[0]


@pytest.mark.parametrize(
    "text",
    ["${__value.raw}", "${A[0]}", "${A-x}", "${A+x}", "${{ x }}", "${}", "${A", "${A/b}", "${A#}", "${A:-${B.c}}"],
)
def test_an_expression_that_flux_cannot_parse(text):
    repository(WEB, config_map("dashboard", link=text), postBuild=SOME_VARIABLE)
    assert "Flux applies nothing, since it cannot parse ${" in refusal()
    repository(WEB, config_map("dashboard", link=text.replace("$", "$$")), postBuild=SOME_VARIABLE)
    assert errors() == set()


@pytest.mark.parametrize("text", ["${A:-}", "${A//b/}", "${A:1:2}", "${A:=${B:-}x}", "${A/\\//-}", "${#A}", "${A%%b*}"])
def test_an_expression_that_flux_can_parse(text):
    variables = Variables()
    variables.define("A", "b")
    variables.substituted(text)
    assert variables.malformed == variables.unset == []


@pytest.mark.parametrize("text", ["hunter${2.x}", "${hunter2}"])
def test_an_expression_in_a_secret_is_not_quoted(text):
    repository(WEB, secret("login", password=text), postBuild=SOME_VARIABLE)
    said = refusal()
    assert ("Secret login" in said, "hunter" in said, "2.x" in said) == (True, False, False)


def controller(image, *args):
    manifest = app("kustomize-controller", namespace="flux-system")
    manifest["spec"]["template"]["spec"]["containers"][0] |= {"image": f"example.invalid/{image}", "args": list(args)}
    return manifest


@pytest.mark.parametrize(
    ("beside", "is_refused"),
    [
        ([], True),
        ([controller("kustomize-controller:v1.9.0")], True),
        ([controller("kustomize-controller:v1.8.2")], False),
        ([controller("kustomize-controller:v1.8.2", "--feature-gates=StrictPostBuildSubstitutions=true")], True),
        ([controller("kustomize-controller:v1.10.0", "--feature-gates=StrictPostBuildSubstitutions=false")], False),
    ],
)
def test_an_unset_variable_goes_by_the_version_of_flux(beside, is_refused):
    repository(WEB, config_map("links", home="https://${DOMAIN}"), beside=beside, postBuild=SOME_VARIABLE)
    if is_refused:
        assert "the variable DOMAIN in ConfigMap links is not set" in refusal()
    else:
        assert run("check", ".").code == 0


def test_a_variable_is_not_unset_while_something_else_may_set_it():
    source = marked(config_map("vars", A="b"), "annotations", "ssa", "Merge")
    post_build = {"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]}
    repository(WEB, config_map("links", home="https://${DOMAIN}"), beside=[source], postBuild=post_build)
    assert run("check", ".").code == 0


def test_a_key_that_is_no_variable_name():
    post_build = {"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]}
    repository(WEB, beside=[config_map("vars", **{"cluster-name": "eu"})], postBuild=post_build)
    assert "the key cluster-name of ConfigMap flux-system/vars is no valid variable name" in refusal()


@pytest.mark.parametrize(
    ("other", "said"),
    [
        ({"replicaCount": 2}, "this is no Kubernetes object with a kind and a name"),
        (app(replicas=3, namespace="shop"), "Deployment web is at apps/all.yaml:1 too"),
        (WEB, "Deployment web is at apps/all.yaml:1 too"),
        (app("api"), "Deployment api has no namespace"),
    ],
)
def test_a_file_for_which_flux_applies_nothing(other, said):
    repository(WEB)
    write({"apps/other.yaml": other})
    assert f"Flux applies nothing, since {said}" in refusal()


def test_a_kind_of_unknown_scope_needs_no_namespace():
    repository(WEB, kube_object("example.com/v1", "Widget", "w"), kube_object("v1", "Namespace", "shop"))
    assert errors() == set()


def test_flux_has_no_helm_in_kustomize():
    write({"sync.yaml": kustomization("apps", "./apps"), "apps/kustomization.yaml": {"helmCharts": [{"name": "web"}]}})
    assert "it runs Kustomize without Helm" in refusal()


@pytest.mark.parametrize(
    ("path", "text", "is_text", "expected"),
    [
        # What `helm template --set` and `--set-string` make of these.
        ("a.b", "3", False, {"a": {"b": 3}}),
        ("a", "3", True, {"a": "3"}),
        ("a", "007", False, {"a": "007"}),
        ("a", "1.5", False, {"a": "1.5"}),
        ("a", "True", False, {"a": True}),
        ("a", "{x,2}", False, {"a": ["x", 2]}),
        ("a[1].b", "x\\,y", False, {"a": [None, {"b": "x,y"}]}),
        ("a\\.b", "x,c=null", False, {"a.b": "x", "c": None}),
    ],
)
def test_a_target_path(path, text, is_text, expected):
    values = {}
    for steps, value in assignments(path, text, is_text):
        with_value(values, steps, value)
    assert values == expected


def test_a_typed_list_is_no_stray_file():
    repository({"apiVersion": "apps/v1", "kind": "DeploymentList", "items": [WEB]})
    assert set(figures(".")) == {"shop/web"}


@pytest.mark.parametrize(
    ("value", "said"),
    [("*.example.com", "a variable's value breaks the YAML of ConfigMap links"), (2, "the value of A is not text")],
)
def test_a_value_that_cannot_be_substituted(value, said):
    repository(WEB, config_map("links", host="${A}"), postBuild={"substitute": {"A": value}})
    assert said in refusal()
    repository(WEB, config_map("links", host="${A}"), postBuild={"substitute": {"A": f'"{value}"'}})
    assert errors() == set()


def test_an_encrypted_secret_needs_decryption():
    encrypted = secret("login", password="ENC[AES256_GCM,data:eA==]") | {"sops": {"version": "3.9.0"}}
    repository(WEB, encrypted)
    assert "Secret login is encrypted and this decrypts nothing" in refusal()
    repository(WEB, encrypted, decryption={"provider": "sops"})
    assert errors() == set()


def test_a_release_with_two_charts():
    write({"release.yaml": helm_release(chartRef={"kind": "OCIRepository", "name": "app"})})
    assert "it has both chart and chartRef" in refusal()


def test_what_flux_never_updates_counts_as_it_is():
    repository(marked(app(cpu="2", replicas=1, namespace="shop"), "labels", "ssa", "IfNotPresent"))
    live = app(replicas=8, namespace="shop")
    assert (figures("."), figures([".", "--state", live])) == ({"shop/web": (1, 2)}, {"shop/web": (8, 0.1)})
    for sides in ([live, "."], [".", "--state", live]):
        assert [each["change"] for each in report("diff", *sides)["changes"]] == ["unchanged"]


def test_a_kustomization_that_applies_itself_fills_in_its_own_variables():
    variables = {"STAGE": "live", "TEAM": "shop-${STAGE}"}
    itself = kustomization("flux-system", "./cluster", postBuild={"substitute": variables})
    write({"cluster/sync.yaml": itself, "cluster/web.yaml": app(namespace="${TEAM}")})
    assert (set(figures(".")), errors()) == ({"shop-live/web"}, set())
