"""Releases of several Deployments, and DaemonSets beside a node that is down, through the real controllers.

The test plays the kubelet of each node that is up. All cases run side by side, each in a namespace of its own.
"""

import time

from tests.conformance.control_plane import wait_until
from tests.conformance.test_rollout import remove, stored_objects
from tests.rollout.changes import app, retagged
from tests.support import node, priority_class, report, resource_quota

CONTROL_PLANE = {"scheduler": True, "controllers": True}
STILL = 2
UNREACHABLE = [{"key": "node.kubernetes.io/unreachable", "effect": effect} for effect in ("NoSchedule", "NoExecute")]


def on_own_nodes(namespace, *args, spec=None, **fields):
    made = app(*args, spec={"nodeSelector": {"pool": namespace}, **(spec or {})}, **fields)
    made["metadata"]["namespace"] = namespace
    return made


def ready_pods(plane, down):
    """Plays the kubelets, and returns how many new and old Pods of each workload are Ready on a node that is up."""
    counts = {}
    for pod in plane.api.list("Pod"):
        meta, where = pod["metadata"], pod["spec"].get("nodeName")
        if where in down:
            continue
        if "deletionTimestamp" in meta:
            remove(plane, pod)
        elif where and pod["status"]["phase"] != "Running":
            plane.make_ready(pod)
        elif where:
            is_old = pod["spec"]["containers"][0]["image"].endswith(":1")
            counts.setdefault((meta["namespace"], meta["labels"]["app"]), [0, 0])[is_old] += 1
    return {name: tuple(pair) for name, pair in counts.items()}


def settle_at(plane, wanted, down=(), still=0):
    """Until the counts are the wanted ones, and have been for `still` seconds."""
    since, nudged, seen = time.monotonic(), 0, {}

    def is_there():
        nonlocal since, nudged, seen
        counts, now = ready_pods(plane, down), time.monotonic()
        seen = {name: counts.get(name) for name in wanted}
        since = since if seen == wanted else now
        if now - nudged > 0.7:
            plane.cut_back_off("ReplicaSet", {namespace for namespace, _ in wanted})
            nudged = time.monotonic()
        return seen == wanted and now - since >= still

    try:
        wait_until(is_there)
    except TimeoutError:
        assert seen == wanted


def apply(plane, *manifests):
    for manifest in manifests:
        plane.api.patch(manifest, {"spec": manifest["spec"]})


def judged(plane, manifests):
    changes = report("diff", manifests, "--state", stored_objects(plane) + plane.api.list("PriorityClass"))["changes"]
    return {(change["namespace"], change["name"]): change["rollout"] for change in changes}


def test_two_cuts_deadlock_under_quota_and_on_a_node_until_our_fix_is_made(plane):
    old, new = [], []
    for namespace, cores in (("cuts-quota", "64"), ("cuts-node", "4")):
        plane.namespace(namespace)
        plane.add_node(node(namespace, cores, labels={"pool": namespace}))
        old += (on_own_nodes(namespace, "2", 1, name=name) for name in ("api", "worker"))
        new += (retagged(on_own_nodes(namespace, "1", 1, name=name)) for name in ("api", "worker"))
    quota = resource_quota({"requests.cpu": "4"}, namespace="cuts-quota")
    plane.add_quota(quota)
    for manifest in old:
        plane.api.create(manifest)
    names = [(each["metadata"]["namespace"], each["metadata"]["name"]) for each in old]
    settle_at(plane, dict.fromkeys(names, (0, 1)))
    wait_until(lambda: plane.api.get("ResourceQuota", "budget", "cuts-quota")["status"]["used"]["requests.cpu"] == "4")

    ours = judged(plane, new)
    assert {rollout["verdict"] for rollout in ours.values()} == {"stalls"}
    apply(plane, *new)
    settle_at(plane, dict.fromkeys(names, (0, 1)), still=STILL)

    assert ours["cuts-quota", "api"]["fixes"][0] == "raise requests.cpu of ResourceQuota budget from 4 to 5"
    plane.api.patch(quota, {"spec": {"hard": {"requests.cpu": "5"}}})
    assert ours["cuts-node", "api"]["fixes"][0].startswith("set maxSurge to 0 and maxUnavailable to 1")
    plane.api.patch(new[2], {"spec": {"strategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}}})
    settle_at(plane, dict.fromkeys(names, (1, 0)))


def test_a_daemon_set_gets_as_far_as_we_say_beside_an_unreachable_node(plane):
    names = [f"down-{number}" for number in range(4)]
    for name in names:
        plane.add_node(node(name, "64", labels={"pool": "down"}))
    plane.namespace("down")
    daemon_sets = []
    for rolling in ((0, 1), (0, 2), (1, 0), (2, 0)):
        for tolerations in ([], [{"operator": "Exists"}]):
            name, spec = f"agent-{rolling[0]}-{rolling[1]}-{len(tolerations)}", {"tolerations": tolerations}
            daemon_sets.append(on_own_nodes("down", "10m", kind="DaemonSet", name=name, rolling=rolling, spec=spec))
            plane.api.create(daemon_sets[-1])
    settle_at(plane, {("down", each["metadata"]["name"]): (0, 4) for each in daemon_sets})

    # What the node lifecycle controller does once a kubelet has gone silent.
    plane.api.patch(node(names[0]), {"spec": {"taints": UNREACHABLE}})
    for pod in plane.api.list("Pod", "down"):
        if pod["spec"]["nodeName"] == names[0]:
            plane.api.patch(pod, {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}, "status")
    wait_until(lambda: all(each["status"]["numberReady"] == 3 for each in plane.api.list("DaemonSet", "down")))

    new = list(map(retagged, daemon_sets))
    ours = judged(plane, new)
    assert {rollout["verdict"] for rollout in ours.values()} == {"stalls", "slow", "completes"}
    apply(plane, *new)
    settle_at(plane, {name: (each["updated"], 3 - each["updated"]) for name, each in ours.items()}, names[:1], STILL)


def test_a_rollout_to_a_higher_priority_preempts_its_own_pods(plane):
    plane.namespace("own")
    plane.add_node(node("own", "2", labels={"pool": "own"}))
    plane.api.create(priority_class("own-high", 100))
    plane.api.create(on_own_nodes("own", "1", 2))
    settle_at(plane, {("own", "web"): (0, 2)})

    new = retagged(on_own_nodes("own", "1", 2, spec={"priorityClassName": "own-high"}))
    assert "of its own" in judged(plane, [new])["own", "web"]["reason"]
    # With maxUnavailable 0 on a full node, nothing but preemption lets it move.
    apply(plane, new)
    settle_at(plane, {("own", "web"): (2, 0)})
