"""`fit` against the real scheduler, one replica at a time, on generated clusters."""

import pytest

from podledger.kube.scheduler.node_info import PodInfo
from podledger.kube.scheduler.node_table import OneNode
from tests.conformance.comparison import scaled
from tests.conformance.control_plane import wait_until
from tests.fit.clusters import HOST, NAMESPACES, cluster, namespaces, scheduler_and_shapes
from tests.support import by_name, node, pod, priority_class, report

CONTROL_PLANE = {"scheduler": True}
MOST_REPLICAS = 12


@pytest.fixture(scope="module", autouse=True)
def _namespaces(plane):
    for name, labels in NAMESPACES.items():
        plane.namespace(name, labels)


@pytest.fixture
def stored(plane):
    """Objects that are deleted after the test."""
    objects = []
    yield objects
    for found in reversed(objects):
        plane.api.delete(found)


def build(plane, stored, nodes, pods):
    """Returns the Pods as the API server has them."""
    stored += [plane.add_node(found) for found in nodes]
    # The scheduler learns of Nodes in order, so once this Pod is bound it has seen them all.
    last = stored[-1]["metadata"]
    plane.api.patch(stored[-1], {"metadata": {"labels": {"seen": last["uid"]}}})
    probe = plane.api.create(pod("probe", nodeSelector={"seen": last["uid"]}, tolerations=[{"operator": "Exists"}]))
    wait_until(lambda: plane.api.get("Pod", "probe")["spec"].get("nodeName"), "the probe")
    plane.api.delete(probe)
    live = []
    for found in pods:
        stored.append(plane.api.create(found))
        live.append(plane.api.patch(stored[-1], {"status": found["status"]}, "status"))
    return live


@pytest.mark.parametrize("seed", range(scaled(120)))
def test_the_scheduler_takes_one_of_our_best_nodes_and_fails_in_our_words(plane, stored, seed):
    nodes, pods, subject = cluster(seed)
    state = nodes + build(plane, stored, nodes, pods)
    scheduler, (shape,) = scheduler_and_shapes(state, [subject], plane.version)
    score = scheduler.score(shape)
    for number in range(MOST_REPLICAS):
        stored.append(plane.api.create(subject | {"metadata": subject["metadata"] | {"name": f"subject-{number}"}}))
        chosen, message = plane.await_scheduling(stored[-1])
        feasible = {
            each.name: score(OneNode(each)) for each in scheduler.nodes.members(scheduler.feasible(PodInfo(shape)))
        }
        if chosen is None:
            assert feasible == {}, message
            ours = by_name(
                report("fit", subject, "--state", namespaces() + state, "--kube-version", plane.version)["workloads"]
            )
            assert ours["subject"]["reason"] == message.split(". ")[0].rstrip(".") + "."
            return
        assert chosen in feasible
        # The scheduler also scores a node for the required affinity of the Pods near it, which we do not.
        if not any(other.shape.affinity for each in scheduler.nodes.infos for other in each.pods):
            assert feasible[chosen] == max(feasible.values()), (chosen, feasible)
        scheduler.bind(PodInfo(shape), scheduler.nodes.by_name[chosen])
        state.append(stored[-1] | {"spec": stored[-1]["spec"] | {"nodeName": chosen}, "status": {"phase": "Running"}})


def test_preemption_evicts_the_pods_that_we_name(plane, stored):
    classes = [priority_class(f"level-{value}", value) for value in (1, 2, 50, 100)]
    stored += [plane.api.create(found) for found in classes]
    nodes = [node("a"), node("b")]
    places = {"mid": ("a", "4", 50), "low-1": ("b", "1", 1), "low-2": ("b", "1", 1), "low-3": ("b", "2", 2)}
    pods = [
        pod(
            name,
            {"cpu": cpu},
            phase="Running",
            nodeName=on,
            priorityClassName=f"level-{level}",
            nodeSelector={HOST: on},
        )
        for name, (on, cpu, level) in places.items()
    ]
    state = classes + nodes + build(plane, stored, nodes, pods)
    subject = pod("urgent", {"cpu": "2"}, priorityClassName="level-100")
    ours = by_name(report("fit", subject, "--state", state, "--kube-version", plane.version)["workloads"])["urgent"]
    stored.append(plane.api.create(subject))

    def evicted():
        leaving = [
            p["metadata"]["name"] for p in plane.api.list("Pod", "default") if "deletionTimestamp" in p["metadata"]
        ]
        return len(leaving) >= 2 and leaving

    nominated = wait_until(lambda: plane.api.get("Pod", "urgent")["status"].get("nominatedNodeName"), "preemption")
    assert ours["preemption"]["node"] == nominated
    assert sorted(ours["preemption"]["victims"]) == [
        f"Pod default/{name}" for name in wait_until(evicted, "the victims")
    ]
