"""A release of every workload of a cluster, and the headroom of each, at ten times the size."""

import json

from benchmarks.timing import PODLEDGER, Figure, side_by_side

_SIZES = (120, 1200)


def _saved(path, items):
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return path


def _cpu(number, is_new):
    """The change cuts a third of the workloads, raises a third, and gives the rest a new image only."""
    return 800 + number % 200 + is_new * 100 * (number % 3 - 1)


def _pod_spec(number, is_new):
    requests = {"cpu": f"{_cpu(number, is_new)}m", "memory": f"{1000 + number}Mi"}
    return {"containers": [{"name": "app", "image": f"app:{1 + is_new}", "resources": {"requests": requests}}]}


def _deployment(number, is_new):
    labels = {"app": f"app-{number}"}
    template = {"metadata": {"labels": labels}, "spec": _pod_spec(number, is_new)}
    spec = {"replicas": 4, "selector": {"matchLabels": labels}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": labels["app"]}, "spec": spec}


def _pod(number, replica, nodes):
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"app-{number}-abc", "controller": True}
    labels = {"app": f"app-{number}", "pod-template-hash": "abc"}
    metadata = {"name": f"{owner['name']}-{replica}", "labels": labels, "ownerReferences": [owner]}
    spec = _pod_spec(number, False) | {"nodeName": f"n{(4 * number + replica) % nodes}"}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec, "status": {"phase": "Running"}}


def _inputs(folder, nodes):
    """Three Deployments of four Pods for each node. The quota has two cores to spare."""
    apps = range(3 * nodes)
    status = {"allocatable": {"cpu": "14", "memory": "128Gi", "pods": "110"}}
    machines = [
        {"apiVersion": "v1", "kind": "Node", "metadata": {"name": f"n{n}"}, "status": status} for n in range(nodes)
    ]
    running = [*(_deployment(n, False) for n in apps), *(_pod(n, replica, nodes) for n in apps for replica in range(4))]
    hard = {"requests.cpu": f"{sum(4 * _cpu(n, False) for n in apps) + 2000}m"}
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "budget"}, "spec": {"hard": hard}}
    return (
        _saved(folder / f"release-{nodes}.json", [_deployment(n, True) for n in apps]),
        _saved(folder / f"release-quota-{nodes}.json", [quota, *running]),
        _saved(folder / f"release-nodes-{nodes}.json", [*machines, *running]),
    )


def run(folder):
    inputs = [_inputs(folder, nodes) for nodes in _SIZES]
    cases = {
        "fit --headroom, 1,200 nodes against 120": [["fit", "--headroom", "--state", on] for _, _, on in inputs],
        "diff under a quota, 3,600 rollouts against 360": [["diff", new, "--state", under] for new, under, _ in inputs],
        "diff on nodes, 3,600 rollouts against 360": [["diff", new, "--state", on] for new, _, on in inputs],
    }
    for name, commands in cases.items():
        small, large = side_by_side(*([PODLEDGER, *command, "-o", "json"] for command in commands), rounds=1)
        detail = f"{large.cpu_seconds:.2f} s against {small.cpu_seconds:.2f} s of CPU"
        yield Figure(name, large.cpu_seconds / small.cpu_seconds, 12, detail)
