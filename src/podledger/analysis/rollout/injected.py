"""Containers that a webhook added to running Pods, and will add to the next ones."""

from __future__ import annotations

from itertools import takewhile

from msgspec.structs import replace

from podledger.analysis.scenario import Scenario
from podledger.model.finding import assume
from podledger.model.pod import Container, PodTemplate
from podledger.model.workload import PodSet, Workload


def with_injected(workload: Workload, scenario: Scenario) -> Workload:
    """Its template, with the containers that its newest Pod has and the state's template has not."""
    pods = [pod for pod in scenario.ownership.pods.get(workload.key, ()) if not pod.is_finished]
    stored = scenario.state.objects.get(workload.key, workload if workload.metadata.uid else None)
    if not (pods and isinstance(stored, Workload) and len(stored.pod_sets) == len(workload.pod_sets) == 1):
        return workload
    pod_set = workload.pod_sets[0]
    spec = pod_set.template.spec
    live = max(pods, key=lambda pod: pod.metadata.creation_timestamp or "").spec
    written = {c.name for c in spec.all_containers + stored.pod_sets[0].template.spec.all_containers}
    names = [c.name for c in live.all_containers if c.name not in written]
    if not names:
        return workload

    def merged(own: tuple[Container, ...], running: tuple[Container, ...]) -> tuple[Container, ...]:
        first = tuple(takewhile(lambda c: c.name in names, running))
        return (*first, *own, *(c for c in running[len(first) :] if c.name in names))

    spec = replace(
        spec,
        containers=merged(spec.containers, live.containers),
        init_containers=merged(spec.init_containers, live.init_containers),
    )
    assumed = (*pod_set.assumptions, assume("injected-containers", names=tuple(names)))
    template = PodTemplate(pod_set.template.metadata, spec)
    made = PodSet(template, pod_set.source, pod_set.name, pod_set.replicas, pod_set.max_replicas, assumed)
    return replace(workload, pod_sets=(made,))
