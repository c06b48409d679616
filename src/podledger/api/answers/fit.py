"""`fit` and its result."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any, Literal, Unpack, get_args

from podledger.api.answers.fleets import ReplacedPool
from podledger.api.arguments import Shared, options_of, require_choice
from podledger.api.objects import texts
from podledger.api.records import Amounts, Record, Reference, Remedy, Workload, decoded
from podledger.api.result import Result
from podledger.kube.scheduler.scoring import Strategy
from podledger.questions import fit as question


class Headroom(Record, frozen=True):
    """How many more replicas fit."""

    replicas: int
    by_nodes: int
    by_quota: int | None


class PlacedWorkload(Workload, frozen=True, kw_only=True):
    placed: int
    pending: int
    waiting: int
    waits_for_pools: dict[str, int]
    per_node: dict[str, int]
    reason: str | None
    headroom: Headroom | None


class StuckWorkload(Reference, frozen=True):
    pending: int
    reason: str | None


class Outage(Reference, frozen=True):
    """A workload that loses every replica. With `recovers`, at least one finds another node."""

    recovers: bool


class Loss(Record, frozen=True):
    """Of the nodes that have one value of a label."""

    name: str
    nodes: tuple[str, ...]
    moved: int
    pending: int
    missing: Amounts
    workloads: tuple[StuckWorkload, ...]
    loses_every_replica: tuple[Outage, ...]
    environment: str | None = None


class QueuedPodSet(Record, frozen=True):
    name: str
    count: int
    flavors: dict[str, str]
    """By resource. It is empty unless the Workload is admitted."""
    usage: Amounts


class QueuedWorkload(Record, frozen=True):
    """One Workload of Kueue's, named by its owner."""

    kind: str
    namespace: str
    name: str
    local_queue: str
    cluster_queue: str | None
    priority: int
    admitted: bool
    """When it was submitted. A later one may still preempt it."""
    message: str
    pod_sets: tuple[QueuedPodSet, ...]
    preempts: tuple[Reference, ...]
    verdict: str
    """Once all are submitted: `starts`, `waits` or `never`."""
    preempted_by: Reference | None
    waits_for: tuple[Reference, ...]
    remedies: tuple[Remedy, ...]
    environment: str | None = None


class FitResult(Result):
    """What `fit` returns."""

    def _read(self, data: dict[str, Any]) -> None:
        self.workloads = decoded(data["workloads"], tuple[PlacedWorkload, ...])
        self.queued = decoded(data["queued"], tuple[QueuedWorkload, ...])
        self.losses = decoded(data["losses"], tuple[Loss, ...])
        self.replaced = decoded(data["replaced"], tuple[ReplacedPool, ...])


def fit(
    subject: Any = None,
    *,
    nodes: str | Iterable[str] = (),
    drain: str | Iterable[str] = (),
    lose_each: str | None = None,
    size: Literal["steady", "autoscaled", "peak"] = "steady",
    replace: str | Iterable[str] = (),
    strategy: Strategy = "least-allocated",
    headroom: bool = False,
    ignore: str | Iterable[str] = (),
    strict: bool | None = None,
    machines: str | os.PathLike[str] | None = None,
    **shared: Unpack[Shared],
) -> FitResult:
    """Does it schedule, and if not, why? As `podledger fit`; `nodes` invents them, as in `"3x4cpu,16Gi"`."""
    require_choice("strategy", strategy, get_args(Strategy))
    options = options_of(subject, ignore=ignore, strict=strict, machines=machines, size=size, **shared)
    report = question.fit(
        options,
        pools=texts(nodes),
        strategy=strategy,
        headroom=headroom,
        drains=texts(drain),
        lose_each=lose_each,
        replaced=texts(replace),
    )
    return FitResult(report)
