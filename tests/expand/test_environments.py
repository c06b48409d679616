"""Folders that define the same object are judged apart, by every command."""

import csv
import json
from pathlib import Path

import jsonschema
import pytest
import yaml

import podledger
from tests.expand.trees import app, config_map, figures, kustomization, left_out, write
from tests.support import ROOT, node, report, resource_quota, run

SCHEMA = json.loads((ROOT / "docs/report.schema.json").read_text())


@pytest.fixture
def stages():
    """The broken one comes first, so that letting the last one win would pass."""
    write({"envs/prod/web.yaml": app(memory="512m", replicas=6), "envs/staging/web.yaml": app(memory="512Mi")})


def test_each_is_judged_and_none_is_added_to_another(stages):
    answer = report("show", ".")
    assert figures(answer) == {"prod default/web": (6, 0.1), "staging default/web": (1, 0.1)}
    assert (answer["total"], [each["total"]["steady"]["pods"] for each in answer["environments"]]) == (None, [6, 1])
    findings = report("check", ".")["findings"]
    assert [(each["rule"], each["environment"]) for each in findings] == [("unit-slip", "prod")]
    assert run("check", ".").out.startswith("Failed in 1 of 2 environments: prod.")


def test_one_environment_has_no_name(stages):
    for words in (
        ["envs/prod"],
        [".", "--environment", "prod"],
        [".", "--environment", "envs/prod"],
        [".", "--exclude", "staging"],
    ):
        assert figures(words) == {"default/web": (6, 0.1)}
        assert [each["environment"] for each in report("check", *words)["findings"]] == [None]
    assert "did you mean" in run(".", "--environment", "prd").err


def test_a_repeat_within_one_folder_or_among_named_files_is_only_a_warning(stages):
    write({"flat/a.yaml": app(), "flat/b.yaml": app(replicas=2)})
    for sources in (["flat"], ["envs/staging/web.yaml", "flat/b.yaml"]):
        answer = report("check", *sources)
        assert [(each["rule"], each["environment"]) for each in answer["findings"]] == [("duplicate-object", None)]


@pytest.mark.parametrize("command", ["show", "explain", "check", "quota", "fit", "diff", "plan", "nodes", "pressure"])
def test_every_command_names_them_in_every_format(stages, command):
    words = [command, ".", "--state", [node()]]
    for form in ("table", "markdown", "html"):
        result = run(*words, "-o", form)
        assert (result.code in (0, 1), "prod" in result.out, "staging" in result.out) == (True, True, True)
    assert next(csv.reader(run(*words, "-o", "csv").out.splitlines()))[-1] == "environment"
    answer = report(*words)
    assert [each["name"] for each in answer["environments"]] == ["prod", "staging"]
    jsonschema.validate(answer, SCHEMA | {"$ref": f"#/$defs/{command}"})


def test_the_formats_of_ci_name_them_and_output_for_one_cluster_asks_which(stages):
    for form in ("sarif", "github"):
        assert "In prod: Deployment default/web" in run("check", ".", "-o", form).out
    pods = yaml.safe_load(run("admit", ".").out)["items"]
    assert [pod["metadata"]["annotations"]["podledger/environment"] for pod in pods] == ["prod", "staging"]
    for words in (["snapshot"], ["quota", "-o", "resourcequota"]):
        assert "--environment: prod, staging" in run(*words, ".").err
        assert run(*words, ".", "--environment", "staging").code == 0


def test_the_library_gives_what_the_command_does(stages):
    for name in ("check", "quota", "fit", "nodes"):
        assert (
            getattr(podledger, name)(".", state=node()).to_dict()["environments"]
            == (report(name, ".", "--state", node())["environments"])
        )
    assert podledger.check(".").to_dict() == report("check", ".")
    assert [(each.environment, each.steady_pods) for each in podledger.charge(".").workloads] == [
        ("prod", 6),
        ("staging", 1),
    ]
    assert [each.environment for each in podledger.diff(".", state=node()).changes] == ["prod", "staging"]


def test_the_library_picks_a_workload_by_its_environment(stages):
    ledger = podledger.charge(".")
    assert [ledger.workload("web", environment=name).steady_pods for name in ("prod", "staging")] == [6, 1]
    with pytest.raises(podledger.InputError, match="environment=: prod, staging"):
        ledger.workload("web")
    with pytest.raises(podledger.InputError, match="did you mean prod"):
        ledger.workload("web", environment="prd")


