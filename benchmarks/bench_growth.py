"""Inputs that are large in an unusual way. At four times the size, linear growth is a ratio of 4."""

import json
import textwrap

import yaml

from benchmarks.timing import PODLEDGER, Figure, ratio, side_by_side

_ROUNDS = 7
"""Taking start-up off the smaller run magnifies its noise."""
_RESOURCES = {"requests": {"cpu": "10m", "memory": "10Mi"}, "limits": {"memory": "20Mi"}}


def _saved(path, items):
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return path


def _distinct_nodes(folder, count):
    """Of ten sizes with no two alike in memory, and with a gap that no formula explains, so that all are tried."""
    nodes = []
    for index in range(count):
        cores = 2 + 2 * (index % 10)
        capacity = {"cpu": str(cores), "memory": f"{cores * 4_000_000 + index}Ki", "pods": "110"}
        allocatable = capacity | {"cpu": f"{cores * 1000 - 250}m", "memory": f"{cores * 3_700_000 + index}Ki"}
        status = {"capacity": capacity, "allocatable": allocatable}
        nodes.append({"apiVersion": "v1", "kind": "Node", "metadata": {"name": f"n{index}"}, "status": status})
    return _saved(folder / f"distinct-nodes-{count}.json", nodes)


def _crowded_pod(folder, count):
    """A third each of sidecars, init containers and app containers."""
    containers = [{"name": f"c{index}", "image": "app", "resources": _RESOURCES} for index in range(count)]
    inits = [each | {"restartPolicy": "Always"} for each in containers[0::3]] + containers[1::3]
    spec = {"initContainers": inits, "containers": containers[2::3]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "crowded"}, "spec": spec}
    return _saved(folder / f"crowded-pod-{count}.json", [pod])


def _yaml_list(folder, indent):
    env = [{"name": f"SETTING_{index}", "value": "some text"} for index in range(40)]
    spec = {"nodeName": "n1", "containers": [{"name": "app", "image": "app", "resources": _RESOURCES, "env": env}]}
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "NAME"},
        "spec": spec,
        "status": {"phase": "Running"},
    }
    item = textwrap.indent(yaml.safe_dump([pod]), " " * indent)
    items = "".join(item.replace("NAME", f"p{index}") for index in range(3000))
    path = folder / f"list-indented-{indent}.yaml"
    path.write_text(f"apiVersion: v1\nkind: List\nitems:\n{items}")
    return path


def _growth(name, start, small, large):
    # Start-up is taken off, since it would hide growth that is worse than linear.
    growth = (large.seconds - start.seconds) / (small.seconds - start.seconds)
    return Figure(name, growth, 5.5, f"{large.seconds:.2f} s against {small.seconds:.2f} s")


def run(folder):
    commands = ([PODLEDGER, "allocatable", "--state", _distinct_nodes(folder, n)] for n in (10, 1000, 4000))
    yield _growth("allocatable, 4,000 distinct Nodes against 1,000", *side_by_side(*commands, rounds=_ROUNDS))

    for output in ("table", "json"):
        options = ("--node-memory", "1Ti", "-o", output)
        commands = ([PODLEDGER, "explain", _crowded_pod(folder, n), *options] for n in (3, 1500, 6000))
        yield _growth(f"explain -o {output}, 6,000 containers against 1,500", *side_by_side(*commands, rounds=_ROUNDS))

    flush, indented = side_by_side(*([PODLEDGER, "show", "--state", _yaml_list(folder, n)] for n in (0, 2)))
    yield ratio("a YAML List with indented items, against kubectl's layout", indented, flush, 1.3)
    yield Figure("the same, in memory", indented.mib / flush.mib, 1.3, f"{indented.mib:.0f} MiB")
