"""Whether an autoscaler can work out utilisation (`pkg/controller/podautoscaler`, `calculateRequests`)."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from podledger.analysis.checks.injected import how_to_size, who_injects
from podledger.analysis.checks.rules import finding
from podledger.analysis.ledger.charges import Ledger
from podledger.analysis.ledger.entry import Entry
from podledger.kube.autoscaling import counted_containers, uses_pod_level, utilization_targets
from podledger.kube.releases import Features
from podledger.model.finding import Finding
from podledger.model.meta import Object
from podledger.model.source import FieldPath
from podledger.model.workload import Autoscaler, Workload


def findings(ledger: Ledger, objects: Iterable[Object]) -> Iterator[Finding]:
    """About the workload if it is reported, else about an autoscaler among `objects`."""
    scenario = ledger.scenario
    rows, shown = {entry.owner.key for entry in ledger.entries}, {each.key for each in objects}
    for owner in scenario.of(Workload) if scenario.of(Autoscaler) else ():
        scaler = scenario.autoscaler_of(owner)
        if scaler is None or not (owner.key in rows or scaler.key in shown):
            continue
        for entry in ledger.all_entries.of(owner):
            for resource, only in dict.fromkeys(target[:2] for target in utilization_targets(scaler)):
                if lacking := _lacking(entry, resource, only, scenario.features):
                    yield _finding(scaler, entry, resource, lacking, is_reported=owner.key in rows)


def _finding(
    scaler: Autoscaler, entry: Entry, resource: str, lacking: dict[str, FieldPath], is_reported: bool
) -> Finding:
    message = (
        f"{scaler.kind} {scaler.name} divides by the {resource} request, "
        f"which container {', '.join(lacking)} of {entry.owner.name} does not have"
    )
    fix = f"set resources.requests.{resource} there, or use an AverageValue target"
    if culprits := who_injects(entry, lacking):
        message += f"; {culprits}"
        sizing = how_to_size(entry, [(name, ("requests", resource)) for name in lacking])
        fix = f"{sizing}, or use a ContainerResource metric or an AverageValue target"

    if not is_reported:
        return finding("autoscaler-without-request", message, scaler.ref, scaler.source.at("spec", "metrics"), fix)
    own = [path for name, path in lacking.items() if name not in entry.injected]
    source = (
        entry.locate(*own[0], "resources", "requests") if own else entry.pod_set.source.at("metadata", "annotations")
    )
    return finding("autoscaler-without-request", message, entry.ref, source, fix)


def _lacking(entry: Entry, resource: str, only: str, features: Features) -> dict[str, FieldPath]:
    if uses_pod_level(entry.spec, resource, only, features):
        return {}
    counted = counted_containers(entry.spec, only, features)
    return {container.name: path for path, container in counted.items() if resource not in container.resources.requests}
