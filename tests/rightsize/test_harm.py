"""Advice does no harm: a cut needs evidence, and a lower limit needs most."""

import json
import shutil

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from podledger.inputs.history.saved import save_history
from podledger.model.errors import InputError
from podledger.model.meta import Ref
from tests.rightsize.histories import WEEK, advise, containers, history, recommended, saved, shown
from tests.rightsize.test_holding import LARGE, LIGHT, hpa, running, utilization
from tests.support import MI, ROOT, by_name, container, pod_spec, report, run, workload

DATA = ROOT / "tests/data/rightsize"
DAY = 288
GUARANTEED = workload(spec=pod_spec(LARGE, LARGE))
FOUR_GI = {"memory": "4Gi"}
UNCHANGED = {"cpu": 1, "memory": 1024 * MI}


@pytest.fixture(scope="module")
def shop():
    """The history was saved by a release that read no restarts and no start-ups."""
    return report("rightsize", DATA / "app.yaml", "--load", DATA / "history.json")


@pytest.mark.parametrize(
    ("name", "resource", "says"),
    [
        ("crash-loop", "memory", "crash loop"),
        ("short-init", "memory", "under 25 samples"),
        ("growing", "memory", "still growing"),
        ("one-night", "memory", "less than a day"),
        ("stopped", "cpu", "less than a day"),
        ("slow-start", "cpu", "no start-ups"),
        ("slow-start-old", "cpu", "no start-ups"),
        ("fixed-heap", "memory", "-Xmx3g"),
        ("hpa-elsewhere", "cpu", "autoscaler that is not in the input"),
    ],
)
def test_a_figure_without_evidence_stays_and_says_why(shop, name, resource, says):
    advice = by_name(shop["workloads"])[name]
    assert advice["freed"][resource] == 0
    assert says in advice["containers"][0]["reason"]


def test_a_figure_with_evidence_is_still_cut(shop):
    assert recommended(shop, name="spiky")["requests"]["cpu"] == 0.032
    # The peak of 315Mi + 12%, and the 2Gi that its memory-backed volume may hold.
    assert recommended(shop, name="tmpfs")["limits"]["memory"] == (353 + 2048) * MI


def test_no_target_passes_100_percent(shop):
    assert [target["recommended"] for each in shop["workloads"] for target in each["autoscalers"]] == [100, 100]
    assert recommended(shop, name="quiet-hpa")["requests"]["cpu"] == 0.7


def reported_case(name):
    return report("rightsize", DATA / f"{name}.yaml", "--load", DATA / f"{name}.history.json")


def test_a_raise_is_not_undone_by_a_lower_memory_target():
    answer = reported_case("85-request-below-idle-memory")
    assert recommended(answer, name="api")["requests"]["memory"] > 330 * MI
    assert [each["resource"] for each in by_name(answer["workloads"])["api"]["autoscalers"]] == ["cpu"]


def test_a_quiet_week_does_not_cut_into_a_heap():
    assert reported_case("99-advice-below-the-heap")["freed"]["requests"]["memory"] == 0


@pytest.mark.parametrize(
    ("facts", "says"),
    [
        ({"restarts": 7}, "keeps restarting"),
        ({"is_never_ready": True}, "never ready"),
    ],
)
def test_a_container_that_never_ran_well_is_not_cut(facts, says):
    app = containers(advise({"app": (0.1, 100 * MI, facts)}, GUARANTEED))["app"]
    assert (app["recommended"], says in app["reason"]) == (app["current"], True)
    assert [each["verdict"] for each in app["resources"]] == ["kept", "kept"]


def test_a_few_restarts_do_not_stop_a_cut():
    assert recommended(advise({"app": (0.1, 100 * MI, {"restarts": 6})}, GUARANTEED))["limits"]["memory"] == 112 * MI


@pytest.mark.parametrize(("failed", "mebibytes"), [(4, 112), (5, 1024)])
def test_a_job_that_mostly_fails_is_not_cut(failed, mebibytes):
    used = {"CronJob/web/app": (0.1, 100 * MI, {"pods": 10, "failed_pods": failed})}
    assert (
        recommended(advise(used, workload(spec=pod_spec(LARGE), kind="CronJob")))["requests"]["memory"]
        == mebibytes * MI
    )


@pytest.mark.parametrize("facts", [{"was_killed_earlier": True}, {"killed_pods": 1, "killed_at": 200.0 * MI}])
def test_memory_that_was_once_too_low_is_neither_cut_nor_raised_for_that(facts):
    assert recommended(advise({"app": (0.1, 100 * MI, facts)}, GUARANTEED))["limits"]["memory"] == 1024 * MI


