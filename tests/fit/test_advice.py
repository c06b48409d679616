"""The general fix for a Pod that gets no node names what is really in its way."""

import pytest

from tests.drain.clusters import running
from tests.drain.test_fixes import ZONE, in_zones, spread
from tests.support import node, pod_spec, report, run, workload


def fix_of(*args):
    answer = " ".join(run(*args).out.partition("\n\n")[0].split())
    return answer.partition("Fix: ")[2]


@pytest.mark.parametrize(
    "loss", [("--drain", f"{ZONE}=three"), ("--drain", "c", "--drain", "d"), ("--lose-each", ZONE)]
)
def test_a_spread_over_a_lost_zone_is_named(loss):
    fix = fix_of("fit", "--state", [*in_zones(a=9, c=9, d=9), *running("aacd", **spread("web"))], *loss)
    assert "topologySpreadConstraints" in fix and "add a node" not in fix


def test_no_node_is_asked_for_in_the_lost_zone():
    objects = [*in_zones(a=9, c=9), *running("c", nodeSelector={ZONE: "three"})]
    fix = fix_of("fit", "--state", objects, "--drain", f"{ZONE}=three")
    assert fix.startswith("loosen its selector") and "add a node" not in fix


def test_a_new_node_must_be_in_the_zone_that_the_spread_allows():
    # Zone one has room, and is two Pods ahead once the node of zone two is full.
    web = workload("web", pod_spec({"cpu": "1"}, **spread("web")), replicas=4)
    assert fix_of("fit", web, "--state", in_zones(a=9, b=1)).startswith("add a node like b")
    (finding,) = report("check", web, "--state", in_zones(a=9, b=1))["findings"]
    assert "add a node like b" in [remedy["text"] for remedy in finding["remedies"]]


@pytest.mark.parametrize("kind", ["Deployment", "DaemonSet", "Job"])
def test_too_many_pods_is_no_matter_of_placement_rules(kind):
    full = node("a")
    full["status"]["allocatable"]["pods"] = "1"
    state, added = [full, *running("a", "other")], workload("web", pod_spec({"cpu": "1"}), kind=kind)
    (finding,) = report("check", added, "--state", state)["findings"]
    assert "Too many pods" in finding["message"] and "maxPods" in finding["fix"] and "loosen" not in finding["fix"]
    fix = fix_of("fit", added, "--state", state)
    assert "maxPods" in fix and ("add a node" in fix) == (kind != "DaemonSet")
