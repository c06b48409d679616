"""The smallest changes that help a rollout. None is offered until the steps have been run with it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from podledger.analysis.cluster.state import ClusterState, Revision
from podledger.analysis.ledger.edits import lower_request
from podledger.analysis.ledger.entry import Entry
from podledger.analysis.rollout.plan import RolloutPlan
from podledger.analysis.rollout.steps import RaiseQuota, Run, run
from podledger.kube.controllers import Update
from podledger.kube.requests import charge
from podledger.kube.scheduler.node_info import NodeInfo, PodInfo
from podledger.kube.scheduler.node_table import Allocatable, Reader, Values, whole_units
from podledger.kube.scheduler.shape import PodShape
from podledger.model.meta import Ref
from podledger.model.quantity import MI
from podledger.model.remedy import Edit, Remedy, raise_quota

_MOST_NODES = 64
_REQUEST_STEPS = {"cpu": 1, "memory": MI}
_AMPLE_QUOTA = 2**80
"""More than any rollout holds."""


class _Fixed(NamedTuple):
    remedy: Remedy
    plan: RolloutPlan
    """With the remedy made."""


class Fixer:
    """For a stalled rollout a fix must make it finish, and for a slow one, complete."""

    def __init__(self, state: ClusterState, first_run: Run) -> None:
        self._state = state
        self._run = first_run
        self._is_slow = first_run.verdict == "slow"

    def remedies(self, plan: RolloutPlan) -> list[Remedy]:
        block = self._run.block
        if block and block.by == "admission":
            return []
        stuck = [pod for pod in plan.existing if not pod.is_ready]
        if not (stuck and plan.entry.traits.has_ordinals and plan.replaces) or self._is_slow:
            return self._alternatives(plan)

        # A StatefulSet waits for a Pending Pod for ever, and does not replace it.
        cleared = replace(plan, existing=[pod for pod in plan.existing if pod.is_ready])
        namespace = plan.entry.owner.namespace
        deletions = tuple(Edit("delete", Ref("Pod", namespace, plan.pod_name(pod.slot))) for pod in stuck)
        if self._helps(cleared):
            return [Remedy(deletions)]
        if block and block.pod and not block.pod.is_new:
            return [replace(remedy, edits=remedy.edits + deletions) for remedy in self._alternatives(cleared)]
        return self._alternatives(plan)

    def _alternatives(self, plan: RolloutPlan) -> list[Remedy]:
        searches = (self._quota, self._recreate, self._strategy, self._nodes, self._request)
        remedies = [fixed.remedy for search in searches if (fixed := search(plan))]
        if remedies or not plan.limits:
            return remedies

        # Quota and nodes both stand in the way, so the nodes are seen to first.
        roomy = replace(plan, hard=[hard + _AMPLE_QUOTA for hard in plan.hard])
        for search in (self._strategy, self._nodes):
            fixed = search(roomy)
            raised = self._quota(replace(fixed.plan, hard=plan.hard)) if fixed else None
            if fixed and raised:
                remedies.append(replace(fixed.remedy, edits=raised.remedy.edits + fixed.remedy.edits))
        return remedies

    def _helps(self, plan: RolloutPlan) -> bool:
        verdict = run(plan, self._state).verdict
        return verdict == "completes" or (verdict == "slow" and not self._is_slow)

    def _quota(self, plan: RolloutPlan) -> _Fixed | None:
        # An old ReplicaSet that is being scaled up takes some of what is added, so one round may not be enough.
        rounds: Sequence[RaiseQuota] = ["when stuck", "when stuck", "when stuck", "when refused"]
        raised = plan
        for when in (rounds[-1:] if self._is_slow else rounds) if plan.limits else ():
            trial = run(raised, self._state, when)
            if trial.verdict == "stalls":
                return None
            raised = replace(plan, hard=trial.hard)
            if raised.hard != plan.hard and self._helps(raised):
                changes = zip(plan.limits, plan.hard, raised.hard, strict=True)
                edits = [
                    raise_quota(limit.quota.ref, limit.key, old, new + plan.backlog.get(limit, 0))
                    for limit, old, new in changes
                    if new > old
                ]
                return _Fixed(Remedy(tuple(edits)), raised)
        return None

    def _recreate(self, plan: RolloutPlan) -> _Fixed | None:
        """For a claim that the old Pod must let go of first."""
        claims = self._state.scheduler.bindings.shared(plan.new.shape)
        remedy = recreate(plan.entry) if plan.replaces and any(claim.is_for_one_pod for claim in claims) else None
        recreated = replace(plan, update=Update("recreate", 0, len(plan.slots)))
        return _Fixed(remedy, recreated) if remedy and self._helps(recreated) else None

    def _strategy(self, plan: RolloutPlan) -> _Fixed | None:
        entry = plan.entry
        path = entry.traits.surge_path
        if not (plan.replaces and plan.update.method == "rolling" and path and entry.controller is entry.owner):
            return None
        update = self._gentler_update(plan)
        if update is None:
            return None
        edits = (
            Edit("set", entry.ref, (*path, "maxSurge"), update.surge),
            Edit("set", entry.ref, (*path, "maxUnavailable"), update.unavailable),
        )
        return _Fixed(Remedy(edits, has_downtime=update.unavailable >= len(plan.slots)), replace(plan, update=update))

    def _gentler_update(self, plan: RolloutPlan) -> Update | None:
        def helps(update: Update) -> bool:
            return update != plan.update and self._helps(replace(plan, update=update))

        if self._is_slow:
            return next(filter(helps, (Update("rolling", 1, 0), Update("rolling", 0, 1))), None)
        least = _least(len(plan.slots), lambda count: helps(Update("rolling", 0, count)))
        return Update("rolling", 0, least) if least else None

    def _nodes(self, plan: RolloutPlan) -> _Fixed | None:
        if plan.entry.traits.is_per_node or not run(plan, self._state).is_blocked_by_nodes:
            return None
        like = self._model_node(plan.new.shape)
        if like is None:
            return None
        count = _least(
            min(_MOST_NODES, 2 * len(plan.slots)), lambda n: self._helps(replace(plan, more_nodes=(like, n)))
        )
        if count is None:
            return None
        return _Fixed(Remedy((Edit("add", like.node.ref, new=count),)), replace(plan, more_nodes=(like, count)))

    def _model_node(self, shape: PodShape) -> NodeInfo | None:
        """The largest of the nodes that would take the Pod if they were empty."""
        scheduler = self._state.scheduler
        nodes = scheduler.feasible(PodInfo(shape), scopes=("node",))
        for resource, milli in shape.requests.items():
            nodes &= ~scheduler.table.below(nodes, Allocatable(resource), whole_units(resource, milli))
        return scheduler.table.best(nodes, _size) if nodes else None

    def _request(self, plan: RolloutPlan) -> _Fixed | None:
        """Only as much as the change adds: asking for less than the Pod ran with would merely hide its need."""
        may_be_refused = plan.entry.owner.namespace in self._state.scenario.limit_ranges
        if self._is_slow or may_be_refused or not self._run.is_blocked_by_nodes:
            return None
        for resource, step in _REQUEST_STEPS.items():
            ran_with = max((pod.shape.requests.get(resource, 0) for pod in plan.existing if pod.is_ready), default=0)
            added = (plan.new.shape.requests.get(resource, 0) - ran_with) // step
            if fixed := self._least_cut(plan, resource, step, added):
                return fixed
        return None

    def _least_cut(self, plan: RolloutPlan, resource: str, step: int, most: int) -> _Fixed | None:
        def cut(steps: int) -> _Fixed | None:
            return self._lowered(plan, resource, steps * step)

        def helps(steps: int) -> bool:
            fixed = cut(steps)
            return fixed is not None and self._helps(fixed.plan)

        possible = bisect_left(range(1, most + 1), True, key=lambda steps: cut(steps) is None)
        least = _least(possible, helps)
        return cut(least) if least else None

    def _lowered(self, plan: RolloutPlan, resource: str, by: int) -> _Fixed | None:
        features, shape = self._state.scenario.features, plan.new.shape
        lowered = lower_request(plan.entry, resource, by, features)
        if lowered is None:
            return None
        spec, edit = lowered
        smaller = PodShape(shape.owner, shape.labels, spec, charge(spec, features).requests, shape.controller)
        return _Fixed(Remedy((edit,)), replace(plan, new=Revision(smaller)))


def recreate(entry: Entry) -> Remedy | None:
    """None for a kind that has no such strategy."""
    if not entry.traits.can_recreate or entry.controller is not entry.owner:
        return None
    edits = [Edit("set", entry.ref, ("spec", "strategy", "type"), "Recreate")]
    # The API server refuses Recreate beside the settings of a rolling update.
    if entry.owner.source.at(*entry.traits.surge_path).value() is not None:
        edits.append(Edit("remove", entry.ref, entry.traits.surge_path))
    return Remedy(tuple(edits), has_downtime=True)


def _size(read: Reader) -> Values:
    """By cpu, and then by memory."""
    return read(Allocatable("cpu")) + read(Allocatable("memory")) / 2**50


def _least(most: int, helps: Callable[[int], bool]) -> int | None:
    if most >= 1 and helps(1):
        return 1
    if most < 2 or not helps(most):
        return None
    return 2 + bisect_left(range(2, most), True, key=helps)