@pytest.mark.parametrize(
    ("days", "request_", "limit"), [(0.9, 1024, 1024), (1, 112, 1024), (2.5, 112, 1024), (3, 112, 112)]
)
def test_a_limit_takes_more_history_than_a_request(days, request_, limit):
    used = {"app": ([0.1] * int(days * DAY), [100 * MI] * int(days * DAY))}
    assert recommended(advise(used, workload(spec=pod_spec(LARGE))))["requests"]["memory"] == request_ * MI
    assert recommended(advise(used, GUARANTEED))["limits"]["memory"] == limit * MI


def test_a_short_history_still_raises():
    assert recommended(advise({"app": ([2] * 80, [2000 * MI] * 80)}, workload(spec=pod_spec(LARGE))))["requests"] == {
        "cpu": 2.06,
        "memory": 2240 * MI,
    }


@pytest.mark.parametrize(("start_cpu", "limit"), [(None, 1), (0.05, 0.112), (0.5, 0.56), (0.99, 1), (30, 1)])
def test_a_cpu_limit_holds_the_start_up(start_cpu, limit):
    assert recommended(advise({"app": (0.1, 100 * MI, {"start_cpu": start_cpu})}, GUARANTEED))["limits"]["cpu"] == limit


_STEPS = np.arange(WEEK.steps)


@pytest.mark.parametrize(
    ("mebibytes", "is_cut"),
    [
        (100 + _STEPS / 50, False),
        (100 + np.maximum(0, _STEPS - 6 * DAY), False),
        (100 + _STEPS % (2 * DAY) / 4, False),
        (200 + 100 * np.sin(_STEPS * 2 * np.pi / DAY), True),
        (100 + np.minimum(_STEPS, DAY), True),
    ],
    ids=["steadily", "of late", "until each release", "daily", "warmed up"],
)
def test_memory_that_still_grows_is_not_cut(mebibytes, is_cut):
    assert (advise({"app": (0.1, mebibytes * MI)}, GUARANTEED)["freed"]["requests"]["memory"] > 0) == is_cut


def test_cpu_that_still_grows_is_not_cut():
    assert (
        advise({"app": (0.1 + _STEPS / 10_000, 100 * MI)}, workload(spec=pod_spec(LARGE)))["freed"]["requests"]["cpu"]
        == 0
    )


def with_env(name, value, **fields):
    variable = {"name": name, **(value if isinstance(value, dict) else {"value": value})}
    return {
        "containers": [container("app", **(fields or dict.fromkeys(("requests", "limits"), FOUR_GI)), env=[variable])]
    }


@pytest.mark.parametrize(
    ("name", "value", "mebibytes"),
    [
        ("JAVA_OPTS", "-Xmx2g", 2560),
        ("JAVA_OPTS", "-Xmx512m", 768),
        ("JAVA_OPTS", "-Xmx8g", 4096),
        ("JAVA_OPTS", "-XX:MaxRAMPercentage=50", 200),
        ("JAVA_OPTS", "-Dfile.encoding=UTF-8", 400),
        ("JAVA_OPTS", {"valueFrom": {"configMapKeyRef": {"name": "jvm", "key": "options"}}}, 4096),
        ("NODE_OPTIONS", "--max-old-space-size=1024", 1280),
        ("GOMEMLIMIT", "1000MiB", 1100),
        ("OTHER", "text", 112),
    ],
)
def test_memory_stays_above_the_heap(name, value, mebibytes):
    assert recommended(advise(LIGHT, workload(spec=with_env(name, value))))["limits"]["memory"] == mebibytes * MI


def test_a_heap_counts_in_a_running_pod_in_a_snapshot_and_under_the_pods_own_limit(tmp_path):
    spec, file = with_env("JAVA_OPTS", "-Xmx2g"), tmp_path / "state.json"
    assert advise(LIGHT, "--state", running(1, spec))["freed"]["requests"]["memory"] == 1536 * MI
    file.write_text(run("snapshot", workload(spec=spec)).out)
    assert advise(LIGHT, "--state", file)["freed"]["requests"]["memory"] == 1536 * MI
    drawing = with_env("JAVA_OPTS", "-Xmx2g", limits=None) | {"resources": {"limits": {"memory": "4Gi"}}}
    assert advise(LIGHT, workload(spec=drawing))["freed"]["requests"]["memory"] == 1536 * MI


def test_an_older_snapshot_does_not_say_that_there_is_no_heap(tmp_path):
    older = json.loads(run("snapshot", GUARANTEED).out)
    older["podledger"]["kept"].remove("heaps")
    (tmp_path / "state.json").write_text(json.dumps(older))
    app = containers(advise(LIGHT, "--state", tmp_path / "state.json"))["app"]
    assert (app["recommended"]["limits"]["memory"], "take it again" in app["reason"]) == (1024 * MI, True)


def test_an_autoscaler_that_only_the_server_knows_keeps_its_resource():
    used = history(LIGHT, autoscaled={Ref("Deployment", "default", "web"): ["cpu"]})
    assert recommended(advise(used, workload(spec=pod_spec(LARGE))))["requests"] == {"cpu": 1, "memory": 112 * MI}


