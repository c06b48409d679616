"""What the API server stores or refuses, and what the scheduler and the quota controller then count."""

import itertools

from tests.conformance.comparison import attempt
from tests.conformance.control_plane import wait_until
from tests.support import pod, resource_quota

QUOTA_KEYS = ("pods", "requests.example.com/gpu", "requests.hugepages-2Mi")
QUOTA_KEYS += tuple(
    f"{side}.{name}" for side in ("requests", "limits") for name in ("cpu", "memory", "ephemeral-storage")
)


def record(plane, cases):
    """A case's `objects` are its policies and, last, its Pod. Its `id` is their namespace."""
    marks = plane.namespace()
    mark = plane.add_quota(resource_quota({"pods": "1"}), marks)
    for case in cases:
        plane.namespace(case["id"])
        for policy in case["objects"][:-1]:
            (plane.add_quota if policy["kind"] == "ResourceQuota" else plane.api.create)(policy)
    # Caches see changes in order, so whoever has seen this last one has seen all.
    plane.api.patch(mark, {"spec": {"hard": {"pods": "0"}}})
    wait_until(lambda: attempt(plane, pod(), marks, dryRun="All")[1], "admission to see the quotas")

    attempts = [attempt(plane, case["objects"][-1]) for case in cases]
    plane.api.create(pod("mark", {"cpu": "1"}))
    figures = wait_until(lambda: ("default", "mark") in (seen := plane.scheduler_figures()) and seen, "the scheduler")
    return [
        {"expected": _admitted(plane, stored, figures) if stored else {"admitted": False, "message": refusal}}
        for stored, refusal in attempts
    ]


def _admitted(plane, stored, figures):
    spec, metadata = stored["spec"], stored["metadata"]
    fields = {field: spec[field] for field in ("resources", "overhead", "nodeSelector") if field in spec}
    containers = {each["name"]: each["resources"] for each in (*spec.get("initContainers", ()), *spec["containers"])}
    sides = figures.get((metadata["namespace"], metadata["name"]), {"requests": {}, "limits": {}})
    return {
        "admitted": True,
        "qosClass": stored["status"]["qosClass"],
        "stored": fields | {"containers": containers},
        "quotaUsed": _quota_used(plane, metadata["namespace"]),
        # Amounts are whole thousandths. What lies beyond is the error of the scheduler's floats.
        "scheduler": {side: {name: round(amount, 3) for name, amount in sides[side].items()} for side in sides},
    }


def _quota_used(plane, namespace):
    """From a quota made after the Pod, so that the count is the controller's own and refuses nothing."""
    numbers = itertools.count()

    def counted():
        quota = resource_quota(dict.fromkeys(QUOTA_KEYS, "1P"), f"count-{next(numbers)}")
        used = plane.add_quota(quota, namespace)["status"]["used"]
        return used["pods"] == "1" and used

    used = wait_until(counted, "the quota controller to see the Pod")
    return {key: amount for key, amount in used.items() if amount != "0"}


def record_pod_security(plane, cases):
    """A case's `pod` gets a dry run in a Namespace with its `labels`."""
    namespaces = [plane.namespace(labels=case["labels"]) for case in cases]
    return [
        {"refusal": attempt(plane, case["pod"], namespace, dryRun="All")[1]}
        for case, namespace in zip(cases, namespaces, strict=True)
    ]
