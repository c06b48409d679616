"""Two parties that set one workload's replicas: a second autoscaler, or the manifest itself."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from podledger.analysis.checks.rules import finding
from podledger.analysis.scenario import Scenario
from podledger.analysis.workloads.replicated import overridden_replicas
from podledger.model.finding import Finding
from podledger.model.meta import Object
from podledger.model.remedy import Edit, in_words
from podledger.model.workload import Autoscaler, Workload

KEDA_TAKES_OVER = "scaledobject.keda.sh/transfer-hpa-ownership"
_OF_KEDA = "scaledobject.keda.sh/name"
_PRUNING_LABELS = ("kustomize.toolkit.fluxcd.io/name", "argocd.argoproj.io/instance", "app.kubernetes.io/instance")


def findings(scenario: Scenario, shown: Iterable[Object]) -> Iterator[Finding]:
    if not scenario.of(Autoscaler):
        return
    objects = list(shown)
    yield from _rivals(scenario, {item.key for item in objects})
    for item in objects:
        if isinstance(item, Workload) and (overridden := overridden_replicas(scenario, item)):
            yield _overriding(item, *overridden)


def _rivals(scenario: Scenario, shown: set[tuple[str, str, str, str]]) -> Iterator[Finding]:
    for (_, kind, name), scalers in scenario.autoscalers_by_target.items():
        rivals = [scaler for scaler in scalers if not _is_run_by_keda(scaler, scalers)]
        reported = [scaler for scaler in rivals if scaler.key in shown]
        if len(rivals) < 2 or not reported:
            continue
        last = reported[-1]
        others = [scaler for scaler in rivals if scaler is not last and not _is_dropped(scaler, scenario)]
        if not others:
            continue
        other = others[0]
        effect = (
            "KEDA's webhook refuses the ScaledObject, or else neither" if last.is_keda or other.is_keda else "neither"
        )
        message = f"{other.kind} {other.name} scales {kind} {name} too, so {effect} scales it (AmbiguousSelector)"
        error = finding("two-autoscalers", message, last.ref, last.source.at("spec", "scaleTargetRef"))
        if all(_may_be_pruned(scaler, scenario) for scaler in others):
            yield replace(error, severity="warning", message=f"{message}, unless the apply deletes {other.name}")
        else:
            yield error


def _is_run_by_keda(scaler: Autoscaler, alike: list[Autoscaler]) -> bool:
    """Whether it is the HPA that a ScaledObject has made, or is told to take over."""
    if scaler.is_keda:
        return False
    controller = scaler.metadata.controller
    if _OF_KEDA in scaler.metadata.labels or (controller and controller.kind == "ScaledObject"):
        return True
    return any(
        scaler.name == f"keda-hpa-{other.name}" or other.metadata.annotations.get(KEDA_TAKES_OVER) == "true"
        for other in alike
        if other.is_keda
    )


def _is_dropped(scaler: Autoscaler, scenario: Scenario) -> bool:
    return scaler.key in scenario.earlier.objects and not scenario.in_subject(scaler)


def _may_be_pruned(scaler: Autoscaler, scenario: Scenario) -> bool:
    """Helm, Flux and Argo CD delete what they applied before and is no longer there."""
    if scenario.is_reported(scaler):
        return False
    metadata = scaler.metadata
    return "meta.helm.sh/release-name" in metadata.annotations or any(key in metadata.labels for key in _PRUNING_LABELS)


def _overriding(workload: Workload, scaler: Autoscaler, running: int) -> Finding:
    written = workload.spec.replicas or 0
    message = f"{scaler.kind} {scaler.name} has it at {running:,} replicas, and the apply sets {written:,}"
    if written < running:
        message += ": serving Pods are deleted at once, until it is scaled up again"
    fix = "remove spec.replicas; run kubectl apply set-last-applied first, or that one apply sets it to 1"
    remedies = in_words(fix, [Edit("remove", workload.ref, ("spec", "replicas"), old=written)])
    return finding("replicas-overridden", message, workload.ref, workload.source.at("spec", "replicas"), fix, remedies)
