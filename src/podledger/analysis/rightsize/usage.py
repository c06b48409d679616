"""Finds what is known of each template's usage: its history, a VerticalPodAutoscaler's advice, or one sample."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from podledger.analysis.admission.injectors import vpa
from podledger.analysis.ledger.entries import Entries
from podledger.analysis.ledger.entry import Entry
from podledger.analysis.scenario import Scenario
from podledger.model.history import ContainerHistory, History, Scope, Series
from podledger.model.meta import Object, Ref
from podledger.model.quantity import add
from podledger.model.usage import Usage


def scope_of(entries: Entries, reported: Sequence[Entry]) -> Scope:
    """Only the namespaces that are reported are asked about, but every workload may claim a Pod by its name."""
    scope = Scope(namespaces={entry.owner.namespace for entry in reported}, nodes=len(entries.scenario.nodes))
    for owner in entries.owners:
        if owner.namespace not in scope.namespaces:
            continue
        for entry in entries.of(owner):
            scope.workloads |= {entry.ref, entry.controller.ref}
            for pod in entry.pods:
                scope.owners[pod.namespace, pod.name] = entry.controller.ref
            if entry.spec.runtime_class_name:
                scope.runtime_classes[entry.controller.ref] = entry.spec.runtime_class_name
    return scope


class HistoryOf:
    """One template's part of a history."""

    def __init__(self, entry: Entry, entries: Entries, history: History | None) -> None:
        self.containers: dict[str, ContainerHistory] = {}
        self.shared: set[str] = set()
        """Containers that cannot be told from those of the same name in another template of the workload."""
        if history is None:
            return
        own = _controllers(entry, entries)
        for sibling in entries.of(entry.owner):
            if sibling.key == entry.key:
                continue
            names = {container.name for container in sibling.spec.all_containers}
            for ref in own & _controllers(sibling, entries):
                self.shared |= names & history.workloads.get(ref, {}).keys()
        for ref in sorted(own & history.workloads.keys()):
            for name, container in history.workloads[ref].items():
                earlier = self.containers.get(name)
                self.containers[name] = _merged(earlier, container, history) if earlier else container


def _controllers(entry: Entry, entries: Entries) -> set[Ref]:
    """The history may name any of those between a Pod and its outermost workload."""
    refs = {entry.ref, entry.controller.ref}
    for pod in entry.pods:
        child: Object | None = pod
        while child and (owner := child.metadata.controller):
            ref = Ref(owner.kind, pod.namespace, owner.name)
            if ref in refs:
                break
            refs.add(ref)
            child = entries.scenario.ownership.parent_of(child)
    return refs


def _merged(one: ContainerHistory, other: ContainerHistory, history: History) -> ContainerHistory:
    series: dict[str, Series] = {}
    for resource, part in (*one.series.items(), *other.series.items()):
        series.setdefault(resource, Series(history.window)).merge(part)
    killed_at = max(one.killed_at or 0, other.killed_at or 0) or None
    pods, killed_pods = one.pods + other.pods, one.killed_pods + other.killed_pods
    return replace(one, series=series, pods=pods, killed_pods=killed_pods, killed_at=killed_at)


class VerticalAdvice(NamedTuple):
    autoscaler: str
    target: int
    upper_bound: int
    is_applied: bool


def vertical_advice(entry: Entry, scenario: Scenario) -> dict[tuple[str, str], VerticalAdvice]:
    """By container and resource. An autoscaler that applies its recommendation outranks one that is off."""
    advice: dict[tuple[str, str], VerticalAdvice] = {}
    owner = entry.owner
    for autoscaler in scenario.vertical_autoscalers.get((owner.namespace, owner.kind, owner.name), ()):
        for name, recommended in vpa.recommendations(scenario, autoscaler).items():
            for resource, target in recommended.target.items():
                is_applied = vpa.controls(autoscaler, name, resource)
                if target > 0 and (is_applied or (name, resource) not in advice):
                    upper_bound = recommended.upper_bound.get(resource, target)
                    advice[name, resource] = VerticalAdvice(autoscaler.name, target, upper_bound, is_applied)
    return advice


def sampled_use(entry: Entry, usage: Usage) -> dict[str, int]:
    """What its Pods use on average in the one sample. Empty if none was measured."""
    total: dict[str, int] = {}
    measured: dict[str, int] = {}
    for pod in entry.pods:
        if (sample := usage.pods.get((pod.namespace, pod.name))) and not pod.is_finished:
            amounts = {
                name: milli for name, milli in (("cpu", sample.cpu), ("memory", sample.memory)) if milli is not None
            }
            add(total, amounts)
            add(measured, dict.fromkeys(amounts, 1))
    return {name: milli // measured[name] for name, milli in total.items()}
