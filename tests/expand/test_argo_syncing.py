"""What Argo CD does beyond rendering, its further generators, and what it refuses."""

import json

import pytest

from tests.expand.trees import URL, app, application, application_set, errors, figures, left_out, refusal, write
from tests.support import kube_object, report, run

RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}


def repository(*manifests, **spec):
    pointer = application("web", "k8s")
    write({"app.yaml": pointer | {"spec": pointer["spec"] | spec}, "k8s/all.yaml": list(manifests)})


@pytest.mark.parametrize(("options", "expected"), [(["CreateNamespace=true"], {"pod-refused"}), ([], set())])
@pytest.mark.parametrize("elsewhere", [[], [kube_object("v1", "Namespace", "shop", labels={"team": "a"})]])
def test_managed_labels_reach_the_namespace(options, expected, elsewhere):
    repository(app(), syncPolicy={"syncOptions": options, "managedNamespaceMetadata": {"labels": RESTRICTED}})
    write({"others.yaml": application("others", "others"), "others/all.yaml": elsewhere})
    assert errors() == expected
    assert "duplicate-object" not in run("check", ".").out


@pytest.mark.parametrize(
    ("rule", "options", "expected"),
    [
        ({"jsonPointers": ["/spec/replicas"]}, ["RespectIgnoreDifferences=true"], (8, 1)),
        ({"jsonPointers": ["/spec/replicas"]}, [], (2, 1)),
        ({"jsonPointers": ["/spec/replicas"], "name": "other"}, ["RespectIgnoreDifferences=true"], (2, 1)),
        ({"jqPathExpressions": [".spec.replicas"], "kind": "*"}, ["RespectIgnoreDifferences=true"], (8, 1)),
        (
            {"jqPathExpressions": [".spec.template.spec.containers[]?.resources"]},
            ["RespectIgnoreDifferences=true"],
            (2, 0.1),
        ),
    ],
)
def test_ignored_differences(rule, options, expected):
    rules = [{"group": "apps", "kind": "Deployment", **rule}]
    repository(app(cpu="1", replicas=2), ignoreDifferences=rules, syncPolicy={"syncOptions": options})
    assert figures([".", "--state", app(replicas=8, namespace="shop")]) == {"shop/web": expected}


@pytest.mark.parametrize(
    ("annotations", "peak"),
    [
        # Four Pods of 1 cpu with a surge of one, and a hook of 2 cpu.
        ({"helm.sh/hook": "pre-install"}, 6),
        ({"helm.sh/hook": "post-upgrade"}, 6),
        ({"argocd.argoproj.io/hook": "Sync"}, 7),
        ({"argocd.argoproj.io/hook": "Skip"}, 5),
        ({"argocd.argoproj.io/hook": "Skip", "helm.sh/hook": "pre-install"}, 5),
        ({"helm.sh/hook": "post-rollback"}, 5),
    ],
)
def test_when_a_hook_runs(annotations, peak):
    repository(app(cpu="1", replicas=4), app("migrate", "2", kind="Job", annotations=annotations))
    assert report("show", ".")["total"]["peak"]["requests"]["cpu"] == peak


def test_the_last_source_wins():
    sources = [{"repoURL": URL, "path": "one"}, {"repoURL": URL, "path": "two"}]
    write({"one/web.yaml": app(), "two/web.yaml": app(replicas=5), "app.yaml": application("web", sources=sources)})
    answer = report("show", ".")
    assert (figures(answer), answer["findings"], left_out(answer)) == ({"shop/web": (5, 0.1)}, [], [])


@pytest.mark.parametrize("tools", [{"helm": {}}, {"helm": {"parameters": []}, "directory": {"jsonnet": {"libs": []}}}])
def test_a_tool_with_no_setting_is_not_chosen(tools):
    write({"k8s/web.yaml": app(), "app.yaml": application("web", "k8s", **tools)})
    assert figures(".") == {"shop/web": (1, 0.1)}


def test_two_tools():
    pointer = application("web", "k8s", helm={"releaseName": "web"}, directory={"recurse": True})
    write({"k8s/web.yaml": app(), "app.yaml": pointer})
    assert "this source has both helm and directory" in refusal()


