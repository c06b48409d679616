"""One rollout as plain values. A fix is tried by running a changed copy."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from msgspec import Struct

from podledger.analysis.cluster.state import Revision
from podledger.analysis.ledger.entry import Entry
from podledger.analysis.ledger.quota_tracker import Cost, QuotaLimit
from podledger.kube.controllers import Update
from podledger.kube.scheduler.node_info import NodeInfo, PodInfo
from podledger.kube.scheduler.shape import PodShape
from podledger.model.pod import Pod

Slot: TypeAlias = int | str
"""A replica's number, counted from 0, or a DaemonSet's node."""


class OldPod(Struct, frozen=True):
    """A Pod that is there when the rollout starts."""

    shape: PodShape
    slot: Slot
    node: NodeInfo | None = None
    is_ready: bool = True
    live: Pod | None = None

    @property
    def is_terminating(self) -> bool:
        return self.live is not None and self.live.is_terminating


class RolloutPlan(Struct, frozen=True, kw_only=True):
    entry: Entry
    slots: Sequence[Slot]
    update: Update
    new: Revision
    existing: Sequence[OldPod]
    replaces: bool
    """False if the template stays, so that Pods are only added or removed."""
    old: Revision | None = None
    """What the old template is admitted as today, for a controller that still creates from it."""
    is_rescaled: bool = False
    old_replicas: int = 0
    partition: int = 0
    first_ordinal: int | None = None
    is_ordered: bool = True

    steady_pods: Sequence[PodInfo] = ()
    steady_cost: Cost = {}
    """What the workload has in the applied cluster, and gives up to make way for the steps."""
    prerequisites: Sequence[tuple[str, Cost]] = ()
    """The objects, by kind, that must be created before any new Pod."""
    pod_cost: Cost = {}
    """Of one new Pod."""
    claims: Cost = {}
    """Of one ordinal."""
    claimed: frozenset[Slot] = frozenset()
    """The ordinals that have theirs."""

    start_waiting: Callable[[], None]
    """Once Jobs have finished, gives the earlier workloads that waited for them their steady share."""

    limits: Sequence[QuotaLimit] = ()
    hard: Sequence[int] = ()
    """One for each of `limits`."""
    backlog: Cost = {}
    """What quota refuses the other workloads, which take it first if it is raised."""
    more_nodes: tuple[NodeInfo, int] | None = None
    """So many more like this one."""

    def ordinal(self, slot: Slot) -> int | None:
        return None if self.first_ordinal is None else self.first_ordinal + int(slot)

    def pod_name(self, slot: Slot) -> str:
        """In a StatefulSet."""
        return f"{self.entry.controller.name}-{self.ordinal(slot)}"
