"""What the tests of admission share: our answer for a running control plane, and the server's in the same form."""

import math
import os

from hypothesis import Phase, settings

import podledger
from podledger.analysis.ledger.charges import Ledger
from podledger.analysis.scenario import Scenario
from podledger.api.objects import inventory
from podledger.model.quantity import parse
from tests.conformance.control_plane import Refused

STORED_FIELDS = ("resources", "overhead", "nodeSelector", "tolerations")
STORED_FIELDS += ("priority", "priorityClassName", "preemptionPolicy")


def scaled(count):
    """$CONFORMANCE_SCALE multiplies the number of generated cases."""
    return math.ceil(count * float(os.environ.get("CONFORMANCE_SCALE", 1)))


def examples(count):
    """A failing case is not shrunk, which would take minutes."""
    return settings(max_examples=scaled(count), phases=[Phase.generate])


def target_of(plane):
    gates = dict(pair.split("=") for pair in plane.feature_gates.split(",") if pair)
    return podledger.Target(kube_version=plane.version, feature_gates={k: v == "true" for k, v in gates.items()})


def ledger(plane, subject, state):
    """`state` holds every class of the cluster, as a snapshot does."""
    known = podledger.load(state)
    inventory(known).complete |= {"RuntimeClass", "PriorityClass"}
    return podledger.charge(subject, state=known, target=target_of(plane))


def our_quota_use(plane, state, namespace):
    """By the quota's name. The quotas of `state` must have no status, which we would only repeat."""
    used = {}
    for limit in Ledger(Scenario(inventory(None), inventory(state), target_of(plane))).quotas.limits(namespace):
        used.setdefault(limit.quota.name, {}).update({limit.key: int(limit.used)} if limit.used else {})
    return used


def attempt(plane, item, namespace=None, **query):
    """The stored object and None, or None and the refusal's text."""
    try:
        return plane.api.create(item, namespace, **query), None
    except Refused as refusal:
        is_plain_error = refusal.code == 500 and refusal.message.startswith(("pod tolerations", "insufficient quota"))
        if refusal.code not in (400, 403, 422) and not is_plain_error:
            raise
        return None, refusal.message


def within(namespace, item):
    return item | {"metadata": item["metadata"] | {"namespace": namespace}}


def admitted_part(pod):
    """What admission decides of a stored Pod. Quantities stay text, so their format is compared too."""
    spec = pod["spec"]
    containers = [
        (each["name"], each["resources"], each.get("restartPolicy"), [p.get("hostPort") for p in each.get("ports", ())])
        for each in (*spec.get("initContainers", ()), *spec["containers"])
    ]
    note = pod["metadata"].get("annotations", {}).get("kubernetes.io/limit-ranger")
    fields = {field: spec.get(field) for field in STORED_FIELDS}
    return {"containers": containers, "qosClass": pod["status"]["qosClass"], "limit-ranger": note, **fields}


def in_thousandths(amounts):
    """Without zeros, which the server writes and we leave out."""
    return {name: int(parse(amount)) for name, amount in amounts.items() if parse(amount)}