def generate(*generators, name="{{name}}", path="k8s", beside=(), cluster="in-cluster", **spec):
    template = application(name, path, namespace=name, cluster=cluster)
    write({"k8s/web.yaml": app(), "sets/set.yaml": [application_set(list(generators), template, **spec), *beside]})


def test_two_stars_in_a_directory_are_one():
    write({"apps/web/live/web.yaml": app(), "apps/old/batch/live/batch.yaml": app("batch")})
    generate({"git": {"repoURL": URL, "directories": [{"path": "apps/**/live"}]}}, name="{{path[1]}}", path="{{path}}")
    assert set(figures("sets")) == {"web/web"}


def elements(*given):
    return {"list": {"elements": list(given)}}


@pytest.mark.parametrize(
    ("generator", "said"),
    [
        (elements({"name": "a", "replicas": 3}), "replicas is not text and goTemplate is off"),
        (elements({"name": "a", "values": {"on": True}}), "values is not text"),
        (elements({"name": "a"}, {"name": "a"}), "refuses the 2 Applications that this names a"),
        (
            {"merge": {"mergeKeys": ["id"], "generators": [elements({"name": "a"}, {"name": "b"}), elements()]}},
            "the same id",
        ),
        ({"merge": {"generators": [elements(), elements()]}}, "a merge takes mergeKeys"),
    ],
)
def test_a_generator_that_argo_cd_refuses(generator, said):
    generate(generator)
    assert said in refusal("sets")


def cluster_secret(name, **labels):
    data = {"name": name, "server": f"https://{name}.example.invalid", "config": '{"bearerToken": "hunter2"}'}
    labels["argocd.argoproj.io/secret-type"] = "cluster"
    applied = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(data)}
    return kube_object("v1", "Secret", f"cluster-{name}", "argocd", labels, applied, stringData=data)


CLUSTERS = [cluster_secret("east", stage="live"), cluster_secret("west", stage="test")]


@pytest.mark.parametrize(
    ("selector", "names"),
    [({}, ["east", "west", "in-cluster"]), ({"matchLabels": {"stage": "live"}}, ["east"])],
)
def test_clusters_come_from_their_secrets(selector, names):
    generate({"clusters": {"selector": selector}}, beside=CLUSTERS, cluster="{{name}}")
    assert [key.split()[-1] for key in figures("sets")] == [f"{name}/web" for name in names]


def test_the_secrets_may_be_in_the_state_or_come_from_another_application():
    generate({"clusters": {"selector": {"matchLabels": {"stage": "test"}}}})
    assert "needs Argo CD's clusters" in left_out(report("show", "sets"))[0]
    assert set(figures(["sets", "--state", CLUSTERS])) == {"west/web"}
    write(
        {
            "sets/z.yaml": application("a", "first"),
            "first/b.yaml": application("b", "second"),
            "second/c.yaml": CLUSTERS,
        }
    )
    assert set(figures("sets")) == {"west/web"}


def test_a_cluster_has_one_name_however_it_is_addressed():
    by_address = application("b", "other")
    by_address["spec"]["destination"] = {"server": "https://east.example.invalid", "namespace": "shop"}
    write({"other/api.yaml": app("api")})
    generate({"clusters": {}}, beside=[*CLUSTERS, by_address], cluster="{{name}}")
    assert {"east east/web", "east shop/api"} <= set(figures("sets"))


@pytest.mark.parametrize(
    "tag", ["{{config}}", "{{metadata.annotations.kubectl.kubernetes.io/last-applied-configuration}}"]
)
def test_no_template_can_reach_a_clusters_credentials(tag):
    generate({"clusters": {}}, beside=CLUSTERS, path=tag)
    said = refusal("sets")
    assert ("the repository has no {{" in said, "hunter2" in said) == (True, False)


