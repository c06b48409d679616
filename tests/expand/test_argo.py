"""Argo CD Applications of folders that hold plain files, and ApplicationSets that need no Go functions."""

import pytest

from tests.expand.trees import URL, app, application, application_set, figures, left_out, not_rendered, write
from tests.support import report, resource_quota

FILES = {"k8s/a.yaml": app("a"), "k8s/b.yml": app("b", namespace="own"), "k8s/deep/c.yaml": app("c")}


@pytest.mark.parametrize(
    ("directory", "names"),
    [
        ({"recurse": True}, {"shop/a", "own/b", "shop/c"}),
        ({"recurse": True, "include": "*.yaml"}, {"shop/a", "shop/c"}),
        ({"recurse": True, "exclude": "{a.yaml,deep/*}"}, {"own/b"}),
    ],
)
def test_a_directory_with_its_filters(directory, names):
    write(FILES | {"apps/shop.yaml": application("shop", "k8s", directory=directory)})
    answer = report("show", ".")
    assert (set(figures(answer)), left_out(answer)) == (names, [])


def test_what_lies_below_a_directory_that_does_not_recurse_is_named():
    write(FILES | {"apps/shop.yaml": application("shop", "k8s")})
    answer = report("show", ".")
    assert set(figures(answer)) == {"shop/a", "own/b"}
    assert [each["id"] for each in answer["assumptions"] if "k8s/deep/c.yaml" in each["message"]] == ["not-deployed"]


def test_an_app_of_apps_that_also_manages_itself():
    sources = [{"repoURL": URL, "path": "one"}, {"repoURL": URL, "path": "two"}]
    write({"one/a.yaml": app("a"), "two/b.yaml": app("b")})
    write({"apps/child.yaml": application("child", sources=sources), "apps/root.yaml": application("root", "apps")})
    answer = report("show", ".")
    assert (set(figures(answer)), answer["findings"], left_out(answer)) == ({"shop/a", "shop/b"}, [], [])


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ({"path": "k8s", "plugin": {"name": "cue"}}, "k8s needs cue, and no plugin is run"),
        ({"path": "jsonnet"}, "jsonnet/main.jsonnet is not counted"),
        (
            {"path": "k8s", "repoURL": "https://me:hunter2@git.example.invalid/other"},
            "https://git.example.invalid/other",
        ),
        ({"chart": "redis", "targetRevision": "1.0.0", "repoURL": "http://127.0.0.1:1"}, "redis 1.0.0 is not at hand"),
    ],
)
def test_what_cannot_be_followed_is_named(source, said):
    write({"k8s/a.yaml": app("a"), "jsonnet/main.jsonnet": "{}", "own/b.yaml": app("b")})
    write({"apps/all.yaml": [application("x", **source), application("own", "own")]})
    answer = report("show", "apps")
    (message,) = left_out(answer)
    assert (set(figures(answer)), said in message) == ({"shop/b"}, True)


@pytest.mark.parametrize("is_go", [False, True])
def test_a_list_generator_to_two_clusters_makes_two_environments(is_go):
    dot = "." if is_go else ""
    elements = [
        {"cluster": "east", "size": "big"},
        {"cluster": "west", "size": "small"},
        {"cluster": "x", "size": "no"},
    ]
    selector = {"matchExpressions": [{"key": "size", "operator": "NotIn", "values": ["no"]}]}
    template = application(f"web-{{{{{dot}cluster}}}}", f"{{{{ {dot}size }}}}", cluster=f"{{{{{dot}cluster}}}}")
    generators = [{"list": {"elements": elements}, "selector": selector}]
    write({"big/web.yaml": app(replicas=8), "small/web.yaml": app(replicas=2)})
    write({"set.yaml": application_set(generators, template, goTemplate=is_go)})
    write({"quota.yaml": resource_quota({"requests.cpu": "500m"}, namespace="shop")})
    assert figures(".") == {"east shop/web": (8, 0.1), "west shop/web": (2, 0.1)}
    errors = [each["environment"] for each in report("check", ".")["findings"] if each["severity"] == "error"]
    assert set(errors) == {"east"}


def test_a_git_generator_of_directories():
    directories = [{"path": "apps/skipped", "exclude": True}, {"path": "apps/*"}]
    template = application(
        "{{path.basenameNormalized}}", "{{path}}", namespace="{{path[0]}}-{{path.basenameNormalized}}"
    )
    write({f"apps/{name}/web.yaml": app() for name in ("My_Shop", "blog", "skipped")})
    write({"sets/set.yaml": application_set([{"git": {"repoURL": URL, "directories": directories}}], template)})
    assert set(figures("sets")) == {"apps-my-shop/web", "apps-blog/web"}


def test_a_matrix_of_a_list_and_files_with_values_and_a_patch():
    files = {
        "git": {"repoURL": URL, "files": [{"path": "teams/{{.stage}}/*.json"}], "values": {"to": "{{.team.name}}"}}
    }
    matrix = {"matrix": {"generators": [{"list": {"elements": [{"stage": "live"}]}}, files]}}
    patch = "spec:\n  destination:\n    namespace: '{{.values.to}}-{{.stage}}'\n"
    template = application("{{.team.name}}", "k8s")
    write({"teams/live/a/config.json": '{"team": {"name": "red"}}', "teams/test/b.json": '{"team": {"name": "blue"}}'})
    write(
        {"k8s/web.yaml": app(), "set.yaml": application_set([matrix], template, goTemplate=True, templatePatch=patch)}
    )
    assert set(figures(".")) == {"red-live/web"}


def test_another_generator_is_named_and_the_rest_still_count():
    generators = [{"scmProvider": {}}, {"list": {"elements": [{"name": "a"}]}}]
    write({"k8s/web.yaml": app(), "set.yaml": application_set(generators, application("{{name}}", "k8s"))})
    answer = report("show", ".")
    assert (set(figures(answer)), "scmProvider generator is not run" in left_out(answer)[0]) == ({"shop/web"}, True)


def test_a_path_that_this_repository_lacks_is_an_error():
    write({"app.yaml": application("web", "k8z"), "k8s/web.yaml": app()})
    assert "spec.source.path: the repository has no k8z" in not_rendered()


def test_a_cluster_whose_chart_is_not_at_hand_is_an_incomplete_environment():
    remote = application("b", cluster="west", chart="redis", targetRevision="1.0.0", repoURL="http://127.0.0.1:1")
    generators = [{"clusters": {}}, {"list": {"elements": [{}]}}]
    write(
        {
            "k8s/web.yaml": app(),
            "all.yaml": [application_set(generators, application("a", "k8s", cluster="east")), remote],
        }
    )
    answer = report("check", ".")
    assert {each["name"]: each["complete"] for each in answer["environments"]} == {"east": False, "west": False}
    assert [(each["id"], each["environment"]) for each in answer["assumptions"] if each["id"] != "not-followed"] == [
        ("chart-not-fetched", "west")
    ]


def test_two_applications_that_fight_over_a_workload_make_the_report_incomplete():
    write(
        {"a/web.yaml": app(memory="512m"), "b/web.yaml": app(), "all.yaml": [application(name, name) for name in "ab"]}
    )
    assert "a/web.yaml applies it to the same cluster too" in left_out(report("check", "."))[0]