def test_folders_of_one_name_are_one_environment_and_the_rest_is_shared():
    write({f"apps/{name}/{stage}/a.yaml": app(name, "1") for name in ("web", "api") for stage in ("prod", "test")})
    write({"quotas/prod/q.yaml": resource_quota({"requests.cpu": "2500m"}), "base/dns.yaml": app("dns", "1")})
    assert sorted(figures(".")) == [
        f"{stage} default/{name}" for stage in ("prod", "test") for name in ("api", "dns", "web")
    ]
    errors = {each["environment"] for each in report("check", ".")["findings"] if each["severity"] == "error"}
    assert errors == {"prod"}


def test_a_cluster_never_borrows_the_variables_of_another():
    pointer = kustomization("apps", "./apps", postBuild={"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]})
    write({f"clusters/{name}/apps.yaml": pointer for name in ("a", "b", "c")})
    write(
        {"clusters/a/vars.yaml": config_map("vars", COUNT="2"), "clusters/b/vars.yaml": config_map("vars", COUNT="5")}
    )
    write({"apps/web.yaml": app(replicas="${COUNT}", namespace="shop")})
    answer = report("show", ".")
    assert [pods for pods, _ in figures(answer).values()] == [2, 5, 1]
    assert [each["complete"] for each in answer["environments"]] == [True, True, False]
    assert [each["environment"] for each in answer["assumptions"] if each["leftOut"]] == ["c"]
    assert len(left_out(answer)) == 1


def test_the_settings_give_each_its_own_state_and_target():
    write({f"envs/{name}/web.yaml": app(cpu="1", replicas=2) for name in ("prod", "staging", "dev")})
    write({"prod.yaml": resource_quota({"requests.cpu": "9"}), "staging.yaml": resource_quota({"requests.cpu": "1"})})
    write(
        {
            "podledger.toml": '[environments.prod]\nstate = ["prod.yaml"]\nkube-version = "1.31"\n'
            '[environments.test]\npaths = ["envs/staging"]\nstate = ["staging.yaml"]\n'
        }
    )
    answer = report("check", ".")
    assert [(each["name"], each["target"]["kubeVersion"], each["failed"]) for each in answer["environments"]] == [
        ("prod", "1.31", False),
        ("test", "1.34", True),
        ("dev", "1.34", False),
    ]
    assert run("check", "envs/staging").code == 1
    assert run("check", "envs/staging", "--state", "prod.yaml").code == 0
    assert report("check", "envs/prod", "--kube-version", "1.33")["target"]["kubeVersion"] == "1.33"


@pytest.mark.parametrize(
    ("text", "said"), [('stat = ["a"]', "did you mean state?"), ('values = "a"', 'values = ["values-production.yaml"]')]
)
def test_a_slip_in_an_environment_is_named_with_its_line(stages, text, said):
    write({"podledger.toml": f"[environments.prod]\n{text}\n"})
    result = run("check", ".")
    assert (result.code, "podledger.toml:2" in result.err, said in result.err) == (2, True, True)


def test_diff_sets_each_against_its_own_old_side():
    write({"old/prod/web.yaml": app(replicas=6), "old/test/web.yaml": app(), "old/gone/web.yaml": app()})
    write({"new/prod/web.yaml": app(replicas=7), "new/test/web.yaml": app()})
    changes = [(each["environment"], each["change"]) for each in report("diff", "old", "new")["changes"]]
    assert changes == [("prod", "changed"), ("test", "unchanged"), ("gone", "removed")]


def test_a_second_environment_does_not_make_the_first_one_new():
    write({"old/prod/web.yaml": app(), "new/prod/web.yaml": app(), "new/test/web.yaml": app()})
    changes = [(each["environment"], each["change"]) for each in report("diff", "old", "new")["changes"]]
    assert changes == [("prod", "unchanged"), ("test", "added")]


@pytest.mark.parametrize("glob", ["old", "old/", "k8s/old", "./k8s/old", "**/old/**", "b.*", "k8s/*/b.yaml"])
def test_exclude_takes_the_globs_of_gitignore(glob):
    write({"k8s/a.yaml": app("a"), "k8s/old/b.yaml": "kind: {{ broken"})
    assert run("check", "k8s").code == 1
    assert set(figures(["k8s", "--exclude", glob])) == {"default/a"}
    write({"podledger.toml": f'exclude = ["{glob}"]\n'})
    assert set(figures(str(Path("k8s").absolute()))) == {"default/a"}
