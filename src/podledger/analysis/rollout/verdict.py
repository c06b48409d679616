"""Judges a rollout: plans it, runs the steps, and looks for fixes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, TypeAlias

from msgspec.structs import replace

from podledger.analysis.cluster.applied import Applied
from podledger.analysis.cluster.assumptions import of_added_nodes, of_pod_placement, of_unread_autoscalers
from podledger.analysis.cluster.replicas import Replicas
from podledger.analysis.cluster.shapes import shape_of
from podledger.analysis.ledger.entry import Entry
from podledger.analysis.ledger.quota_tracker import Cost, add_cost
from podledger.analysis.rollout.fixes import Fixer
from podledger.analysis.rollout.plan import RolloutPlan
from podledger.analysis.rollout.planning import is_unscheduled, make_plan, pods_after, pods_before
from podledger.analysis.rollout.result import RolloutResult
from podledger.analysis.rollout.steps import Run, run
from podledger.kube import controllers
from podledger.kube.controllers import Update
from podledger.kube.scheduler.node_info import PodInfo
from podledger.kube.scheduler.shape import PodShape
from podledger.model.errors import InputError, Problem
from podledger.model.finding import Assumption, assume
from podledger.model.workload import Workload

MOST_PODS = 150_000
"""The most that Kubernetes supports in one cluster."""

Start: TypeAlias = Literal["before", "after"]
"""Whether the old Pods are those that run before the subject is applied, or those that it leaves."""


class Rollouts:
    """Each is judged alone, while the other workloads hold their steady share."""

    def __init__(self, applied: Applied) -> None:
        self._applied = applied
        self._state = applied.state
        self._by_key = {replicas.entry.key: replicas for replicas in applied.reported}

    def of_change(self, new: Entry, old: Entry | None, *, replaces: bool = True) -> RolloutResult | None:
        """Stepped in full, or None if nothing rolls. Unless it `replaces` Pods, it only adds or removes some."""
        return self._judge(self._by_key[new.key], old, "before", replaces=replaces, keeps_steps=True)

    def upcoming(self, replicas: Replicas) -> RolloutResult | None:
        """From the Pods that run now to the template, as if at least the image had changed. None if none run."""
        entry = replicas.entry
        has_pods = replicas.earlier or any(not pod.is_finished for pod in entry.pods)
        if not has_pods or entry.counts.steady > MOST_PODS:
            return None
        return self._judge(replicas, self._stored_version(replicas), "before")

    def following(self, replicas: Replicas) -> RolloutResult | None:
        """The one that a change of image alone would start once the subject is applied."""
        if replicas.entry.is_live or replicas.entry.counts.steady > MOST_PODS:
            return None
        return self._judge(replicas, replicas.entry, "after" if replicas.is_placed else "before")

    def is_short(self, result: RolloutResult) -> bool:
        """Whether it stalls because not all replicas can run, even with no old Pod in the way."""
        if result.plan is None or result.verdict != "stalls" or result.plan.new.rejection:
            return False
        afresh = replace(result.plan, existing=(), replaces=False, prerequisites=())
        return run(afresh, self._state).verdict == "stalls"

    def _stored_version(self, replicas: Replicas) -> Entry | None:
        entry = replicas.entry
        if replicas.earlier:
            return replicas.earlier.entry
        stored = self._applied.scenario.stored(entry.owner)
        versions = self._applied.ledger.all_entries.of(stored) if stored else ()
        return next((version for version in versions if version.key == entry.key), None)

    def _judge(
        self, replicas: Replicas, old: Entry | None, start: Start, *, replaces: bool = True, keeps_steps: bool = False
    ) -> RolloutResult | None:
        applied, count = self._applied, replicas.entry.counts.steady
        update = _update(replicas.entry, applied, replaces)
        new = applied.ledger.all_entries.next_pods(replicas.entry) if update else None
        if update is None or new is None:
            return None
        if not self._may_be_hindered(new):
            return RolloutResult(replicas=count)
        _require_countable(new, old)

        existing = pods_after(replicas, applied) if start == "after" else pods_before(replicas, applied, replaces)
        plan = make_plan(applied, replicas, new, old, existing, update, replaces)
        if not keeps_steps and self._is_roomy(plan):
            return RolloutResult(replicas=count, assumptions=list(self._assumptions(new, None)))
        steps = run(plan, self._state)
        remedies = Fixer(self._state, steps).remedies(plan) if steps.blocked else ()
        assumed = list(self._assumptions(new, steps))
        return RolloutResult(replicas=count, plan=plan, run=steps, remedies=remedies, assumptions=assumed)

    def _may_be_hindered(self, new: Entry) -> bool:
        if self._state.has_nodes or self._state.quotas.limits(new.owner.namespace) or new.admission.rejection:
            return True
        if new.spec.volumes and self._has_claim_for_one_pod(shape_of(new)):
            return True
        controller = new.controller
        if not (new.traits.has_ordinals and isinstance(controller, Workload)):
            return False
        return bool(controllers.partition(controller)) or any(map(is_unscheduled, new.pods))

    def _has_claim_for_one_pod(self, shape: PodShape) -> bool:
        return any(claim.is_for_one_pod for claim in self._state.scheduler.bindings.shared(shape))

    def _is_roomy(self, plan: RolloutPlan) -> bool:
        """Whether there is plainly room for all old and all new Pods at once, which spares stepping them."""
        state, shape = self._state, plan.new.shape
        grows_old = plan.is_rescaled and plan.old_replicas < len(plan.slots)
        is_waiting = plan.entry.traits.has_ordinals and not all(pod.is_ready for pod in plan.existing)
        if plan.new.rejection or plan.partition or grows_old or is_waiting:
            return False
        if plan.limits and state.quotas.excess(self._most_quota(plan)):
            return False
        if not state.has_nodes:
            return not self._has_claim_for_one_pod(shape)
        shapes = {shape, *(pod.shape for pod in plan.existing)}
        if plan.entry.traits.is_per_node or shape.spec.node_name or any(map(state.scheduler.keeps_alike_apart, shapes)):
            return False
        # Each old Pod fills at most one of the nodes that have room.
        return state.scheduler.feasible(PodInfo(shape)).bit_count() >= len(plan.existing) + len(plan.slots)

    def _most_quota(self, plan: RolloutPlan) -> Cost:
        """The most that the rollout could hold beyond the steady share."""
        cost = add_cost({}, plan.pod_cost, len(plan.slots))
        add_cost(cost, plan.claims, sum(slot not in plan.claimed for slot in plan.slots) if plan.claims else 0)
        for pod in plan.existing:
            add_cost(cost, self._state.cost_of(PodInfo(pod.shape, live=pod.live)))
        for _, needed in plan.prerequisites:
            add_cost(cost, needed)
        return add_cost(cost, plan.steady_cost, -1)

    def _assumptions(self, new: Entry, steps: Run | None) -> Iterator[Assumption]:
        yield from new.assumptions
        if self._state.has_nodes:
            yield from of_pod_placement(new, self._applied.scenario)
        if not new.traits.is_stepped_exactly:
            yield assume("rollout-controller", new.ref, kind=new.controller.kind)
        yield from of_added_nodes(steps.added_nodes if steps else ())
        if steps and steps.is_blocked_by_nodes and self._state.has_nodes:
            yield from of_unread_autoscalers(self._applied.scenario)
            if self._state.provisioner is None:
                yield assume("rollout-nodes", new.ref)


def _update(entry: Entry, applied: Applied, replaces: bool) -> Update | None:
    """None if no Pod would change."""
    controller, replicas = entry.controller, entry.counts.steady
    if not (isinstance(controller, Workload) and entry.traits.stepping and replicas):
        return None
    update = entry.update(replicas, applied.scenario.features)
    is_held = update.method == "on-delete" or controller.spec.paused or controllers.partition(controller) >= replicas
    return None if update.method == "none" or (replaces and is_held) else update


def _require_countable(new: Entry, old: Entry | None) -> None:
    if max(new.counts.steady, old.counts.steady if old else 0) > MOST_PODS:
        message = f"a rollout of more than {MOST_PODS:,} Pods, the most that a cluster holds, cannot be judged"
        place = new.owner.source.at("spec", "replicas")
        raise InputError([Problem.at(place, message, "check the count", "spec.replicas")])
