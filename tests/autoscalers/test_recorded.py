"""The answers of the real Karpenter, with its kwok provider and the types of machines.csv."""

import json
import shlex

import pytest

from tests.agreement.test_verdicts import assert_holds
from tests.support import ROOT, by_name, recorded, report, run

TRIALS = ROOT / "tests/data/karpenter"
MACHINES = TRIALS / "machines.csv"


CASES = {case["id"]: case for case in recorded("karpenter-1.34")}
RACE = "k51-026"
"""The scheduler gave the pool's one node to other Pods than those that it was launched for."""


def fit(case):
    return report("fit", case["subject"], "--state", case["state"], "--machines", MACHINES, "--kube-version", "1.34")


def launched(answer):
    return sorted((nodes["pool"], nodes["machine"]) for nodes in answer["newNodes"] for _ in range(nodes["count"]))


@pytest.mark.parametrize("name", CASES)
def test_the_same_pods_are_placed_on_the_same_nodes(name):
    answer, expected = fit(CASES[name]), CASES[name]["expected"]
    placed = {workload: outcome["placed"] for workload, outcome in by_name(answer["workloads"]).items()}
    if name == RACE:
        assert sum(placed.values()) == sum(counts["placed"] for counts in expected["workloads"].values())
        assert any("depends on timing" in assumption["message"] for assumption in answer["assumptions"])
    else:
        assert placed == {workload: counts["placed"] for workload, counts in expected["workloads"].items()}
    # Where the scheduler did not follow the plan, Karpenter launched one more node in a later round.
    every_round = sorted((claim["pool"], claim["type"]) for claim in expected["nodeClaims"])
    first_round = sorted((claim["pool"], claim["type"]) for claim in expected["nodeClaims"] if claim["round"] == 1)
    assert launched(answer) in (every_round, first_round)


@pytest.mark.parametrize("case", recorded("verdicts-karpenter"), ids=lambda case: case["id"])
def test_verdict(case, monkeypatch):
    monkeypatch.chdir(TRIALS)
    result = run(*shlex.split(case["id"]), "-o", "json")
    assert result.code in case["exit"], result.err
    answer = json.loads(result.out)
    assert_holds(case["expected"]["workloads"], answer["workloads"])
    if "newNodes" in case["expected"]:
        nodes = [{key: nodes[key] for key in ("pool", "machine", "count")} for nodes in answer["newNodes"]]
        assert nodes == case["expected"]["newNodes"]
