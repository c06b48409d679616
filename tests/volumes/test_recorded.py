"""Answers of a real scheduler and volume binder."""

from tests.support import REPORTS, by_name, case, recorded, report, run


def test_recorded_answers_of_the_real_scheduler():
    cases = recorded("fit-volumes-1.34")
    for each in cases:
        got = by_name(report("fit", [each["workload"]], "--state", each["state"])["workloads"])["subject"]
        want = each["expected"]
        assert got["placed"] == want["placed"], each["id"]
        if "message" in want:
            assert got["perNode"] == want["perNode"], each["id"]
            assert got["reason"] == want["message"].split(". ")[0] + ".", each["id"]
    assert len(cases) == 36


def test_a_disk_in_the_drained_zone_leaves_its_pod_pending():
    answer = report("fit", case(45), "--drain", "a1")
    assert answer["workloads"][0]["reason"] == (
        "0/2 nodes are available: 1 node(s) didn't match PersistentVolume's node affinity, "
        "1 node(s) were unschedulable."
    )
    assert answer["complete"]
    assert run("fit", case(45), "--drain", "b1").code == 0


def test_a_rollout_on_a_claim_for_one_pod_stalls():
    old, new = REPORTS / "47-one-pod-claim-rollout.yaml", REPORTS / "47-one-pod-claim-rollout.new.yaml"
    rollout = by_name(report("diff", new, "--state", old)["changes"])["wiki"]["rollout"]
    assert rollout["verdict"] == "stalls"
    assert [finding["rule"] for finding in report("check", old)["findings"]] == ["rollout-stalls"]
