"""Where a Deployment's rollout ends, when its Pods are Ready and gone at once."""

import time
from collections import Counter

from tests.conformance.comparison import within
from tests.conformance.control_plane import wait_until

COPIES = 3
"""The quota controller sometimes lets in one Pod too many, so each case runs in several namespaces, which vote."""
STILL = 6
"""Seconds in which no Pod may come or go, while the ReplicaSet controller is made to try again."""


def record(plane, cases):
    """A case's `old` objects run, and then its Deployment gets the spec that it has in `new`."""
    classes = {item["metadata"]["name"]: item for case in cases for item in _of_kind(case["old"], "RuntimeClass")}
    for item in classes.values():
        plane.api.create(item)
    namespaces = [[plane.namespace() for _ in range(COPIES)] for _ in cases]
    runs = [(case, namespace) for case, copies in zip(cases, namespaces, strict=True) for namespace in copies]
    for case, namespace in runs:
        for quota in _of_kind(case["old"], "ResourceQuota"):
            plane.add_quota(quota, namespace)
    for case, namespace in runs:
        plane.api.create(_deployment(case["old"]), namespace)
    _settle(plane)
    old_pods = {pod["metadata"]["uid"] for pod in plane.api.list("Pod")}
    for case, namespace in runs:
        plane.api.replace(within(namespace, _deployment(case["new"])))
    _settle(plane)

    answers = []
    for case, copies in zip(cases, namespaces, strict=True):
        votes = Counter(_ending(plane, namespace, old_pods) for namespace in copies)
        [((updated, old), count)] = votes.most_common(1)
        if count <= COPIES / 2:
            raise RuntimeError(f"{case['id']} ends differently each time: {list(votes)}")
        completes = (updated, old) == (_deployment(case["new"])["spec"]["replicas"], 0)
        answers.append({"expected": {"completes": completes, "updated": updated, "old": old}})
    return answers


def _of_kind(objects, kind):
    return [item for item in objects if item["kind"] == kind]


def _deployment(objects):
    [deployment] = _of_kind(objects, "Deployment")
    return deployment


def _ending(plane, namespace, old_pods):
    pods = plane.api.list("Pod", namespace)
    old = sum(pod["metadata"]["uid"] in old_pods for pod in pods)
    return len(pods) - old, old


def _settle(plane):
    """Plays the kubelet until nothing moves. Pods are bound to no node, so the API server removes them at once."""
    seen, since, nudged = set(), time.monotonic(), time.monotonic()

    def is_still():
        nonlocal seen, since, nudged
        pods = plane.api.list("Pod")
        plane.make_ready(*(pod for pod in pods if pod["status"]["phase"] != "Running"))
        if (present := {pod["metadata"]["uid"] for pod in pods}) != seen:
            seen, since = present, time.monotonic()
        elif time.monotonic() - max(since, nudged) > 1:
            plane.cut_back_off("ReplicaSet")
            nudged = time.monotonic()
        return nudged - since > STILL

    wait_until(is_still, "the rollouts to end", timeout=900)
