"""Pod templates inside custom resources, and the replica counts that stand above them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from podledger.inputs.decoding import decode
from podledger.inputs.pod_fields import note_fields
from podledger.inputs.templates import drop_env, stray_keys
from podledger.model.coverage.pod_fields import POD_SPEC
from podledger.model.finding import Assumption, Finding, assume
from podledger.model.meta import Object, Record
from podledger.model.pod import PodSpec, PodTemplate
from podledger.model.source import FieldPath, descend
from podledger.model.workload import Count, PodSet, Workload, WorkloadSpec

_WITHOUT_TEMPLATE = {
    "monitoring.coreos.com": ("Prometheus", "PrometheusAgent", "Alertmanager", "ThanosRuler"),
    "sparkoperator.k8s.io": ("SparkApplication", "ScheduledSparkApplication", "SparkConnect"),
    "spark.apache.org": ("SparkApplication", "SparkCluster"),
    "argoproj.io": ("Workflow", "CronWorkflow", "ArgoCD"),
    "tekton.dev": ("TaskRun", "PipelineRun"),
    "kafka.strimzi.io": ("Kafka", "KafkaNodePool", "KafkaConnect"),
    "postgresql.cnpg.io": ("Cluster", "Pooler"),
    "acid.zalan.do": ("postgresql",),
    "elasticsearch.k8s.elastic.co": ("Elasticsearch",),
    "kibana.k8s.elastic.co": ("Kibana",),
    "rabbitmq.com": ("RabbitmqCluster",),
    "flink.apache.org": ("FlinkDeployment",),
    "kubevirt.io": ("VirtualMachine", "VirtualMachineInstance"),
    "serving.kserve.io": ("InferenceService",),
    "trainer.kubeflow.org": ("TrainJob",),
    "opentelemetry.io": ("OpenTelemetryCollector",),
    "helm.toolkit.fluxcd.io": ("HelmRelease",),
}
"""Operators that build the Pods themselves. A template in one of these is only a patch."""
_ONLY_DESCRIBE_PODS = ("kyverno.io", "gatekeeper.sh", "kueue.x-k8s.io")
_WELL_KNOWN = ("jobset.x-k8s.io", "leaderworkerset.x-k8s.io", "ray.io", "kubeflow.org")
_FIXED_NAMES = {
    "headGroupSpec": "head",
    "leaderTemplate": "leader",
    "workerTemplate": "worker",
    "submitterPodTemplate": "submitter",
}


class _Counts(Record):
    replicas: Count | None = None
    min_replicas: Count | None = None
    max_replicas: Count | None = None
    parallelism: Count | None = None
    completions: Count | None = None
    num_of_hosts: Count | None = None
    size: Count | None = None


def as_workload(found: Object, raw: dict[str, Any], findings: list[Finding]) -> Workload | None:
    """The object as a workload, if it makes Pods."""
    pod_sets: list[PodSet] = []
    if found.kind not in _WITHOUT_TEMPLATE.get(found.group, ()):
        paths = [] if found.group.endswith(_ONLY_DESCRIBE_PODS) else list(_pod_specs(raw.get("spec"), ("spec",)))
        if not paths:
            return None
        if found.kind.endswith(("Template", "Runtime", "Class", "Policy", "Preset")):
            message = f"it holds a Pod template, but a {found.kind} is taken to make no Pods itself"
            findings.append(Finding("skipped-document", "note", message, found.ref, found.source))
            return None
        for path in paths:
            pod_sets.append(_pod_set(found, raw, path, several=len(paths) > 1))
            findings += stray_keys(found, raw, path)
        _make_names_unique(pod_sets)
    suspended = any(descend(raw, ("spec", *path, "suspend")) is True for path in ((), ("runPolicy",)))
    return Workload(
        spec=WorkloadSpec(suspend=suspended),
        api_version=found.api_version,
        kind=found.kind,
        metadata=found.metadata,
        source=found.source,
        pod_sets=tuple(pod_sets),
    )


def _pod_specs(value: Any, path: FieldPath) -> Iterator[FieldPath]:
    if isinstance(value, dict):
        containers = value.get("containers")
        if isinstance(containers, list) and any(
            isinstance(c, dict) and ("image" in c or "resources" in c) for c in containers
        ):
            yield path
            return
    if isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _pod_specs(child, (*path, step))


def _pod_set(found: Object, raw: dict[str, Any], path: FieldPath, several: bool) -> PodSet:
    if path[-1] == "spec" and len(path) > 1:
        place = path[:-1]
        template = decode(descend(raw, place), PodTemplate, found.source, place)
        note_fields(template.spec, descend(raw, path))
    else:
        place = path
        template = PodTemplate(spec=decode(descend(raw, path), PodSpec, found.source, path))
        # Here the operator's own fields stand among the Pod's.
        note_fields(template.spec, {key: value for key, value in descend(raw, path).items() if key in POD_SPEC})
    drop_env(template.spec)
    for index, container in enumerate(template.spec.containers):
        container.name = container.name or f"container-{index}"  # operators name these themselves

    replicas, most, counted, names = 1, 1, False, []
    for depth in range(1, len(place) + 1):
        step, above = place[depth - 1], descend(raw, place[:depth])
        if step in _FIXED_NAMES or (depth > 1 and str(place[depth - 2]).endswith("ReplicaSpecs")):
            names.append(_FIXED_NAMES.get(str(step), str(step)))
        if not isinstance(above, dict):
            continue
        if isinstance(step, int) and isinstance(label := above.get("groupName") or above.get("name"), str):
            names.append(label)
        if (counts := _count(found, raw, place, depth)) is not None:
            replicas, most, counted = replicas * counts[0], most * counts[1], True
    name = "/".join(names) or ".".join(str(step) for step in place[1:]) if several else None
    return PodSet(template, found.source.at(*place), name, replicas, most, tuple(_assumed(found, raw, place, counted)))


def _count(found: Object, raw: dict[str, Any], place: FieldPath, depth: int) -> tuple[int, int] | None:
    """The steady and the greatest factor that the mapping at `place[:depth]` applies to the Pods below it."""
    above = descend(raw, place[:depth])
    if found.group not in _WELL_KNOWN:
        above = {key: value for key, value in above.items() if type(value) is int and key != "size"}
    counts = decode(above, _Counts, found.source, place[:depth])
    if place[depth - 1] == "leaderWorkerTemplate":
        size = counts.size or 1
        pods = 1 if "leaderTemplate" in place else size - ("leaderTemplate" in above)
        return pods, pods
    if counts.parallelism is not None or counts.completions is not None:
        pods = 1 if counts.parallelism is None else counts.parallelism
        pods = pods if counts.completions is None else min(pods, counts.completions)
        return pods, pods
    if counts.replicas is None and counts.min_replicas is None:
        return None
    steady = max(counts.replicas or 0, counts.min_replicas or 0)
    most = steady if counts.max_replicas is None else counts.max_replicas
    steady = min(steady, most)
    if found.group == "ray.io" and not _ray_autoscales(raw, place):
        most = steady
    hosts = counts.num_of_hosts or 1
    return steady * hosts, most * hosts


def _ray_autoscales(raw: dict[str, Any], place: FieldPath) -> bool:
    return any(descend(raw, (*place[:depth], "enableInTreeAutoscaling")) is True for depth in range(len(place)))


def _assumed(found: Object, raw: dict[str, Any], place: FieldPath, counted: bool) -> Iterator[Assumption]:
    def added(what: str) -> Assumption:
        return assume("operator-additions", what=what)

    if found.group not in _WELL_KNOWN:
        yield assume("custom-resource/counted" if counted else "custom-resource/one")
    elif "headGroupSpec" in place:
        if _ray_autoscales(raw, place):
            yield added("an autoscaler container to the head Pod")
        spec = raw["spec"]
        if (
            found.kind == "RayJob"
            and "submitterPodTemplate" not in spec
            and spec.get("submissionMode") in (None, "K8sJobMode")
        ):
            yield added("a Pod that submits the job")
    elif "workerGroupSpecs" in place or (found.kind == "PyTorchJob" and "Worker" in place):
        yield added("an init container to each worker")


def _make_names_unique(pod_sets: list[PodSet]) -> None:
    names = [pod_set.name for pod_set in pod_sets]
    for index, pod_set in enumerate(pod_sets):
        if names.count(pod_set.name) > 1:
            pod_set.name = f"{pod_set.name}[{index}]"
