"""Runs a plan until it is done or nothing can move."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import Literal, TypeAlias

from msgspec import Struct

from podledger.analysis.cluster.new_nodes import AddedNode
from podledger.analysis.cluster.refusals import QuotaRefusal
from podledger.analysis.cluster.state import ClusterState
from podledger.analysis.rollout.controllers import controller_for
from podledger.analysis.rollout.plan import RolloutPlan
from podledger.analysis.rollout.simulation import Block, Simulation
from podledger.model.meta import Ref

Verdict: TypeAlias = Literal["completes", "slow", "stalls"]
RaiseQuota: TypeAlias = Literal["never", "when stuck", "when refused"]

_KEPT = 8
"""A long rollout keeps this many steps of its start, and as many of its end."""


class Step(Struct, frozen=True):
    number: int
    old: int
    new: int
    terminating: int
    used: Sequence[int]
    """Of each of the plan's limits."""
    block: Block | None


class Run(Struct, frozen=True, kw_only=True):
    verdict: Verdict
    steps: list[Step]
    blocked: Step | None
    """Where it sticks, or else where it first waits."""
    pending: int
    hard: Sequence[int]
    """The plan's limits at the end."""
    has_waited_for_jobs: bool
    preempted: Sequence[Ref]
    added_nodes: Sequence[AddedNode]
    """By autoscalers, beyond those that its steady state needs."""

    @property
    def block(self) -> Block | None:
        return self.blocked.block if self.blocked else None

    @property
    def is_blocked_by_nodes(self) -> bool:
        return self.block is not None and self.block.by == "nodes"


def run(plan: RolloutPlan, state: ClusterState, raise_quota: RaiseQuota = "never") -> Run:
    """With `raise_quota`, quota grows by just what is lacking, so one run finds the least that is enough."""
    with state.fork():
        return _run(Simulation(plan, state, raise_quota == "when refused"), raise_quota == "when stuck")


def _run(simulation: Simulation, raises_quota: bool) -> Run:
    step = _step(0, simulation)
    first, last = [step], deque[Step](maxlen=_KEPT)
    blocked = None
    controller = controller_for(simulation)
    while not controller.is_done:
        events, simulation.block = simulation.events, None
        controller.sync()
        simulation.schedule()
        step = _step(step.number + 1, simulation)
        (first if len(first) < _KEPT else last).append(step)
        if blocked is None and _is_waited_for(step.block):
            blocked = step
        simulation.settle()
        if simulation.events == events and not controller.is_done and not _gets_unstuck(simulation, raises_quota):
            blocked = step
            break

    is_done = controller.is_done
    if is_done:
        simulation.block = None
        simulation.settle()
        last.append(_step(step.number + 1, simulation))
    return Run(
        verdict="stalls" if not is_done else "slow" if blocked else "completes",
        steps=[*first, *last],
        blocked=blocked,
        pending=len(simulation.pending),
        hard=[limit.hard for limit in simulation.plan.limits],
        has_waited_for_jobs=simulation.has_waited_for_jobs,
        preempted=list(simulation.preempted),
        added_nodes=simulation.added_nodes,
    )


def _gets_unstuck(simulation: Simulation, raises_quota: bool) -> bool:
    if simulation.wait_for_jobs() or simulation.preempt():
        return True
    refusal = simulation.block.refusal if simulation.block else None
    if raises_quota and isinstance(refusal, QuotaRefusal):
        simulation.raise_quota(refusal)
        return True
    return False


def _step(number: int, simulation: Simulation) -> Step:
    old, new = simulation.counts
    used = [limit.used for limit in simulation.plan.limits]
    return Step(number, old, new, len(simulation.terminating), used, simulation.block)


def _is_waited_for(block: Block | None) -> bool:
    """An old Pod that is Pending slows nothing down: it is the first to be deleted."""
    return block is not None and (block.pod is None or block.pod.is_new)