@settings(max_examples=25)
@given(st.integers(1, 150), st.lists(st.integers(1, 1000), min_size=1, max_size=3), st.booleans())
def test_a_cut_never_takes_a_target_past_100_percent(percent, uses, has_pod_level):
    parts = [container(f"c{index}", {"cpu": "1"}) for index in range(len(uses))]
    spec = pod_spec(containers=parts, **({"resources": {"requests": {"cpu": "5"}}} if has_pod_level else {}))
    used = {f"c{index}": (use / 1000, None) for index, use in enumerate(uses)}
    (advice,) = advise(used, [workload(spec=spec), hpa(utilization(percent))])["workloads"]
    assert [target for target in advice["autoscalers"] if target["recommended"] > max(100, percent)] == []


def test_a_partial_history_gives_no_cut_no_patch_and_no_edit(tmp_path):
    used, file = history(LIGHT, gaps=["a store is down"]), tmp_path / "web.json"
    file.write_text(json.dumps(GUARANTEED))
    assert recommended(advise(used, file))["requests"] == UNCHANGED
    for option in (["-o", "patch"], ["--write"]):
        result = shown(used, file, *option)
        assert (result.code, result.out, "history is partial" in result.err) == (2, "", True)


def test_a_patch_repeats_no_env_value():
    spec = with_env("PASSWORD", "made-up", requests=LARGE)
    rollout = workload(spec=spec, kind="Rollout") | {"apiVersion": "argoproj.io/v1alpha1"}
    for kind, objects in (("Rollout", rollout), ("Deployment", workload(spec=spec))):
        out = shown({f"{kind}/web/app": LIGHT["app"]}, objects, "-o", "patch").out
        assert "103m" in out and "made-up" not in out


def test_write_leaves_a_file_that_another_environment_shares(tmp_path, monkeypatch):
    for folder, name in (("common", "api"), ("staging", "web"), ("prod", "web")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "app.yaml").write_text(yaml.safe_dump(workload(name, pod_spec(LARGE))))
    tables = [f'[environments.{name}]\npaths = ["common", "{name}"]\n' for name in ("staging", "prod")]
    (tmp_path / "podledger.toml").write_text("".join(tables))
    monkeypatch.chdir(tmp_path)
    answer = advise(LIGHT | {"Deployment/api/app": LIGHT["app"]}, ".", "--environment", "staging", "--write")
    assert [path.parent.name for path in tmp_path.glob("*/app.yaml") if "103m" in path.read_text()] == ["staging"]
    assert ["another environment" in each["message"] for each in answer["findings"]] == [True]


def test_a_saved_history_opens_with_its_keys_in_any_order(tmp_path):
    with saved(LIGHT) as name:
        file = shutil.copy(name, tmp_path / "history.json")
    file.write_text(json.dumps(json.loads(file.read_text()), sort_keys=True, indent=2))
    assert recommended(report("rightsize", GUARANTEED, "--load", file))["limits"]["cpu"] == 0.112
    save_history(history(LIGHT), str(file))
    assert file.read_text().startswith('{"podledgerHistory"')


@pytest.mark.parametrize(
    ("later", "says"),
    [
        (history({}), "no usage of namespace default"),
        (history(LIGHT, gaps=["a store is down"]), "is partial"),
        (history(LIGHT, missing=["kube_pod_owner"]), "no kube_pod_owner"),
        (history({"app": ([0.1] * DAY, [MI] * DAY)}), "less time"),
    ],
)
def test_save_does_not_replace_a_more_complete_history(tmp_path, later, says):
    file = tmp_path / "history.json"
    save_history(history(LIGHT), str(file))
    before = file.read_bytes()
    with pytest.raises(InputError, match=says):
        save_history(later, str(file))
    assert file.read_bytes() == before
    save_history(history({"Deployment/renamed/app": LIGHT["app"]}), str(file))
    assert b"renamed" in file.read_bytes()


def test_the_terminal_leads_with_what_needs_attention_and_folds_the_rest():
    objects = [workload(f"web{index:02}", pod_spec(LARGE)) for index in range(40)]
    used = {f"Deployment/web{index:02}/app": LIGHT["app"] for index in range(39)}
    used["Deployment/web39/app"] = (0.1, 100 * MI, {"killed_pods": 1, "killed_at": 1024.0 * MI})
    short, wide = shown(used, objects).out, shown(used, objects, "-o", "wide").out
    assert short.index("deploy/web39") < short.index("Too high") < short.index("-o wide shows 35 more workloads")
    assert len(short.splitlines()) < 50 and max(map(len, short.splitlines())) <= 80
    assert all(wide.count(f"deploy/web{index:02}") == 3 for index in range(40))
