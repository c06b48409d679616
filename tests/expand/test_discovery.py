"""What a repository deploys, found from its roots. Nothing here needs helm or Kustomize."""

import tomllib
from pathlib import Path

import pytest

from podledger.inputs.expand.values_files import variants_of
from tests.expand.trees import app, application, config_map, figures, helm_release, kustomization, not_rendered, write
from tests.support import kube_object, node, report, resource_quota, run

BROKEN = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n spec: [\n"
SHOP = {"namespace": "shop"}


def said(answer, assumption):
    return [each["message"] for each in answer["assumptions"] if each["id"] == assumption]


def names(*words):
    return [each["name"] for each in report("show", *(words or ["."])).get("environments", [])]


@pytest.fixture
def cluster():
    write({"clusters/prod/sync.yaml": kustomization("apps", "./apps/web"), "apps/web/web.yaml": app(**SHOP)})


def test_what_no_root_reaches_is_counted_in_one_line_and_fails_nothing(cluster):
    write({"retired/old.yaml": app("old", memory="512m"), "drafts/a.yaml": BROKEN, "notes/settings.yaml": {"a": 1}})
    write({"apps/unused/ks.yaml": kustomization("unused", "./nowhere")})
    answer = report("check", ".")
    assert (answer["failed"], answer["complete"], answer["findings"]) == (False, True, [])
    (line,) = said(answer, "not-deployed")
    assert line.endswith("(3 in all): apps/unused/ks.yaml, drafts/a.yaml, retired/old.yaml")


def test_what_is_named_or_lies_in_a_clusters_folder_or_is_a_quota_still_counts(cluster):
    write({"retired/old.yaml": app("old"), "clusters/prod/extra/tool.yaml": app("tool")})
    write({"quotas/shop.yaml": resource_quota({"pods": 0}, **SHOP)})
    assert set(figures(".")) == {"shop/web", "default/tool"}
    assert set(figures([".", "retired/old.yaml"])) == {"shop/web", "default/tool", "default/old"}
    assert "pod-refused" in {each["rule"] for each in report("check", ".")["findings"]}


def test_a_root_that_reaches_nothing_at_hand_hides_nothing():
    remote = application("redis", chart="redis", targetRevision="1.0.0", repoURL="https://charts.example.invalid")
    write({"argocd/redis.yaml": remote, "deploy/web.yaml": app()})
    assert set(figures(".")) == {"default/web"}


OF_OTHER_TOOLS = {
    "skaffold.yaml": "apiVersion: skaffold/v4beta6\nkind: Config\nmetadata: {name: shop}\n",
    "kubeconfig.yaml": "apiVersion: v1\nkind: Config\ncontexts: []\nusers: [{name: a, user: {token: hunter2}}]\n",
    "roles/pool/templates/pool.yaml": "apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ name }}\n",
    "setup/pod.yaml": "{% for a in b %}\napiVersion: v1\nkind: Pod\n{% endfor %}\n",
    "kind.yaml": "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\nnodes: []\n",
}


@pytest.mark.parametrize("name", OF_OTHER_TOOLS)
def test_another_tools_file_never_fails_and_is_named(name):
    write({"web.yaml": app(), name: OF_OTHER_TOOLS[name]})
    answer = report("check", ".", "--strict")
    assert (answer["failed"], said(answer, "not-deployed")[0].endswith(name)) == (False, True)


def test_examples_are_passed_over_only_beside_something_else():
    write({"examples/bad.yaml": app(memory="512m")})
    assert run("check", ".").code == 1
    write({"deploy/web.yaml": app("shop")})
    assert (run("check", ".").code, run("check", "examples").code) == (0, 1)


def test_one_broken_folder_fails_at_its_pointer_and_the_rest_is_judged(cluster):
    write({"clusters/prod/api.yaml": kustomization("api", "./apps/api"), "apps/api/api.yaml": BROKEN})
    assert not_rendered().startswith("clusters/prod/api.yaml:1 apps/api/api.yaml:5")
    assert set(figures(".")) == {"shop/web"}
    for words in (
        ["check"],
        ["fit", "--state", node()],
        ["drain", "--state", [node("a"), node("b")]],
        ["diff", "--state", node()],
    ):
        assert (run(*words, ".").code, run(*words, ".", "--ignore", "not-rendered").code) == (1, 0), words
    assert run("diff", ".", ".").code == 1


@pytest.mark.parametrize("words", [["plan"], ["quota", "-o", "resourcequota"]])
def test_nothing_is_sized_for_pods_that_were_not_seen(cluster, words):
    write({"apps/web/release.yaml": helm_release(path="./charts/absent")})
    result = run(*words, ".")
    assert (result.code, result.out, "would be too small" in result.err) == (2, "", True)
    assert run(*words, ".", "--ignore", "not-rendered").code == 0


def test_a_source_that_gives_nothing_at_all_is_bad_input():
    write({"k8s/a.yaml": BROKEN})
    assert run("check", "k8s").code == 2


def test_a_subject_that_was_not_rendered_does_not_give_way_to_the_state():
    write({"helmfile.yaml": "releases:\n- {name: a, chart: b/c}\n"})
    assert report("show", ".", "--state", app())["workloads"] == []


def test_each_folder_of_clusters_is_an_environment_even_with_nothing_in_common():
    for name in ("eu/prod", "us/prod"):
        write({f"clusters/{name}/sync.yaml": kustomization("apps", "./apps")})
    write({"clusters/lab/sync.yaml": kustomization("tools", "./tools")})
    write({"apps/web.yaml": app(**SHOP), "tools/a.yaml": app("a", **SHOP)})
    assert names() == ["eu", "lab", "us"]


def test_root_files_are_named_by_what_tells_them_apart():
    for stage in ("prod", "test"):
        write({f"argocd/{name}-{stage}.yaml": application(name, f"{name}/{stage}") for name in ("web", "api")})
        write({f"{name}/{stage}/a.yaml": app(name) for name in ("web", "api")})
    assert sorted(figures(".")) == ["prod shop/api", "prod shop/web", "test shop/api", "test shop/web"]


def test_two_files_of_one_cluster_that_apply_the_same_are_no_environments(cluster):
    write({"clusters/prod/again.yaml": kustomization("again", "./apps/web")})
    assert names() == []


def test_a_layout_that_only_repeats_tell_is_called_ambiguous():
    write({"release/web.yaml": app(), "src/shop/k8s/web.yaml": app(), "src/shop/local/web.yaml": app()})
    assert names() == ["release", "shop/k8s", "local"]
    assert "podledger init" in said(report("check", "."), "layout-ambiguous")[0]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["values-a.yaml", "values.b.yaml", "values_c.yml", "d.values.yaml", "e-values.yaml"], "a b c d e"),
        (["values/a.yaml", "values/values-b.yaml", "environments/c/values.yaml", "envs/d.yaml"], "a b c d"),
        (["values-a.yaml", "values-example.yaml", "values-secrets.yaml", "ci/b-values.yaml"], "a default"),
        (["values.schema.json", "values-common.yaml"], ""),
    ],
)
def test_the_values_files_that_are_environments(files, expected):
    write({f"chart/{name}": "a: 1\n" for name in files})
    assert sorted(variant.name for variant in variants_of(Path("chart"))) == expected.split()


