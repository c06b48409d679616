"""Made-up usage as cAdvisor and kube-state-metrics would report it, in OpenMetrics lines.

An amount is a number, or a function from an array of times to amounts. Times are seconds before `END`, so negative.
"""

from itertools import pairwise

import numpy as np

END = 1772323200
UNTIL = "2026-03-01T00:00:00Z"
HOUR, DAY = 3600, 86400
CPU, MEMORY = "container_cpu_usage_seconds_total", "container_memory_working_set_bytes"


def scrapes(start, stop=0, every=60):
    """Off the minute, as real scrapes are."""
    return np.arange(start + 7, stop, every)


def _at(amount, times):
    return np.broadcast_to(amount(times) if callable(amount) else amount, times.shape)


def gauge(name, times, amount=1, **labels):
    text = ",".join(f'{key}="{value}"' for key, value in labels.items())
    pairs = zip(_at(amount, times).tolist(), (times + END).tolist(), strict=True)
    return [f"{name}{{{text}}} {value} {time}\n" for value, time in pairs]


def cgroup(times, cpu, memory, used_before=1000, **labels):
    """`used_before` is the cpu seconds at the first scrape."""
    seconds = np.cumsum(_at(cpu, times) * np.diff(times, prepend=times[0])) + used_before * bool(
        np.any(_at(cpu, times))
    )
    return gauge(CPU, times, lambda _: seconds, **labels) + gauge(MEMORY, times, memory, **labels)


def usage(namespace, pod, container, times, cpu, memory, **labels):
    return cgroup(times, cpu, memory, namespace=namespace, pod=pod, container=container, image="app", **labels)


def owned(namespace, times, *chain):
    """`chain` is a Pod's name, and then its controllers as `Kind/name`."""
    series = {"Pod": ("pod", "pod"), "ReplicaSet": ("replicaset", "replicaset"), "Job": ("job", "job_name")}
    lines = []
    links = [f"Pod/{chain[0]}", *chain[1:]]
    for child, parent in pairwise(links):
        (kind, name), (owner_kind, owner_name) = child.split("/"), parent.split("/")
        labels = {"namespace": namespace, series[kind][1]: name, "owner_kind": owner_kind, "owner_name": owner_name}
        lines += gauge(f"kube_{series[kind][0]}_owner", times[::4], owner_is_controller="true", **labels)
    return lines


def oom_killed(namespace, pod, container, times, limit):
    labels = {"namespace": namespace, "pod": pod, "container": container}
    reason = gauge("kube_pod_container_status_last_terminated_reason", times, reason="OOMKilled", **labels)
    return reason + gauge("kube_pod_container_resource_limits", times, limit, resource="memory", **labels)


def sandboxed(namespace, pod, times, runtime_class):
    return gauge(
        "kube_pod_runtimeclass_name_info", times[::4], namespace=namespace, pod=pod, runtimeclass_name=runtime_class
    )


def kata_monitor(namespace, pod, times, percent, memory):
    labels = {"cri_namespace": namespace, "cri_name": pod}
    cpu = gauge("kata_shim_pod_overhead_cpu", times, percent, **labels)
    return cpu + gauge("kata_shim_pod_overhead_memory_in_bytes", times, memory, **labels)
