"""How many replicas the scheduler places when it gets them one at a time, and what it says of the next."""

import itertools
import time
from collections import Counter

from tests.conformance.control_plane import wait_until
from tests.support import kube_object, pod

_probes = itertools.count()


def record(plane, cases):
    """A case's `workload` is placed on its `state`. Its `id` is the namespace of both."""
    return [{"expected": _placement(plane, case)} for case in cases]


def _placement(plane, case):
    plane.namespace(case["id"])
    stored = [_create(plane, item) for item in case["state"]]
    for item, made in zip(case["state"], stored, strict=True):
        if item["kind"] in ("PersistentVolume", "PersistentVolumeClaim"):
            _await_phase(plane, made, item["status"]["phase"])
    _await_message(plane, f"0/{sum(item['kind'] == 'Node' for item in stored)} nodes")

    per_node, message = Counter(), None
    while message is None and per_node.total() < case["workload"]["spec"]["replicas"]:
        node, message = _schedule(plane, _next_replica(plane, case["workload"], per_node.total()))
        per_node.update([node] if node else [])

    plane.api.delete_all("Pod", case["id"])
    for item in stored:
        plane.api.delete(item)
    _await_message(plane, "no nodes available")
    # The scheduler breaks ties by chance. That shows while there is room, and in a case that keeps only the count.
    if message is None or case.get("expected", {}).keys() == {"placed"}:
        return {"placed": per_node.total()}
    return {"placed": per_node.total(), "perNode": dict(per_node), "message": message}


def _create(plane, item):
    """Without what the server and the volume binder wrote into it, which they write again."""
    metadata = {key: value for key, value in item["metadata"].items() if key in ("name", "namespace", "labels")}
    fresh = item | {"metadata": metadata}
    if item["kind"] == "PersistentVolume":
        fresh["spec"] = {key: value for key, value in item["spec"].items() if key != "claimRef"}
    stored = plane.api.create(fresh)
    return plane.api.patch_status(stored, item["status"]) if item["kind"] == "Pod" else stored


def _await_phase(plane, item, phase):
    name, namespace = item["metadata"]["name"], item["metadata"].get("namespace")
    wait_until(lambda: plane.api.get(item["kind"], name, namespace)["status"]["phase"] == phase, "the volume binder")


def _next_replica(plane, workload, number):
    """Its Pod. The claims of a StatefulSet's replica are stored."""
    template, namespace = workload["spec"]["template"], workload["metadata"]["namespace"]
    name, volumes = f"subject-{number}", list(template["spec"].get("volumes", ()))
    for claim in workload["spec"].get("volumeClaimTemplates", ()):
        claim_name = f"{claim['metadata']['name']}-{name}"
        if not plane.api.get("PersistentVolumeClaim", claim_name, namespace):
            plane.api.create(kube_object("v1", "PersistentVolumeClaim", claim_name, namespace, spec=claim["spec"]))
        volumes.append({"name": claim["metadata"]["name"], "persistentVolumeClaim": {"claimName": claim_name}})
    metadata = template["metadata"] | {"name": name, "namespace": namespace}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"] | {"volumes": volumes}}


def _schedule(plane, replica):
    """The scheduler's cache of volumes may lag behind that of Pods, so a refusal counts once it is repeated."""
    earlier = None
    while True:
        stored = plane.api.create(replica)
        node, message = plane.await_scheduling(stored)
        if node or message == earlier:
            return node, message
        earlier = message
        plane.api.delete(stored)
        time.sleep(0.2)


def _await_message(plane, start):
    """Until the scheduler's words about a Pod that fits nowhere show that it has seen every Node come or go."""

    def has_seen():
        probe = plane.api.create(pod(f"probe-{next(_probes)}", nodeSelector={"no-such": "label"}))
        _, message = plane.await_scheduling(probe)
        plane.api.delete(probe)
        return message.startswith(start)

    wait_until(has_seen, f"the scheduler to say '{start}'")
