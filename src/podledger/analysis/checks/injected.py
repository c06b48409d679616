"""What a finding says when the container at fault was injected, and so is in no manifest."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from podledger.analysis.admission.injectors.catalogue import (
    COLLECTOR,
    INSTRUMENTATION,
    ISTIO,
    Figure,
    injector_of,
    sizing_annotation,
)
from podledger.analysis.ledger.charges import Ledger
from podledger.analysis.ledger.entry import Entry
from podledger.analysis.scenario import Scenario
from podledger.kube import quota
from podledger.kube.requests import charge
from podledger.model.finding import Finding
from podledger.model.meta import Ref
from podledger.model.quantity import human


def how_to_size(entry: Entry, figures: Iterable[tuple[str, Figure]], *, to_lower: bool = False) -> str:
    """Where each of these requests or limits of a container is set."""
    annotations, elsewhere = [], []
    for name, (side, resource) in figures:
        injector = injector_of(name)
        if name not in entry.injected:
            elsewhere.append(f"set resources.{side}.{resource} of {name}")
        elif key := sizing_annotation(name, side, resource):
            annotations.append(key)
        elif injector is COLLECTOR:
            elsewhere.append(f"set spec.resources.{side}.{resource} of the OpenTelemetryCollector")
        elif injector is INSTRUMENTATION:
            elsewhere.append(f"set the {resource} {side[:-1]} of that language in the Instrumentation")
        else:
            article = "a lower" if to_lower else "a"
            elsewhere.append(f"have {entry.injected[name]} give {name} {article} {resource} {side[:-1]}")
    steps = list(dict.fromkeys(elsewhere))
    if annotations:
        keys = list(dict.fromkeys(annotations))
        step = f"set the {'annotation' if len(keys) == 1 else 'annotations'} {', '.join(keys)} on the Pod template"
        of_istio = set(ISTIO.sizing.values())
        if of_istio & set(keys) and not of_istio <= {*keys, *entry.admission.metadata.annotations}:
            step += " (with any one of Istio's four, the figures that have no annotation are dropped)"
        steps.insert(0, step)
    return " and ".join(steps)


def who_injects(entry: Entry, names: Iterable[str]) -> str:
    """`Istio injects istio-init, istio-proxy`. Empty if none of them is injected."""
    by_injector: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        if name in entry.injected:
            by_injector.setdefault(entry.injected[name], []).append(name)
    return " and ".join(f"{by} injects {', '.join(added)}" for by, added in by_injector.items())


def with_causes(findings: Iterable[Finding], ledger: Ledger) -> Iterator[Finding]:
    """Quota's findings, each with the part that injected containers have in it."""
    entries: dict[Ref | None, list[Entry]] = {}
    if ledger.scenario.quotas:
        for entry in ledger.entries:
            entries.setdefault(entry.ref, []).append(entry)
    for finding in findings:
        own = entries.get(finding.object, [])
        if finding.rule in ("pod-refused", "quota-exceeded") and len(own) == 1 and own[0].injected:
            yield finding if own[0].admission.rejection else _with_cause(finding, own[0], ledger.scenario)
        else:
            yield finding


def _with_cause(finding: Finding, entry: Entry, scenario: Scenario) -> Finding:
    features, spec = scenario.features, entry.spec
    quotas = [q for q in scenario.quotas.get(entry.owner.namespace, ()) if quota.covers_pod(q.scopes, spec, features)]
    keys = sorted({key for each in quotas for key in each.spec.hard} & set(quota.MUST_SPECIFY))
    figures = list(dict.fromkeys(map(quota.charged_resource, keys)))
    if not quota.unspecified(spec, quotas, features):
        return _with_share(finding, entry, scenario, figures)

    lacking = [
        (container.name, (side, resource))
        for container in spec.all_containers
        for side, resource in figures
        if resource not in container.resources.side(side)
    ]
    culprits = who_injects(entry, (name for name, _ in lacking))
    if not culprits:
        return finding
    fix = f"{how_to_size(entry, lacking)}, or add a LimitRange with defaults"
    return replace(finding, message=f"{finding.message}; {culprits}", fix=fix)


def _with_share(finding: Finding, entry: Entry, scenario: Scenario, figures: list[Figure]) -> Finding:
    spec = entry.spec
    own = replace(
        spec,
        containers=tuple(each for each in spec.containers if each.name not in entry.injected),
        init_containers=tuple(each for each in spec.init_containers if each.name not in entry.injected),
    )
    without = charge(own, scenario.features)
    shares, adjustable = [], []
    for side, resource in figures:
        share = getattr(entry.charge, side).get(resource, 0) - getattr(without, side).get(resource, 0)
        if share > 0:
            shares.append(f"{human(resource, share)} of {side}.{resource}")
            for container in spec.all_containers:
                if container.name in entry.injected and container.resources.side(side).get(resource):
                    adjustable.append((container.name, (side, resource)))
    if not shares:
        return finding
    culprits = who_injects(entry, (name for name, _ in adjustable))
    message = f"{finding.message}; {culprits}, adding {' and '.join(shares)} to each Pod"
    sizing = how_to_size(entry, adjustable, to_lower=True)
    return replace(finding, message=message, fix=f"{finding.fix}; to inject less, {sizing}")
