"""The rules of Flux, Argo CD and Helm that only show with the real helm and kubectl."""

import subprocess

import pytest
import yaml

from tests.conformance.rendering import each_helm, repository  # noqa: F401
from tests.expand.test_flux_operator import instance, resource_set
from tests.expand.trees import (
    TEMPLATE,
    URL,
    app,
    application,
    application_set,
    chart,
    config_map,
    errors,
    figures,
    flux_source,
    helm_release,
    kustomization,
    left_out,
    refusal,
    write,
)
from tests.support import pod, report, resource_quota

NESTED = TEMPLATE.replace(".Values.cpu", ".Values.size.cpu")
ON_UPGRADE = TEMPLATE.replace(".Values.replicas", "ternary 9 1 .Release.IsUpgrade")


def with_release_marks(manifest, release):
    marks = {"meta.helm.sh/release-name": release, "meta.helm.sh/release-namespace": "shop"}
    return manifest | {"metadata": manifest["metadata"] | {"namespace": "shop", "annotations": marks}}


def test_a_target_path_wins_only_where_it_does_in_flux():
    """The answers are those of `ChartValuesFromReferences` in fluxcd/pkg."""
    path = {"kind": "ConfigMap", "name": "v", "valuesKey": "cpu", "targetPath": "size.cpu"}
    whole, inline = {"kind": "ConfigMap", "name": "v"}, {"size": {"cpu": 3}}
    releases = [
        helm_release("later-file", valuesFrom=[path, whole]),
        helm_release("later-path", valuesFrom=[whole, path]),
        helm_release("nested", valuesFrom=[path], values=inline),
        helm_release("copied", valuesFrom=[whole, path], values=inline),
    ]
    values = config_map("v", "shop", cpu="1", **{"values.yaml": "size: {cpu: 2}"})
    write(chart("charts/app", template=NESTED) | {"all.yaml": [values, *releases]})
    assert [cpu for _, cpu in figures(".").values()] == [2, 1, 1, 3]


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ({}, set()),
        ({"enable": True}, {"pod-refused"}),
        ({"enable": True, "filters": [{"name": "probe", "exclude": True}]}, set()),
    ],
)
def test_flux_runs_a_charts_tests(test, expected):
    write(chart("charts/app") | {"charts/app/templates/test.yaml": pod("probe", annotations={"helm.sh/hook": "test"})})
    write({"all.yaml": [helm_release(test=test), resource_quota({"requests.cpu": "1"}, namespace="shop")]})
    assert errors() == expected


@pytest.mark.parametrize(("upgrade", "peak"), [({}, 3), ({"disableWait": True}, 4)])
def test_flux_waits_for_a_rollout_before_a_post_upgrade_hook(upgrade, peak):
    hook = app("after", "2", kind="Job", annotations={"helm.sh/hook": "post-upgrade"})
    write(chart("charts/app", cpu="1") | {"charts/app/templates/hook.yaml": hook})
    write({"all.yaml": helm_release(upgrade=upgrade)})
    assert report("show", ".")["total"]["peak"]["requests"]["cpu"] == peak


def test_an_installed_release_is_an_upgrade_for_helm_and_flux_but_not_for_argo_cd():
    state = ["--state", with_release_marks(app("api-web"), "api")]
    write(chart("charts/app", template=ON_UPGRADE))
    write({"flux.yaml": helm_release(), "argo.yaml": application("api", "charts/app")})
    for subject in (["charts/app"], ["charts/app", "--release", "api", "-n", "shop"], ["flux.yaml"]):
        assert figures([*subject, *state]) == {"shop/api-web": (9, 0.1)}
    assert figures(["argo.yaml", *state]) == figures("flux.yaml") == {"shop/api-web": (1, 0.1)}
    assert figures(["charts/app", "--release", "new", "-n", "shop", *state]) == {"shop/new-web": (1, 0.1)}


def test_a_chart_that_needs_its_old_password_on_an_upgrade_still_renders():
    guard = '{{ if and .Release.IsUpgrade (not (lookup "v1" "Secret" "" "")) }}{{ fail "no password" }}{{ end }}\n'
    write(chart("charts/app", template=guard + TEMPLATE) | {"flux.yaml": helm_release()})
    answer = report("show", "flux.yaml", "--state", with_release_marks(app("api-web"), "api"))
    assert (figures(answer), "fails as an upgrade" in str(answer["assumptions"])) == ({"shop/api-web": (1, 0.1)}, True)


def test_lookup_finds_nothing_under_argo_cd_too():
    write(chart("charts/app", template='{{- $nodes := lookup "v1" "Node" "" "" }}\n' + TEMPLATE))
    write({"app.yaml": application("api", "charts/app")})
    assert left_out(report("show", ".")) == []


def test_the_report_names_the_helm_that_rendered_it(each_helm):  # noqa: F811
    write(chart("a") | chart("b", template=TEMPLATE.replace("-web", "-api")))
    version = subprocess.check_output(["helm", "version", "--template={{.Version}}"], text=True)
    version = version.removeprefix("v").partition("+")[0]
    assert [each["message"] for each in report("show", ".")["assumptions"]] == [
        f"charts are rendered with Helm {version}"
    ]


def test_flux_builds_a_kustomization_with_no_resources():
    write({"apps/kustomization.yaml": "resources:\n# - web.yaml\n"})
    write({"sync.yaml": [kustomization("apps", "./apps"), app(namespace="shop")]})
    assert errors() == set()