@pytest.mark.parametrize("dot", ["", "."])
def test_a_merge_overrides_the_sets_that_match(dot):
    clusters = {"clusters": {"values": {"size": "small"}}}
    live = {"clusters": {"selector": {"matchLabels": {"stage": "live"}}, "values": {"size": "big"}}}
    merge = {"merge": {"mergeKeys": ["name"], "generators": [clusters, live, elements({"name": "nowhere"})]}}
    write({"small/web.yaml": app(replicas=2), "big/web.yaml": app(replicas=8)})
    generate(merge, name=f"{{{{{dot}name}}}}", path=f"{{{{{dot}values.size}}}}", beside=CLUSTERS, goTemplate=bool(dot))
    assert figures("sets") == {"east/web": (8, 0.1), "west/web": (2, 0.1), "in-cluster/web": (2, 0.1)}


@pytest.mark.parametrize("dot", ["", "."])
def test_the_values_of_a_second_generator_see_the_first_and_itself(dot):
    values = {"size": f"{{{{{dot}wanted}}}}", "to": f"{{{{{dot}name}}}}"}
    live = {"clusters": {"selector": {"matchLabels": {"stage": "live"}}, "values": values}}
    nested = {"merge": {"mergeKeys": ["name"], "generators": [live, elements()]}}
    write({"big/web.yaml": app(replicas=8)})
    matrix = {"matrix": {"generators": [elements({"wanted": "big"}), nested]}}
    names = {"name": f"{{{{{dot}values.to}}}}", "path": f"{{{{{dot}values.size}}}}"}
    generate(matrix, beside=CLUSTERS, goTemplate=bool(dot), **names)
    assert figures("sets") == {"east/web": (8, 0.1)}


def test_a_matrix_whose_generators_disagree():
    generate({"matrix": {"generators": [elements({"name": "a"}), elements({"name": "b"})]}})
    assert "the two generators disagree on name" in refusal("sets")


def test_an_application_with_no_name():
    generate(elements({"name": ""}))
    assert "an Application with no name" in refusal("sets")


@pytest.mark.parametrize(
    ("destination", "said"),
    [
        ({"name": "in-cluster"}, "Deployment web has no namespace"),
        ({"name": "a", "server": "https://a.example.invalid", "namespace": "shop"}, "both a name and a server"),
    ],
)
def test_a_destination_that_cannot_be_synced(destination, said):
    repository(app(), destination=destination)
    assert said in refusal()


def test_a_directory_passes_over_other_yaml_but_not_over_a_kustomization():
    write({"app.yaml": application("web", "k8s", directory={"recurse": True}), "k8s/web.yaml": app()})
    write({"k8s/notes.yaml": "a: [broken\n"})
    assert set(figures("app.yaml")) == {"shop/web"}
    write({"k8s/more/kustomization.yaml": {"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization"}})
    assert "takes this for an object" in refusal("app.yaml")


def test_a_directory_may_take_files_of_any_name():
    directory = {"disableExtensionFilter": True, "include": "*.sealed"}
    write({"app.yaml": application("web", "k8s", directory=directory), "k8s/web.sealed": app()})
    assert set(figures("app.yaml")) == {"shop/web"}


def test_a_hydrator_renders_its_dry_source():
    repository(app(), source=None, sourceHydrator={"drySource": {"repoURL": URL, "path": "k8s"}})
    assert set(figures("app.yaml")) == {"shop/web"}


def test_an_annotation_that_the_kustomization_sets_too():
    common = {"commonAnnotations": {"team": "a"}}
    write({"k8s/kustomization.yaml": common, "app.yaml": application("web", "k8s", kustomize=common)})
    assert "the kustomization has team in its own commonAnnotations" in refusal("app.yaml")


def test_clusters_may_be_listed_in_the_settings():
    generate({"clusters": {"selector": {"matchLabels": {"stage": "live"}}}}, name="{{metadata.labels.team}}")
    write({"podledger.toml": '[argo-clusters.east]\nlabels = { stage = "live", team = "red" }\n[argo-clusters.west]\n'})
    assert set(figures("sets")) == {"red/web"}
    write({"podledger.toml": '[argo-clusters.east]\nlabel = { stage = "live" }\n'})
    assert "write it like argo-clusters = { east" in refusal("sets")
