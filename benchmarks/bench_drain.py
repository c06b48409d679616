"""`drain` of every node, against `nodes` on the same input, and the loss of each zone against that of one."""

import json

from benchmarks import generate
from benchmarks.timing import PODLEDGER, Figure, ratio, side_by_side

ZONE = "topology.kubernetes.io/zone"
PODS, BUDGETS = 30_000, 500
_RULES = ({"maxUnavailable": 1}, {"maxUnavailable": "25%"}, {"minAvailable": "50%"}, {"minAvailable": 10})


def _budgets(folder):
    """For every fifth Deployment. Some have Pods that are Pending or have failed, and so allow no eviction."""
    items = []
    for number in range(BUDGETS):
        metadata = generate.pod(number * (PODS // BUDGETS), PODS)["metadata"]
        name = metadata["labels"]["app.kubernetes.io/name"]
        items.append(
            {
                "apiVersion": "policy/v1",
                "kind": "PodDisruptionBudget",
                "metadata": {"name": name, "namespace": metadata["namespace"]},
                "spec": {"selector": {"matchLabels": {"app.kubernetes.io/name": name}}} | _RULES[number % len(_RULES)],
                "status": {"expectedPods": 12},
            }
        )
    path = folder / "budgets.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return path


def run(folder):
    files = generate.pods(folder, PODS), generate.nodes(folder, PODS // generate.PODS_PER_NODE), _budgets(folder)
    state = [word for file in files for word in ("--state", file)]
    nodes, drain = side_by_side([PODLEDGER, "nodes", *state], [PODLEDGER, "drain", *state])
    yield ratio(f"every node, {PODS:,} Pods and {BUDGETS} budgets, against nodes", drain, nodes, 5)

    fit = [PODLEDGER, "fit", *state]
    one, each = side_by_side([*fit, "--drain", f"{ZONE}=zone-0"], [*fit, "--lose-each", ZONE])
    detail = f"{each.cpu_seconds:.2f} s against {one.cpu_seconds:.2f} s of CPU"
    yield Figure(
        "fit --lose-each over three zones, against one fit --drain", each.cpu_seconds / one.cpu_seconds, 2, detail
    )
