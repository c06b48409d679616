"""Generated drains, through the real eviction API, disruption controller and scheduler, against `podledger drain`.

The test plays kubectl and the kubelet. All drains run side by side, each in a namespace and on two nodes of its own, so
that the scheduler has no choice to make. A larger $CONFORMANCE_SCALE adds batches, each with a control plane.
"""

import random
import time

import pytest

from tests.conformance.comparison import scaled
from tests.conformance.control_plane import wait_until
from tests.drain.clusters import budget
from tests.support import by_name, node, pod_spec, report, workload

CONTROL_PLANE = {"scheduler": True, "controllers": ("deployment", "replicaset", "statefulset", "disruption")}
FIRST_SEED, CASES = 1, 24
STILL = 3
"""Seconds for which nothing may change once all is as podledger says."""


class Case:
    def __init__(self, name, draw):
        self.name, self.drained = name, f"{name}-a"
        replicas = draw.randint(1, 4)
        self.replicas, self.room = replicas, draw.choice([0, 1, replicas, replicas, replicas])
        spec = pod_spec({"cpu": "1"}, nodeSelector={"pool": name})
        kind = draw.choice(["Deployment", "Deployment", "StatefulSet"])
        self.workload = workload("web", spec, kind=kind, replicas=replicas)
        # With an unready Pod, the order of evictions would matter if room were short.
        self.has_unready = self.room == replicas and draw.random() < 0.3
        self.budgets = []
        for number in range(draw.choice([1, 1, 1, 1, 1, 2])):
            rule = {draw.choice(["minAvailable", "maxUnavailable"]): draw.choice([0, 1, 1, 2, "30%", "50%"])}
            if draw.random() < 0.3:
                rule["unhealthyPodEvictionPolicy"] = "AlwaysAllow"
            self.budgets.append(budget(f"web-{number}", **rule))
        self.left = []

    def __repr__(self):
        return f"{self.name}: {self.replicas} of {self.workload['kind']}, room {self.room}, {self.budgets}"

    def create(self, plane):
        plane.namespace(self.name)
        self.node = plane.add_node(node(self.drained, "8", labels={"pool": self.name}))
        plane.api.create(self.workload, self.name)

    def prepare(self, plane, pods):
        """Once its Pods run on the first node."""
        if self.has_unready:
            plane.api.patch_status(pods[-1], {"conditions": [{"type": "Ready", "status": "False"}]})
        plane.add_node(node(f"{self.name}-b", f"{self.room * 1000 + 500}m", labels={"pool": self.name}))
        for each in self.budgets:
            plane.api.create(each, self.name)
        self.left = pods

    def evict(self, plane):
        self.left = [pod for pod in self.left if not plane.evict(pod)]

    def outcome(self, pods):
        """A replacement that a StatefulSet has not created counts as Pending too."""
        running = sum(pod["status"]["phase"] == "Running" for pod in pods)
        return "stalls" if self.left else "completes", self.replicas - len(self.left), self.replicas - running


def play_kubelet(plane):
    """Returns the Pods that it found, by namespace."""
    pods = {}
    for pod in plane.api.list("Pod"):
        pods.setdefault(pod["metadata"]["namespace"], []).append(pod)
        if "nodeName" in pod["spec"] and pod["status"]["phase"] != "Running":
            plane.make_ready(pod)
    return pods


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + scaled(1)))
def test_generated_drains(own_plane, seed):
    plane, draw = own_plane, random.Random(seed)
    cases = [Case(f"drain-{number}", draw) for number in range(CASES)]
    for case in cases:
        case.create(plane)

    def all_running():
        pods = play_kubelet(plane)
        return all(case.outcome(pods.get(case.name, ()))[2] == 0 for case in cases) and pods

    pods = wait_until(all_running, "the workloads")
    for case in cases:
        case.prepare(plane, pods[case.name])

    def budgets_counted():
        healthy = {case.name: case.replicas - case.has_unready for case in cases if len(case.budgets) == 1}
        statuses = {each["metadata"]["namespace"]: each["status"] for each in plane.api.list("PodDisruptionBudget")}
        return all(statuses[name]["currentHealthy"] == count for name, count in healthy.items())

    wait_until(budgets_counted, "the disruption controller")
    kinds = ("Node", "Deployment", "ReplicaSet", "StatefulSet", "PodDisruptionBudget", "Pod")
    dump = [item for kind in kinds for item in plane.api.list(kind)]
    entries = by_name(report("drain", "--state", dump, "--kube-version", plane.version)["nodes"])
    ours = {}
    for case in cases:
        entry = entries[case.drained]
        ours[case] = entry["verdict"], entry["evicted"], sum(pending["pods"] for pending in entry["pending"])
    assert {verdict for verdict, _, _ in ours.values()} == {"completes", "stalls"}

    for case in cases:
        plane.api.patch(case.node, {"spec": {"unschedulable": True}})
    await_cordons(plane)

    deadline, agreed_since = time.monotonic() + 90, time.monotonic()
    while time.monotonic() < min(deadline, agreed_since + STILL):
        for case in cases:
            case.evict(plane)
        time.sleep(0.1)
        pods = play_kubelet(plane)
        real = {case: case.outcome(pods.get(case.name, ())) for case in cases}
        if real != ours:
            agreed_since = time.monotonic()
    assert real == ours


def await_cordons(plane):
    """The scheduler hears of Nodes in order, so once it uses a newer node, it knows of every cordon."""
    plane.add_node(node("probe", labels={"pool": "probe"}))
    spec = pod_spec(nodeSelector={"pool": "probe"})
    plane.api.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "probe"}, "spec": spec})
    wait_until(lambda: plane.api.get("Pod", "probe")["spec"].get("nodeName"), "the scheduler")