def test_a_kustomization_that_needs_an_ignored_file():
    source = flux_source("GitRepository", "flux-system", url=URL, ignore="web.yaml")
    write({"apps/kustomization.yaml": {"resources": ["web.yaml"]}, "apps/web.yaml": app(namespace="shop")})
    write({"sync.yaml": [source, kustomization("apps", "./apps")]})
    assert "its source leaves out apps/web.yaml" in refusal()


def test_the_order_of_value_files_that_a_glob_matches():
    """As Argo CD's user guide has it."""
    lists = {
        "named": ["env/z.yaml", "env/*.yaml"],
        "deep": ["env/**/*.yaml"],
        "braces": ["env/nested/*.{yml,json}"],
        "once": ["env/a.yaml", "env/z.yaml", "env/a.yaml"],
    }
    counts = {"a.yaml": 2, "z.yaml": 3, "nested/c.yaml": 4, "nested/d.yml": 5}
    write(chart("app") | {f"app/env/{name}": {"replicas": count} for name, count in counts.items()})
    write({"all.yaml": [application(name, "app", helm={"valueFiles": files}) for name, files in lists.items()]})
    assert [pods for pods, _ in figures(".").values()] == [2, 4, 5, 3]


def test_a_directory_with_no_setting_lets_argo_cd_find_the_kustomization():
    write({"k8s/web.yaml": app(), "k8s/kustomization.yaml": {"resources": ["web.yaml"], "namePrefix": "p-"}})
    write({"app.yaml": application("web", "k8s", directory={"recurse": False})})
    assert set(figures(".")) == {"shop/p-web"}


def generate(texts, element, **spec):
    """An Application for each text, which is its namespace too."""
    generators = [
        {
            "list": {
                "elements": [element],
                "template": {"spec": {"destination": {"namespace": text}}, "metadata": {"name": f"a{index}"}},
            }
        }
        for index, text in enumerate(texts)
    ]
    template = application("a", "k8s")
    write({"k8s/web.yaml": app(), "set.yaml": application_set(generators, template, goTemplate=True, **spec)})


def test_slugify(each_helm):  # noqa: F811
    """A slug has at most 50 characters unless told, and is cut between words unless told."""
    texts = ["{{ .b | slugify }}", "{{ .b | slugify 21 }}", "{{ (slugify 21 false .b) }}", "{{ normalize .c | lower }}"]
    generate(texts, {"b": "fix/the_cart+total.when_two_coupons_and_a_gift_voucher_apply", "c": "My_App"})
    assert [name.removesuffix("/web") for name in figures(".")] == [
        "fix-the-cart-total-when-two-coupons-and-a-gift",
        "fix-the-cart-total",
        "fix-the-cart-total-wh",
        "my-app",
    ]


def test_a_missing_key_is_an_error_only_with_that_option(each_helm):  # noqa: F811
    generate(['{{ .team.name | default "shop" }}'], {"team": {}})
    assert set(figures(".")) == {"shop/web"}
    generate(['{{ .team.name | default "shop" }}'], {"team": {}}, goTemplateOptions=["missingkey=error"])
    assert "a set of parameters lacks the key name" in refusal()
    guarded = (
        '{{- with .team }}{{ if hasKey . "x" }}{{ .x }}{{ end }}{{ .name | default "a.b" | replace "." "-" }}{{ end -}}'
    )
    generate([guarded], {"team": {"name": ""}}, goTemplateOptions=["missingkey=error"])
    assert set(figures(".")) == {"a-b/web"}


def test_a_resource_set_with_functions():
    web = app("web", namespace="<< inputs.tenant | slugify >>", replicas="<< inputs.count | int >>")
    web["metadata"]["annotations"] = {"note": "{{ not a template }} << inputs.tenant >>"}
    looped = (
        "<<- range $name := inputs.more >>\n---\n" + yaml.safe_dump(app("<< $name >>", namespace="x")) + "<<- end >>"
    )
    inputs = [{"tenant": "R&D Team", "count": 3, "more": ["one", "two"]}]
    write({"set.yaml": resource_set(inputs=inputs, resources=[web], resourcesTemplate=looped)})
    assert figures(".") == {"randd-team/web": (3, 0.1), "x/one": (1, 0.1), "x/two": (1, 0.1)}
    write({"set.yaml": resource_set(inputs=[{"tenant": "a"}], resources=[web])})
    assert "lacks the key count" in refusal()


def test_an_instance_patches_its_own_kustomization():
    flux = instance("cluster")
    patch = "- {op: add, path: /spec/postBuild, value: {substitute: {COUNT: '4'}}}"
    flux["spec"]["kustomize"] = {"patches": [{"target": {"kind": "Kustomization"}, "patch": patch}]}
    write({"cluster/flux.yaml": flux, "cluster/web.yaml": app(replicas="${COUNT}", namespace="shop")})
    assert figures(".") == {"shop/web": (4, 0.1)}


@pytest.mark.parametrize(("version", "cpu"), [("2.x", 4), ("2.8.3", 2)])
def test_only_a_recent_flux_post_renders_hooks(version, cpu):
    flux = instance("cluster")
    flux["spec"]["distribution"] = {"version": version}
    patch = "- {op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 4}"
    renderer = {"kustomize": {"patches": [{"target": {"kind": "Job"}, "patch": patch}]}}
    hook = app("after", "2", kind="Job", annotations={"helm.sh/hook": "post-install"})
    write(chart("charts/app") | {"charts/app/templates/hook.yaml": hook})
    write({"cluster/all.yaml": [flux, helm_release(postRenderers=[renderer])]})
    assert figures("cluster")["shop/after"][1] == cpu


def test_values_that_are_null_are_empty():
    write(chart("app") | {"app.yaml": application("api", "app", helm={"values": "null\n"})})
    assert figures(".") == {"shop/api-web": (1, 0.1)}
