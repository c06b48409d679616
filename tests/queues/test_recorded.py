"""Replays what Kueue 0.19.2 did on a 1.34.3 control plane, given objects one at a time."""

import pytest

import podledger
from podledger.model.quantity import number, parse
from tests.support import recorded

CASES = [case for name in ("queues", "queues-tight", "queues-kinds") for case in recorded(f"{name}-1.34")]


def amounts(pod_set):
    return {resource: number(parse(text)) for resource, text in pod_set.get("usage", {}).items()}


def compare(wanted, entry):
    assert entry["admitted"] == wanted["admitted"], entry["message"]
    assert entry["priority"] == wanted["priority"]
    assert sorted(victim["name"] for victim in entry["preempts"]) == sorted(wanted["preempted"])
    pod_sets = wanted["podSets" if wanted["admitted"] else "asked"]
    assert [(each["name"], each["count"]) for each in entry["podSets"]] == [(s["name"], s["count"]) for s in pod_sets]
    if wanted["admitted"]:
        assert [each["flavors"] for each in entry["podSets"]] == [each.get("flavors", {}) for each in pod_sets]
        assert [each["usage"] for each in entry["podSets"]] == [amounts(each) for each in pod_sets]
    elif wanted["message"]:
        assert entry["message"] == wanted["message"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_kueue_did_the_same(case):
    target = podledger.Target(kube_version="1.34")
    queued = podledger.fit(case["subject"], state=case["state"], target=target).to_dict()["queued"]
    for subject in case["expected"]:
        entries = [entry for entry in queued if entry["name"] == subject["name"]]
        workloads = [each for each in subject.get("workloads", [subject]) if each["admitted"] is not None]
        if not workloads:
            assert all(entry["message"].startswith("Kueue makes no Workload") for entry in entries)
            continue
        workloads.sort(key=lambda each: not each["admitted"])
        for wanted, entry in zip(workloads, sorted(entries, key=lambda each: not each["admitted"]), strict=True):
            compare(wanted, entry)
