"""Cases from Spark and Flink themselves, and from the operators' sources."""

import json
from collections import Counter

import pytest

from podledger.model.quantity import parse
from tests.support import recorded, report, run

CASES = recorded("operators-1.34")
each_case = pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])


@each_case
def test_counts_and_sizes(case):
    want, got = Counter(), Counter()
    for pods in case["expect"]:
        size = tuple(parse(pods["requests"].get(name, 0)) for name in ("cpu", "memory"))
        want[pods["kind"], pods["name"], size] += pods["pods"]
    answer = report("show", case["objects"])
    for row in answer["workloads"]:
        size = tuple(round(row["pod"]["requests"].get(name, 0) * 1000) for name in ("cpu", "memory"))
        got[row["kind"], row["name"], size] += row["steady"]["pods"]
    assert +got == +want
    assert answer["complete"] and all(row["admitted"] for row in answer["workloads"])


@each_case
def test_a_snapshot_gives_the_same_pods_and_no_difference(case):
    saved = json.loads(run("snapshot", case["objects"]).out)

    def figures(answer):
        return [row | {"source": None} for row in answer["workloads"]]

    assert figures(report("show", "-", stdin=json.dumps(saved))) == figures(report("show", case["objects"]))
    changes = report("diff", case["objects"], "--state", "-", stdin=json.dumps(saved))["changes"]
    assert {change["change"] for change in changes} == {"unchanged"}
