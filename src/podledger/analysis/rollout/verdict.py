"""Judges a rollout: plans it, runs the steps, and looks for fixes."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from podledger.analysis.coverage import of_placement
from podledger.analysis.ledger.entry import Entry
from podledger.analysis.rollout import wording
from podledger.analysis.rollout.fixes import Fixer
from podledger.analysis.rollout.outcome import Outcome
from podledger.analysis.rollout.plan import Plan
from podledger.analysis.rollout.planning import is_unscheduled, make_plan
from podledger.analysis.rollout.steps import Run
from podledger.analysis.rollout.surroundings import Surroundings
from podledger.kube import controllers
from podledger.model.errors import InputError, Problem
from podledger.model.finding import Assumption, assume
from podledger.model.workload import Workload

MOST_PODS = 150_000
"""The most that Kubernetes supports in one cluster."""


def next_rollout(entry: Entry, around: Surroundings) -> Outcome | None:
    """The rollout that a change of image alone would start, or None if there would be none."""
    if entry.counts.steady > MOST_PODS:
        return None
    return rollout(entry, entry, around, with_timeline=False)


def rollout(
    new: Entry, old: Entry | None, around: Surroundings, *, replaces: bool = True, with_timeline: bool = True
) -> Outcome | None:
    """`old` is of `around.before`, if there is one. Unless it `replaces` Pods, the change only adds or removes some."""
    owner, scenario, replicas = new.owner, around.scenario, new.counts.steady
    if not isinstance(owner, Workload) or not replicas:
        return None
    update = new.update(replicas, scenario.features)
    if update.method == "none" or (
        replaces and (update.method == "on-delete" or owner.spec.paused or controllers.partition(owner) >= replicas)
    ):
        return None
    completes = Outcome(verdict="completes", replicas=replicas, updated=replicas)
    is_limited = scenario.nodes or owner.namespace in scenario.quotas
    is_held = owner.kind == "StatefulSet" and (controllers.partition(owner) or any(map(is_unscheduled, new.pods)))
    if not (is_limited or is_held or new.is_live or new.admission.rejection):
        return completes
    if new.is_live or new.pods:
        if (charged := around.from_template(new)) is None:
            return None
        new = charged
    if not (is_limited or is_held or new.admission.rejection):
        return completes
    if max(replicas, old.counts.steady if old else 0) > MOST_PODS:
        message = f"a rollout of more than {MOST_PODS:,} Pods, the most that a cluster holds, cannot be judged"
        raise InputError([Problem.at(owner.source.at("spec", "replicas"), message, "check the count", "spec.replicas")])
    if not (with_timeline or scenario.nodes or is_held or new.pods) and _is_roomy(new, around):
        return completes

    plan = make_plan(new, old, update, replaces, around)
    stage = around.stage(owner.key)
    run = stage.run(plan)
    is_stuck = run.verdict == "stalls"
    return Outcome(
        verdict=run.verdict,
        replicas=replicas,
        updated=run.steps[-1].new,
        old=run.steps[-1].old,
        pending=run.pending,
        reason=wording.reason(plan, run),
        fixes=Fixer(stage, around, run).fixes(plan) if run.blocked else (),
        is_short=is_stuck and stage.run(replace(plan, existing=(), replaces=False, replica_set=())).verdict == "stalls",
        timeline=wording.timeline("Steps", plan, run) if with_timeline else None,
        assumptions=[found.about(owner.ref) for found in _assumptions(new, plan, run, around)],
    )


def _is_roomy(entry: Entry, around: Surroundings) -> bool:
    """Whether quota holds a whole second set of its Pods."""
    budget = around.budget(entry.owner.namespace)
    if entry.rejection or budget.unspecified(entry.spec):
        return False
    amounts = zip(budget.limits, budget.used, budget.pod(entry.spec), budget.replica_set, strict=True)
    return all(used + milli * entry.counts.steady + more <= limit.hard for limit, used, milli, more in amounts)


def _assumptions(new: Entry, plan: Plan, run: Run, around: Surroundings) -> Iterator[Assumption]:
    yield from (found for found in new.assumptions if found.id == "injected-containers")
    if around.scenario.nodes:
        yield from of_placement(new.spec, new.ref)
    if plan.kind in ("Rollout", "DeploymentConfig"):
        yield assume("rollout-controller", kind=plan.kind)
    if any(volume.ephemeral for volume in new.spec.volumes) and any(around.budget(new.owner.namespace).claims(new)):
        yield assume("rollout-claims")
    if run.blocked_by == "nodes" and around.scenario.nodes:
        yield assume("rollout-nodes")
