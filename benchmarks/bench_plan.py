"""`plan`: how near its own bound it ends, and what it saves against first-fit-decreasing on the best single type."""

import json
import random
import signal
import subprocess
import time

import numpy as np

from benchmarks.timing import PODLEDGER, Figure, once

# Pods, shapes, machine types, seconds, and the most that the gap may be in percent.
CASES = ((2_000, 60, 12, 20, 2), (2_000, 60, 1_000, 10, 2), (50_000, 500, 100, 120, 5))
AGENT = (200, 300)
"""The millicores and Mi of a DaemonSet."""
EVICTION_MI, MAX_PODS = 100, 110


def shapes(pods, count, dice):
    """Millicores, Mi, replicas, and whether each needs a node of its own. A few shapes have most of the Pods."""
    weights = [dice.paretovariate(1.5) for _ in range(count)]
    replicas = [1] * count
    for index in dice.choices(range(count), weights, k=pods - count):
        replicas[index] += 1
    sizes = set()
    while len(sizes) < count:
        cpu = min(7000, max(10, int(dice.lognormvariate(6.2, 1.0)) // 10 * 10))
        sizes.add((cpu, min(28_000, max(32, int(cpu * dice.lognormvariate(1.1, 0.8))))))
    sizes = dice.sample(sorted(sizes), count)
    return [(*size, n, n <= pods / count and dice.random() < 0.1) for size, n in zip(sizes, replicas, strict=True)]


def machines(count, dice):
    """Cores, Mi and a made-up price, which is near but not on a line."""
    sizes = [(cores, each) for cores in (4, 8, 16, 32, 2, 48, 64) for each in (2, 4, 8)]
    found = []
    for index in range(count):
        cores, each = sizes[index % len(sizes)]
        each *= dice.uniform(0.85, 1.15) if index >= len(sizes) else 1
        price = cores * (0.034 + 0.0045 * each) * dice.uniform(0.95, 1.05)
        found.append((cores, int(cores * each * 1024), round(price, 4)))
    return found


def workload(kind, name, cpu, memory, apart=False, **fields):
    selector = {"matchLabels": {"app": name}}
    resources = {"requests": {"cpu": f"{cpu}m", "memory": f"{memory}Mi"}}
    spec = {"containers": [{"name": "app", "image": "example.invalid/app:1", "resources": resources}]}
    if apart:
        term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": selector}
        spec["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    own = {"selector": selector, "template": {"metadata": {"labels": {"app": name}}, "spec": spec}, **fields}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": own}


def first_fit_decreasing(wanted, cores, memory):
    """The nodes that it takes, or None if a Pod fits none."""
    room = np.array([cores * 1000 - AGENT[0], memory - EVICTION_MI - AGENT[1], MAX_PODS - 1])
    left = np.zeros((0, 3), np.int64)
    for cpu, mi, count, apart in sorted(wanted, key=lambda shape: -max(shape[0] / room[0], shape[1] / room[1])):
        size = np.array([cpu, mi, 1])
        most = min(int((room // size).min()), 1 if apart else count)
        if most < 1:
            return None
        left = np.vstack((left, np.tile(room, (-(-count // most), 1))))
        fits = np.minimum((left // size).min(axis=1), most)
        left -= np.diff(np.minimum(np.cumsum(fits), count), prepend=0)[:, None] * size
        left = left[left[:, 2] < room[2]]
    return len(left)


def verify(plan, wanted, offered):
    placed = [0] * len(wanted)
    for node in plan["nodes"]:
        cores, memory, _ = offered[int(node["machine"][1:])]
        pods = [(int(pod["name"][1:]), pod["count"]) for pod in node["pods"]]
        assert sum(wanted[index][0] * count for index, count in pods) <= cores * 1000 - AGENT[0]
        assert sum(wanted[index][1] * count for index, count in pods) <= memory - EVICTION_MI - AGENT[1]
        assert sum(count for _, count in pods) < MAX_PODS
        for index, count in pods:
            assert count == 1 or not wanted[index][3]
            placed[index] += count
    assert placed == [shape[2] for shape in wanted]


def write_inputs(folder, pods, wanted, offered):
    """The paths of the manifests, of the machines, and for the result."""
    items = [workload("Deployment", f"w{i}", c, m, apart, replicas=n) for i, (c, m, n, apart) in enumerate(wanted)]
    manifests, table, result = (
        folder / f"plan-{pods}-{len(offered)}{ending}" for ending in (".json", ".csv", "-result.json")
    )
    items.append(workload("DaemonSet", "agent", *AGENT))
    manifests.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    rows = (f"m{index},{cores},{memory}Mi,{price}\n" for index, (cores, memory, price) in enumerate(offered))
    table.write_text("name,cpu,memory,price\n" + "".join(rows))
    return manifests, table, result


def measure(folder, pods, count, types, seconds, most):
    dice = random.Random(pods)
    wanted, offered = shapes(pods, count, dice), machines(types, dice)
    manifests, table, result = write_inputs(folder, pods, wanted, offered)
    command = [PODLEDGER, "plan", manifests, "--machines", table, "--time-limit", seconds, "-o", "json"]
    cost = once(["sh", "-c", 'exec "$@" > "$0"', result, *command])
    plan = json.loads(result.read_text())
    verify(plan, wanted, offered)
    simple = min(
        nodes * price for cores, memory, price in offered if (nodes := first_fit_decreasing(wanted, cores, memory))
    )
    name = f"{pods:,} Pods, {count} shapes, {types:,} types"
    detail = f"{plan['cost']:.2f} against a bound of {plan['lowerBound']:.2f}, {len(plan['nodes'])} nodes"
    yield Figure(f"{name}: gap, %", 100 * (plan["cost"] / plan["lowerBound"] - 1), most, detail)
    yield Figure(f"{name}: saving, %", 100 * (1 - plan["cost"] / simple), None, f"first-fit-decreasing: {simple:.2f}")
    yield Figure(f"{name}: time / limit", cost.seconds / seconds, 1.1, f"{cost.cpu_seconds:.1f} s of CPU")
    yield Figure(f"{name}: peak MiB", cost.mib, 1024)


def punctuality(folder, pods=4000, workloads=1000, seconds=2):
    """Every workload has anti-affinity. Reading is the time that `show` takes on the same file."""
    dice = random.Random(pods)
    wanted = [(cpu, memory, replicas, True) for cpu, memory, replicas, _ in shapes(pods, workloads, dice)]
    offered = machines(12, dice)
    manifests, table, result = write_inputs(folder, pods, wanted, offered)
    command = [PODLEDGER, "plan", manifests, "--machines", table, "-o", "json", "--time-limit"]
    name = f"{workloads:,} workloads with anti-affinity"

    reading = once([PODLEDGER, "show", manifests, "-o", "json"]).seconds
    whole = once(["sh", "-c", 'exec "$@" > "$0"', result, *command, seconds]).seconds
    verify(json.loads(result.read_text()), wanted, offered)
    detail = f"{whole:.2f} s, with a limit of {seconds} s and {reading:.2f} s to read"
    yield Figure(f"{name}: time / (limit + reading)", whole / (seconds + reading), 1.1, detail)

    waits = []
    for after in (1, 2.5, 5):
        with result.open("w") as out, subprocess.Popen([*command, "60"], stdout=out) as planner:
            time.sleep(reading + after)
            planner.send_signal(signal.SIGINT)
            pressed = time.perf_counter()
        waits.append(time.perf_counter() - pressed)
        verify(json.loads(result.read_text()), wanted, offered)
    yield Figure(f"{name}: Ctrl-C to exit, s", max(waits), 1, "the slowest of three presses, each with a whole plan")


def run(folder):
    yield from punctuality(folder)
    for case in CASES:
        yield from measure(folder, *case)
