"""What placing a Pod leaves out."""

from __future__ import annotations

from collections.abc import Iterator

from podledger.analysis.cluster.volume_assumptions import of_volumes
from podledger.analysis.coverage import of_placement
from podledger.analysis.ledger.entry import Entry
from podledger.analysis.scenario import Scenario
from podledger.kube.validation import is_extended
from podledger.kube.volumes.storage import has_claims
from podledger.model.finding import Assumption, assume
from podledger.model.pod import PodSpec
from podledger.model.policy import Namespace


def of_pod_placement(entry: Entry, scenario: Scenario, with_volumes: bool = True) -> Iterator[Assumption]:
    """For every command that puts this template's Pods on nodes."""
    spec, controller, ref = entry.spec, entry.controller, entry.ref
    if with_volumes:
        yield from of_volumes(entry, scenario)
    elif has_claims(spec, controller):
        yield assume("not-evaluated/volumes", ref)
    if spec.resource_claims:
        yield from of_devices(entry, scenario)
    if scenario.features.dra_extended_resources and any(map(is_extended, entry.charge.requests)):
        yield assume("not-evaluated/extended-resources", ref)
    if spec.scheduler_name not in ("", "default-scheduler"):
        yield assume("not-evaluated/scheduler", ref, name=spec.scheduler_name)
    if _selects_namespaces_by_label(spec) and not scenario.of(Namespace):
        yield assume("not-evaluated/namespace-selector", ref)
    yield from of_placement(spec, ref)


def of_devices(entry: Entry, scenario: Scenario) -> Iterator[Assumption]:
    namespace, catalogue = entry.owner.namespace, scenario.devices
    pods = [pod for pod in entry.pods if not pod.is_finished] if entry.is_live else []
    assumed: dict[Assumption, None] = {} if pods else dict.fromkeys(catalogue.assumptions(namespace, entry.spec))
    for pod in pods:
        assumed |= dict.fromkeys(catalogue.assumptions(namespace, pod.spec, pod))
    return (assumption.about(entry.ref) for assumption in assumed)


def _selects_namespaces_by_label(spec: PodSpec) -> bool:
    keys: set[str] = set()
    for rule in (spec.affinity.pod_affinity, spec.affinity.pod_anti_affinity) if spec.affinity else ():
        for term in rule.required if rule else ():
            if selector := term.namespace_selector:
                keys.update(selector.match_labels, (each.key for each in selector.match_expressions))
    return bool(keys - {"kubernetes.io/metadata.name"})
