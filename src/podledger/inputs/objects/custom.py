"""Custom resources. Where no rule knows the kind, its Pod templates count by the replica counts above them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from podledger.inputs.objects.decoding import decode
from podledger.inputs.objects.pod_fields import note_fields, note_heaps
from podledger.inputs.objects.refused_fields import stray_keys
from podledger.inputs.objects.templates import drop_env
from podledger.model.coverage.pod_fields import POD_SPEC
from podledger.model.errors import InputError
from podledger.model.finding import Assumption, Finding, assume
from podledger.model.meta import Object, Record
from podledger.model.operators import OPERATED_KINDS
from podledger.model.pod import PodSpec, PodTemplate
from podledger.model.queueing import QUEUE_KINDS
from podledger.model.snapshot import EVALUATED_KEY
from podledger.model.source import FieldPath, descend
from podledger.model.workload import Count, PodSet, Workload, WorkloadSpec

if TYPE_CHECKING:
    from podledger.model.operators.description import Description

_WITHOUT_TEMPLATE = {
    "monitoring.coreos.com": ("Prometheus", "PrometheusAgent", "Alertmanager", "ThanosRuler"),
    "sparkoperator.k8s.io": ("SparkApplication", "ScheduledSparkApplication", "SparkConnect"),
    "spark.apache.org": ("SparkApplication", "SparkCluster"),
    "argoproj.io": ("Workflow", "CronWorkflow", "ArgoCD"),
    "tekton.dev": ("TaskRun", "PipelineRun"),
    "kafka.strimzi.io": ("Kafka", "KafkaNodePool", "KafkaConnect", "KafkaBridge", "KafkaMirrorMaker2"),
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
"""Operators that build the Pods themselves. A template in one of these is only a patch.

The modelled ones come here only from a snapshot that did not keep their spec.
"""
_SPEC_IS_OPTIONAL = ("RabbitmqCluster.rabbitmq.com",)
_ONLY_READ = ("Task.tekton.dev",)
"""No workload, so a snapshot has its whole record, with no mark."""
_ONLY_DESCRIBE_PODS = ("kyverno.io", "gatekeeper.sh", "kueue.x-k8s.io")
_KUBEFLOW = "kubeflow.org"
_FIXED_NAMES = {
    "headGroupSpec": "head",
    "leaderTemplate": "leader",
    "workerTemplate": "worker",
    "submitterPodTemplate": "submitter",
}
"""Other kinds embed the specs of Ray and LeaderWorkerSet."""


class _Counts(Record):
    replicas: Count | None = None
    min_replicas: Count | None = None
    max_replicas: Count | None = None
    parallelism: Count | None = None
    completions: Count | None = None
    num_of_hosts: Count | None = None


def as_evaluated(
    owner: Object, raw: dict[str, Any], descriptions: Sequence[Description], findings: list[Finding], is_snapshot: bool
) -> Object | None:
    """By the user's description, else by its operator's rules, else by the templates in it. None if it has none."""
    name = f"{owner.kind}.{owner.group}"
    if name in QUEUE_KINDS:
        from podledger.inputs.objects.queues import as_queue_object

        return as_queue_object(owner, raw, QUEUE_KINDS[name], is_snapshot)
    own = [description for description in descriptions if description.kind == name]
    if raw.get("spec") is None and (own or name in _SPEC_IS_OPTIONAL):
        raw = raw | {"spec": {}}
    is_whole = raw.get("spec") is not None and (not is_snapshot or EVALUATED_KEY in raw or name in _ONLY_READ)
    if own and is_whole:
        from podledger.inputs.objects.operators import as_described

        return as_described(owner, raw, own, findings)
    if name in OPERATED_KINDS and (is_whole or (is_snapshot and any(_pod_specs(raw.get("spec"), ())))):
        from podledger.inputs.objects.operators import as_operated

        try:
            return as_operated(owner, raw, OPERATED_KINDS[name], findings, is_snapshot)
        except InputError:
            # An older snapshot may lack a required field, and one odd object must not end a cluster's report.
            if is_whole and not owner.metadata.uid:
                raise
    return _by_templates(owner, raw, findings)


def _by_templates(found: Object, raw: dict[str, Any], findings: list[Finding]) -> Workload | None:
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
    note_heaps(template.spec, descend(raw, path))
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
    return PodSet(template, found.source.at(*place), name, replicas, most, tuple(_assumed(found, place, counted)))


def _count(found: Object, raw: dict[str, Any], place: FieldPath, depth: int) -> tuple[int, int] | None:
    """The steady and the greatest factor that the mapping at `place[:depth]` applies to the Pods below it."""
    above = descend(raw, place[:depth])
    if found.group != _KUBEFLOW:
        above = {key: value for key, value in above.items() if type(value) is int}
    counts = decode(above, _Counts, found.source, place[:depth])
    if counts.parallelism is not None or counts.completions is not None:
        pods = 1 if counts.parallelism is None else counts.parallelism
        pods = pods if counts.completions is None else min(pods, counts.completions)
        return pods, pods
    if counts.replicas is None and counts.min_replicas is None:
        return None
    steady = max(counts.replicas or 0, counts.min_replicas or 0)
    most = steady if counts.max_replicas is None else counts.max_replicas
    steady = min(steady, most)
    hosts = counts.num_of_hosts or 1
    return steady * hosts, most * hosts


def _assumed(found: Object, place: FieldPath, counted: bool) -> Iterator[Assumption]:
    if found.group != _KUBEFLOW:
        yield assume("custom-resource/counted" if counted else "custom-resource/one")
    elif found.kind == "PyTorchJob" and "Worker" in place:
        yield assume("operator-additions", what="an init container to each worker")


def _make_names_unique(pod_sets: list[PodSet]) -> None:
    names = [pod_set.name for pod_set in pod_sets]
    for index, pod_set in enumerate(pod_sets):
        if names.count(pod_set.name) > 1:
            pod_set.name = pod_set.identity = f"{pod_set.name}[{index}]"
