"""No binary of 1.37 was run: the values are derived by hand from its source and release notes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from podledger.kube.releases import features
from podledger.kube.requests import charge
from podledger.kube.resize import resized
from podledger.model.pod import PodStatus
from tests.cgroups.reading import app, kubelet
from tests.kube.helpers import charged, record
from tests.kube.test_resize import INFEASIBLE, block, held, seen
from tests.support import (
    GI,
    MI,
    container,
    kube_object,
    limit_range,
    node,
    pod,
    pod_spec,
    report,
    resource_quota,
    workload,
)

ONE_AND_1GI = {"cpu": "1", "memory": "1Gi"}
OWNER = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "db", "controller": True}
NEW = ("--kube-version", "1.37")


def pod_level(subject, *state, version="1.37", **options):
    return charged(subject, *state, version=version, **options).stored_pod()["spec"]["resources"]


def test_pod_level_requests_get_limits_if_every_container_has_one():
    two = {"cpu": "2", "memory": "2Gi"}
    subject = pod(limits=ONE_AND_1GI, resources={"requests": two})
    assert pod_level(subject) == {"requests": two, "limits": two}
    assert pod_level(subject, version="1.36") == {"requests": two}
    assert pod_level(subject, gates={"PodLevelResourcesFixDefaulting": False}) == {"requests": two}
    answer = report("show", subject, *NEW)
    assert answer["workloads"][0]["qosClass"] == "Guaranteed" and not answer["workloads"][0]["exact"]

    setup = container("setup", {"memory": "1Mi"}, {"cpu": "3"})
    subject = pod(
        requests={"cpu": "1"}, limits=ONE_AND_1GI, initContainers=[setup], resources={"requests": {"cpu": "3"}}
    )
    assert pod_level(subject) == {"requests": {"cpu": "3", "memory": "1Gi"}, "limits": {"cpu": "3"}}


def test_a_limit_ranges_default_is_counted_into_the_pod_level():
    subject = pod(containers=[container("a", {"cpu": "500m"}), container("b")], resources={"limits": {"cpu": "2"}})
    defaults = limit_range({"defaultRequest": {"cpu": "100m"}})
    assert pod_level(subject, defaults)["requests"] == {"cpu": "600m"}
    assert not charged(subject, defaults, version="1.36").admitted


@pytest.mark.parametrize(("version", "qos_class"), [("1.36", "BestEffort"), ("1.37", "Guaranteed")])
def test_an_empty_pod_level_is_passed_over(version, qos_class):
    assert charged(pod(limits=ONE_AND_1GI, resources={}), version=version).qos_class == qos_class


def test_two_containers_that_swap_cost_their_total():
    spec = pod_spec(containers=[container("a", **block(2)), container("b", **block(1))])
    status = {"containerStatuses": [seen(1, 1, "a"), seen(2, 2, "b")]}
    assert (held("1.36", spec, status), held("1.37", spec, status)) == ((4, 40), (3, 30))


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        ({"containerStatuses": [seen(9, None)]}, (9, 40)),
        ({"containerStatuses": [seen(3, 2)], **INFEASIBLE}, (3, 20)),
        ({"initContainerStatuses": [seen(7, 7, "setup")]}, (7, 70)),
        ({"containerStatuses": [seen(9, 9)], "resources": block(5), "allocatedResources": {"cpu": 6}}, (6, 50)),
    ],
)
def test_what_counts_during_a_resize(status, expected):
    assert held("1.37", pod_spec(**block(4), initContainers=[container("setup", **block(1))]), status) == expected


@given(st.lists(st.tuples(*[st.integers(1, 5)] * 3), min_size=1, max_size=4))
def test_a_resize_costs_the_largest_of_its_three_totals(rows):
    spec = pod_spec(containers=[container(str(n), **block(row[0])) for n, row in enumerate(rows)])
    status = {"containerStatuses": [seen(*row[1:], str(n)) for n, row in enumerate(rows)]}
    wanted, allocated, actual = map(sum, zip(*rows, strict=True))
    assert held("1.37", spec, status) == (max(wanted, allocated, actual), 10 * max(wanted, actual))


def test_a_settled_pod_keeps_its_spec():
    spec, release = record(pod_spec(**block(2))), features("1.37")
    status = record({"resources": block(2), "allocatedResources": {"cpu": 2}}, PodStatus)
    assert resized(spec, status, release) is spec and charge(spec, release).requests == {"cpu": 2000}


def test_memory_high_needs_a_throttling_factor():
    burstable, half = pod(requests={"memory": "1Gi"}, limits={"memory": "2Gi"}), kubelet(memoryThrottlingFactor=0.5)
    assert app(burstable, *NEW)["memory.high"] == "max"
    assert app([burstable, half], *NEW)["memory.high"] == str(1536 * MI)
    assert app([pod(), half, node(memory="8Gi")], *NEW)["memory.high"] == str(4 * GI)
    of_pod = report("explain", [pod(resources={"limits": ONE_AND_1GI}), half], *NEW)
    assert any("memory.high of its own" in each["message"] for each in of_pod["assumptions"])


def test_huge_pages_are_not_available_memory():
    usage = kube_object("metrics.k8s.io/v1", "NodeMetrics", "n1", usage={"memory": "3Gi"})
    state = [node(extended={"hugepages-2Mi": "2Gi"}), pod(phase="Running", nodeName="n1"), usage]
    for version, available in (("1.36", 5 * GI), ("1.37", 3 * GI)):
        answer = report("pressure", state, "--kube-version", version)
        assert answer["findings"] == [] and answer["nodes"][0]["thresholds"][0]["available"] == available


def database(image, cpu, **fields):
    spec = pod_spec(containers=[container(requests={"cpu": cpu}, image=image)])
    return workload("db", spec, kind="StatefulSet", replicas=3, **fields)


def test_a_stateful_set_that_is_recreated_needs_no_room_for_old_and_new_pods_at_once():
    """The quota holds the three new Pods, and not even one of them beside two old ones."""

    def verdict(**fields):
        old, new = database("a", "2", **fields), database("b", "1", **fields)
        state = resource_quota({"requests.cpu": "3"})
        running = [pod(f"db-{n}", {"cpu": "2"}, phase="Running") for n in range(3)]
        for each in running:
            each["metadata"]["ownerReferences"] = [OWNER]
        args = ("diff", new, "--state", [old, state, *running], "--feature-gates", "StatefulSetRecreateStrategy=true")
        return report(*args, *NEW)["changes"][0]["rollout"]["verdict"]

    assert (verdict(), verdict(updateStrategy={"type": "Recreate"})) == ("stalls", "completes")


def test_an_old_pod_that_is_unavailable_is_replaced_first():
    """Two old Pods fit no node and use the whole budget, so up to 1.36 nothing is replaced."""
    running = [pod("db-2", {"cpu": "1"}, phase="Running", nodeName="n1")]
    running += [pod(f"db-{n}", {"cpu": "9"}, phase="Pending") for n in (0, 1)]
    for each in running:
        each["metadata"]["ownerReferences"] = [OWNER]
    fields = {"podManagementPolicy": "Parallel", "updateStrategy": {"rollingUpdate": {"maxUnavailable": 2}}}
    args = ("diff", database("b", "1", **fields), "--state", [database("a", "9", **fields), node(), *running])
    verdicts = [
        report(*args, "--kube-version", version, "--feature-gates", "MaxUnavailableStatefulSet=true")["changes"][0]
        for version in ("1.36", "1.37")
    ]
    assert [change["rollout"]["verdict"] for change in verdicts] == ["stalls", "completes"]
