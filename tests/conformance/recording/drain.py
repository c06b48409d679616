"""How far the drain of a node gets, when each new Pod is Ready as soon as it has a node."""

import time
from functools import partial

from tests.conformance.control_plane import wait_until
from tests.drain.clusters import budget
from tests.support import pod

STILL = 4
"""Seconds without an eviction that make a stall."""
_KEPT = ("name", "namespace", "labels", "annotations")


def record(plane, cases):
    """A case's `state` is a dump of one namespace and its Nodes, and `drain` names the node."""
    for case in cases:
        namespace = plane.namespace(next(filter(None, (item["metadata"].get("namespace") for item in case["state"]))))
        stored = _restore(plane, case["state"], namespace)
        _cordon(plane, case["drain"])
        pods = [item for item in stored if item["kind"] == "Pod" and item["spec"]["nodeName"] == case["drain"]]
        left = _evict(plane, pods, namespace)
        yield {"expected": {"verdict": "stalls" if left else "completes", "evicted": len(pods) - len(left)}}
        for item in reversed(stored):
            plane.api.delete(item)
        plane.api.delete_all("Pod", namespace)


def _restore(plane, state, namespace):
    """Each controller comes once the cache has what it is to adopt, or it would make that again."""
    stored = []

    def create(*kinds):
        for item in (item for item in state if item["kind"] in kinds):
            fresh = item | {"metadata": {key: item["metadata"][key] for key in _KEPT if key in item["metadata"]}}
            stored.append(plane.api.create(fresh))
            if item["kind"] == "Pod":
                plane.api.patch_status(stored[-1], item["status"])

    def has_counted(item, field, count):
        return plane.api.get(item["kind"], item["metadata"]["name"], namespace)["status"].get(field) == count

    create("Node", "Pod")
    probe = budget("probe", minAvailable=0)
    probe["spec"]["selector"] = {}
    probe = plane.api.create(probe, namespace)
    wait_until(lambda: has_counted(probe, "expectedPods", sum(item["kind"] == "Pod" for item in state)), "the Pods")
    plane.api.delete(probe)
    for kinds in (("ReplicaSet", "StatefulSet"), ("Deployment",)):
        create(*kinds)
        for owner in (item for item in stored if item["kind"] in kinds):
            wait_until(partial(has_counted, owner, "replicas", owner["spec"]["replicas"]), "the adoption")
    create("PodDisruptionBudget")
    return stored


def _cordon(plane, name):
    """The scheduler knows of it once it has seen the label that came with it."""
    node = plane.api.get("Node", name)
    mark = {"cordoned": node["metadata"]["uid"]}
    plane.api.patch(node, {"metadata": {"labels": mark}, "spec": {"unschedulable": True}})
    probe = plane.api.create(pod("probe", nodeSelector=mark, tolerations=[{"operator": "Exists"}]))
    wait_until(lambda: plane.api.get("Pod", "probe")["spec"].get("nodeName"), "the scheduler")
    plane.api.delete(probe)


def _evict(plane, pods, namespace):
    """Returns the Pods that stay."""
    since = time.monotonic()
    while pods and time.monotonic() - since < STILL:
        left = [each for each in pods if not plane.evict(each)]
        listed = plane.api.list("Pod", namespace)
        starting = [each for each in listed if "nodeName" in each["spec"] and each["status"]["phase"] != "Running"]
        plane.make_ready(*starting)
        if starting or len(left) < len(pods):
            since = time.monotonic()
        pods = left
        time.sleep(0.1)
    return pods