def test_common_values_lie_under_each_unless_they_name_an_environment():
    write({f"chart/values-{name}.yaml": "a: 1\n" for name in ("a", "b", "base")})
    assert [file.name for file in variants_of(Path("chart"))[0].files] == ["values-base.yaml", "values-a.yaml"]
    write({"chart/values-base.yaml": "name: base\n"})
    assert [len(variant.files) for variant in variants_of(Path("chart"))] == [1, 1, 1]


def test_init_prints_settings_under_which_nothing_changes():
    for name in ("prod/00", "prod/01", "it's a [test]"):
        write({f"clusters/{name}/sync.yaml": kustomization("apps", "./apps")})
    write({"apps/web.yaml": app(**SHOP), "retired/old.yaml": app("old")})
    before, printed = figures("."), run("init").out
    assert tomllib.loads(printed)["environments"]["prod/00"] == {"paths": ["clusters/prod/00"]}
    assert "retired/old.yaml" in printed
    assert (run("init", "--write").code, Path("podledger.toml").read_text()) == (0, printed)
    assert figures(".") == before and len(before) == 3
    write({"podledger.toml": "# mine\n"})
    assert (run("init", "--write").code, Path("podledger.toml").read_text()) == (2, "# mine\n")


def test_a_finding_points_at_where_its_variable_is_set():
    variables = {"substitute": {"A": "512m"}, "substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]}
    write({"clusters/prod/sync.yaml": kustomization("apps", "./apps", postBuild=variables)})
    write({"clusters/prod/vars.yaml": config_map("vars", B="256m")})
    write({f"apps/{name}.yaml": app(name.lower(), memory=f"${{{name}}}", **SHOP) for name in "AB"})
    sources = [each["source"] for each in report("check", ".")["findings"]]
    lines = [Path(each["file"]).read_text().splitlines()[each["line"] - 1].strip() for each in sources]
    assert lines == ["A: 512m", "B: 256m"]


def test_a_large_repository_gets_a_short_report():
    source = {"kind": "HelmRepository", "name": "charts"}
    for number in range(40):
        write({f"clusters/cluster-{number}/sync.yaml": kustomization("apps", "./apps")})
    for number in range(12):
        chart = {"spec": {"chart": f"chart{number}", "version": "1.0.0", "sourceRef": source}}
        unknown = kube_object(f"tool{number}.example.com/v1", "Thing", "a", "shop", spec={})
        wrong = app(f"web{number}", memory=f"{number + 1}m", **SHOP)
        write({f"apps/{number}.yaml": [helm_release(f"r{number}", None, chart=chart), wrong, unknown]})
    short, wide = run("check", ".").out, run("check", ".", "-o", "wide").out
    assert short.count("\n") <= 80 and max(map(len, short.splitlines())) <= 80
    assert "12 places, since their charts are not at hand" in short and "-o wide" in short
    assert (wide.count("error[unit-slip]"), wide.count("error[not-rendered]")) == (480, 480)


COMMAND = '[[render]]\n{}\ncommand = ["/bin/sh", "-c", ": > ran; /bin/sed s/web/${{ARGOCD_ENV_NAME:-web}}/ main.src"]\n'


def test_a_render_command_runs_only_with_the_users_leave():
    write({"podledger.toml": COMMAND.format('paths = ["tanka/*"]'), "tanka/shop/main.src": app()})
    assert "--allow-commands" in not_rendered()
    assert not Path("tanka/shop/ran").exists()
    assert set(figures([".", "--allow-commands"])) == {"default/web"}
    write({"podledger.toml": "allow-commands = true\n"})
    assert "unknown key" in run("check", ".").err


def test_a_render_command_stands_for_an_argo_plugin():
    plugin = {"name": "own", "env": [{"name": "NAME", "value": "$ARGOCD_APP_NAME"}]}
    write({"argocd/app.yaml": application("cart", "cart", plugin=plugin), "cart/main.src": app()})
    assert "[[render]]" in not_rendered()
    write({"podledger.toml": COMMAND.format('plugin = "own"')})
    assert set(figures([".", "--allow-commands"])) == {"shop/cart"}
    write({"cart/main.src": ""})
    assert "printed no Kubernetes object" in not_rendered(".", "--allow-commands")


def test_a_kustomization_that_applies_itself_runs_with_its_own_variables_filled_in():
    variables = {"substitute": {"STAGE": "prod", "NAME": "web-${STAGE}"}}
    write({"clusters/prod/sync.yaml": kustomization("flux-system", "./clusters/prod", postBuild=variables)})
    write({"clusters/prod/web.yaml": app("${NAME}", **SHOP)})
    assert set(figures(".")) == {"shop/web-prod"}
