"""250 Deployments of two containers, and a Prometheus database with 14 days of their usage, scraped every minute."""

import json
import time

import numpy as np

from tests.conformance.prometheus import backfill
from tests.support import container, pod_spec, workload

DEPLOYMENTS, NAMESPACES, DAYS = 250, 10, 14
CONTAINERS = ("app", "proxy")
_SCRAPE = 60
_DAYS_PER_POD = 3.5
_BLOCK = 54 * 3600
"""One of Prometheus' own block lengths, so that promtool reads each file once."""


def _names():
    return [(f"team-{index % NAMESPACES}", f"service-{index}") for index in range(DEPLOYMENTS)]


def manifests(folder):
    path = folder / "rightsize-workloads.json"
    sizes = {"cpu": "1", "memory": "1Gi"}
    spec = pod_spec(containers=[container(name, sizes, {"memory": "2Gi"}) for name in CONTAINERS])
    items = [workload(name, spec, namespace=namespace, replicas=1) for namespace, name in _names()]
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return path


def database(folder):
    """Its folder, and the time at which it ends. It takes some minutes to make, so BENCH_DIR is worth setting."""
    data, stamp = folder / "rightsize-prometheus", folder / "rightsize-prometheus.end"
    if not stamp.exists():
        end = int(time.time()) // _SCRAPE * _SCRAPE
        times = np.arange(end - DAYS * 86400 + _SCRAPE, end + 1, _SCRAPE)
        for block in np.unique(times // _BLOCK):
            backfill(data, _lines(times, times // _BLOCK == block))
        stamp.write_text(str(end))
    return data, int(stamp.read_text())


def _lines(times, in_block):
    revisions = ((times - times[0]) / 86400 / _DAYS_PER_POD).astype(int)
    for index, (namespace, name) in enumerate(_names()):
        usage = {each: _usage(times, seed=[index, position]) for position, each in enumerate(CONTAINERS)}
        for revision in np.unique(revisions[in_block]):
            alive = in_block & (revisions == revision)
            replica_set = f"{name}-7d9f8c6b{'bcdf'[revision]}"
            pod = f'namespace="{namespace}",pod="{replica_set}-x7k2p"'
            stamps = times[alive].tolist()
            for each, (cpu_seconds, memory) in usage.items():
                labels = f'{{{pod},container="{each}",job="kubelet"}}'
                yield _series(f"container_cpu_usage_seconds_total{labels}", cpu_seconds[alive].tolist(), stamps)
                yield _series(f"container_memory_working_set_bytes{labels}", memory[alive].tolist(), stamps)
            # Often enough to be always within the five minutes that a query looks back.
            ones, seldom = [1] * len(stamps[::4]), stamps[::4]
            yield _series(f'kube_pod_owner{{{pod},owner_kind="ReplicaSet",owner_name="{replica_set}"}}', ones, seldom)
            labels = f'namespace="{namespace}",replicaset="{replica_set}",owner_kind="Deployment",owner_name="{name}"'
            yield _series(f"kube_replicaset_owner{{{labels}}}", ones, seldom)


def _usage(times, seed):
    """A daily wave with noise."""
    random = np.random.default_rng(seed)
    wave = 1 + 0.5 * np.sin(2 * np.pi * times / 86400 + random.uniform(0, 6))
    cores = random.uniform(0.02, 0.6) * wave * random.lognormal(0, 0.3, len(times))
    memory = random.uniform(5e7, 8e8) * (1 + 0.1 * wave) * random.lognormal(0, 0.02, len(times))
    return (cores * _SCRAPE).cumsum().round(3), memory.astype(int) // 4096 * 4096


def _series(name, values, stamps):
    return "".join([f"{name} {value} {stamp}\n" for value, stamp in zip(values, stamps, strict=True)])
