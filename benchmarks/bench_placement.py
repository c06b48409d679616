"""Placing many distinct workloads: against reading them, and as they and the nodes grow together."""

import json

from benchmarks import generate
from benchmarks.manifests import manifests
from benchmarks.timing import PODLEDGER, Figure, ratio, side_by_side
from tests.support import node, pod, pod_spec, workload

_HOST, _ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"


def _saved(path, items):
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return path


def _nodes(count):
    """No two are alike, and half of them are in the pool that is lost."""
    return [
        node(f"n{n}", f"{8000 + n}m", f"{32768 + 3 * n}Mi", labels={_ZONE: f"z{n % 3}", "pool": "ab"[n % 2]})
        for n in range(count)
    ]


def _spec(number, milli):
    """Every third has anti-affinity or a spread constraint."""
    selector = {"matchLabels": {"app": f"w{number}"}}
    apart = {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": _HOST, "labelSelector": selector}]}
    spread = {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector, "topologyKey": _ZONE}
    rules = {0: {"affinity": {"podAntiAffinity": apart}}, 3: {"topologySpreadConstraints": [spread]}}
    return pod_spec({"cpu": f"{milli + number}m", "memory": f"{128 + number}Mi"}, **rules.get(number % 6, {}))


def _live(number, milli, **fields):
    made = pod(f"w{number}-x", labels={"app": f"w{number}"}, phase="Running" if fields else "Pending")
    made["metadata"]["ownerReferences"] = [
        {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"w{number}", "controller": True}
    ]
    return made | {"spec": _spec(number, milli) | fields}


def _commands(folder, count):
    nodes = _saved(folder / f"distinct-nodes-{count}.json", _nodes(count))
    workloads = [workload(f"w{n}", _spec(n, 100), replicas=2) for n in range(count)]
    subject = _saved(folder / f"distinct-workloads-{count}.json", workloads)
    pending = _saved(folder / f"distinct-pending-{count}.json", [_live(n, 20_000) for n in range(count)])
    bound = [_live(n, 100, nodeName=f"n{n // 2 * 2}") for n in range(count)]
    running = _saved(folder / f"distinct-running-{count}.json", bound)
    return {
        "workloads, check": [PODLEDGER, "check", subject, "--state", nodes],
        "workloads, fit": [PODLEDGER, "fit", subject, "--state", nodes],
        "Pending Pods": [PODLEDGER, "fit", "--state", nodes, "--state", pending],
        "drained Pods": [PODLEDGER, "fit", "--state", nodes, "--state", running, "--drain", "pool=a"],
    }


def run(folder):
    subject = manifests(folder, 1900)
    state = ["--state", generate.pods(folder, 30_000), "--state", generate.nodes(folder, 1000)]
    both, alone, nodes = side_by_side(
        [PODLEDGER, "check", subject, *state], [PODLEDGER, "check", subject], [PODLEDGER, "nodes", *state]
    )
    apart = alone._replace(seconds=alone.seconds + nodes.seconds)
    yield ratio("check of 1,900 apps on 30,000 Pods, against check plus nodes", both, apart, 2.5)
    yield Figure("the same, MiB", both.mib, 400)

    small, large = _commands(folder, 500), _commands(folder, 2000)
    for name in small:
        yield ratio(f"2,000 distinct {name}, on as many nodes, against 500", *side_by_side(large[name], small[name]), 6)
