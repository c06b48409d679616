"""Updates that the API server refuses. tests/conformance applies generated ones to a real server."""

import json

import pytest
import yaml

from tests.support import REPORTS, pod_spec, report, run, workload

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
GROWS = [REPORTS / f"54-claim-template-grows{end}.yaml" for end in ("", ".new")]
HAND_EDIT = [REPORTS / f"72-hand-edit-survives-apply{end}.yaml" for end in ("", ".new")]


def refusals(new, state, stdin=""):
    findings = report("check", new, "--state", state, stdin=stdin)["findings"]
    return [f"{each['message']} {each['fix']}" for each in findings if each["rule"] == "update-refused"]


def stored(item, applied=None):
    annotations = {LAST_APPLIED: applied if isinstance(applied, str) else json.dumps(applied)} if applied else {}
    return item | {"metadata": item["metadata"] | {"uid": "1", "annotations": annotations}}


def hand_edited():
    *_, applied = yaml.safe_load_all(HAND_EDIT[0].read_text())
    edited = json.loads(json.dumps(applied))
    edited["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {"cpu": "500m"}
    return stored(edited, applied)


def job(cpu="1", annotations=None, **fields):
    return workload(kind="Job", spec=pod_spec({"cpu": cpu}), annotations=annotations, **fields)


def test_a_claim_template_cannot_grow():
    [said] = refusals(GROWS[1], GROWS[0])
    assert "updates to statefulset spec for fields other than" in said and "--cascade=orphan" in said
    assert refusals(GROWS[1], "-", run("snapshot", GROWS[0]).out) == [said]
    assert refusals(GROWS[0], "-", run("snapshot", GROWS[0]).out) == []


def test_an_apply_keeps_a_limit_that_was_set_by_hand():
    [said] = refusals(HAND_EDIT[1], hand_edited())
    assert "must be less than or equal to cpu limit of 500m" in said and "limits.cpu=500m of container app" in said
    assert refusals(HAND_EDIT[1], "-", run("snapshot", hand_edited()).out) == [said]


def test_a_kept_limit_is_in_the_figures_and_is_no_change():
    answer = report("diff", HAND_EDIT[0], "--state", hand_edited())
    [change] = answer["changes"]
    assert change["change"] == "unchanged" and change["after"]["pod"]["limits"] == {"cpu": 0.5}


def test_a_null_deletes_what_someone_else_has_set():
    new = workload(namespace="c72", spec=pod_spec(containers=[{"name": "app", "resources": {"limits": None}}]))
    assert report("show", new, "--state", hand_edited())["workloads"][0]["pod"]["limits"] == {}


@pytest.mark.parametrize("text", ["{", "[]", '{"spec": {"template": {"spec": {"containers": [1]}}}}', "[" * 100_000])
def test_a_damaged_record_of_the_last_apply_is_no_crash(text):
    assert len(refusals(job("2"), stored(job(), text))) == 1


@pytest.mark.parametrize(
    "annotations",
    [
        {"helm.sh/hook": "pre-upgrade"},
        {"argocd.argoproj.io/sync-options": "Force=true,Replace=true"},
        {"kustomize.toolkit.fluxcd.io/force": "Enabled"},
    ],
)
def test_a_job_that_is_created_again_may_change(annotations):
    assert refusals(job("2", annotations), stored(job())) == []


def test_a_job_that_deletes_itself_is_refused_only_while_it_is_there():
    old, new = job(ttlSecondsAfterFinished=60), job("2", ttlSecondsAfterFinished=60)
    assert refusals(new, old) == [] and len(refusals(new, stored(old))) == 1


def test_what_a_webhook_added_to_a_stored_job_is_no_change():
    mutated = workload(kind="Job", spec=pod_spec({"cpu": "1"}, nodeSelector={"pool": "a"}))
    assert refusals(job(), stored(mutated, job())) == []
    assert len(refusals(job(), stored(mutated, mutated))) == 1


def test_what_format_1_did_not_keep_refuses_no_update():
    new = workload(kind="StatefulSet", serviceName="web")
    saved = json.loads(run("snapshot", new).out)
    del saved["items"][0]["spec"]["selector"], saved["items"][0]["spec"]["serviceName"]
    assert refusals(new, "-", json.dumps(saved)) == []


def test_diff_fails_on_a_refused_update_and_rolls_nothing():
    for args in (GROWS, [HAND_EDIT[1], "--state", hand_edited()]):
        answer = report("diff", *args)
        [change] = answer["changes"]
        assert run("diff", *args).code == 1
        assert change["change"] == "changed" and change["rollout"] is None and change["refusal"]
        assert [each["rule"] for each in answer["findings"]] == ["update-refused"]
    assert "1 update is refused" in run("diff", *GROWS).out
