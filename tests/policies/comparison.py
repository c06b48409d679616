"""Compares what podledger makes of workloads under policies with what an API server made of them."""

import re
from typing import NamedTuple

from podledger.model.quantity import parse
from tests.support import report


class Answer(NamedTuple):
    workload: dict
    pod: dict | None
    messages: list
    depends_on_order: bool


def ours(objects, version):
    """The answers by namespace, each of which has one workload."""
    options = objects, "--kube-version", version
    shown = report("show", *options)
    pods = {pod["metadata"]["namespace"]: pod["spec"] for pod in report("admit", *options)["items"]}
    messages = {}
    for finding in shown["findings"]:
        messages.setdefault(finding["object"]["namespace"], []).append(finding["message"])
    by_namespace = {workload["namespace"]: workload for workload in shown["workloads"]}
    unordered = {one["object"]["namespace"] for one in shown["assumptions"] if one["id"] == "policy-order"}
    return {
        name: Answer(own, pods.get(name), messages.get(name, []), name in unordered)
        for name, own in by_namespace.items()
    }


def differences(expected, answer):
    if expected.get("dependsOnOrder"):
        return (
            []
            if answer.depends_on_order and not answer.workload["exact"]
            else ["it is exact, though the order of policies decides"]
        )
    if expected["admitted"] != answer.workload["admitted"]:
        return [f"want {expected.get('message', 'admitted')}; got {answer.workload['rejection']}"]
    if not expected["admitted"]:
        # The server gives one refusal of several, and names a controller's Pod at random.
        cause = re.sub(r"^\S+ \S+ is (forbidden|invalid): ", "", expected["message"])
        said = [answer.workload["rejection"], *answer.messages]
        return [] if any(cause in text for text in said) else [f"want {cause}; got {said}"]
    stored, spec = expected["stored"], answer.pod
    containers = spec.get("initContainers", []) + spec["containers"]
    warnings = re.findall(r"Validation failed for (.*) \(policy at ", "\n".join(answer.messages))
    pairs = {
        "exact": (True, answer.workload["exact"]),
        "pods": (expected["pods"], answer.workload["steady"]["pods"]),
        "qosClass": (expected["qosClass"], answer.workload["qosClass"]),
        "containers": (
            {name: _amounts(resources) for name, resources in stored["containers"].items()},
            {container["name"]: _amounts(container["resources"]) for container in containers},
        ),
        "initOrder": (stored["initOrder"], [container["name"] for container in spec.get("initContainers", [])]),
        "tolerated": (stored["tolerated"], sorted({one.get("key", "") for one in spec["tolerations"]})),
        "warnings": (set(expected["warnings"]), set(warnings)),
    }
    for key in ("runtimeClassName", "priorityClassName", "nodeSelector", "overhead"):
        pairs[key] = stored.get(key) or None, spec.get(key)
    return [f"{name}: want {wanted}, got {got}" for name, (wanted, got) in pairs.items() if wanted != got]


def _amounts(resources):
    return {(side, name): parse(text) for side, amounts in (resources or {}).items() for name, text in amounts.items()}
