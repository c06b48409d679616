"""`drain` and its result."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any, Literal, Unpack

from podledger.api.answers.fleets import ReplacedPool
from podledger.api.arguments import Shared, options_of
from podledger.api.objects import texts
from podledger.api.records import Record, Reference, Remedy, decoded
from podledger.api.result import Result
from podledger.questions import drain as question


class BudgetStatus(Record, frozen=True):
    """A PodDisruptionBudget at the moment of the stall."""

    name: str
    expected_pods: int
    desired_healthy: int
    current_healthy: int
    disruptions_allowed: int


class PendingPods(Reference, frozen=True):
    """A workload whose replacements do not run."""

    pods: int
    reason: str


class BlockedPods(Reference, frozen=True):
    """A workload whose Pods cannot be evicted."""

    pods: int
    cause: str
    reason: str
    budgets: tuple[BudgetStatus, ...]


class DrainedNode(Record, frozen=True):
    name: str
    verdict: Literal["completes", "stalls"]
    evicted: int
    blocked_by: tuple[BlockedPods, ...]
    pending: tuple[PendingPods, ...]
    flags: tuple[str, ...]
    loses_last_replica: tuple[Reference, ...]
    remedies: tuple[Remedy, ...]
    fix: str | None
    environment: str | None = None


class DrainResult(Result):
    """What `drain` returns. The worst node comes first."""

    def _read(self, data: dict[str, Any]) -> None:
        self.nodes = decoded(data["nodes"], tuple[DrainedNode, ...])
        self.replaced = decoded(data["replaced"], tuple[ReplacedPool, ...])


def drain(
    subject: Any = None,
    *,
    names: str | Iterable[str] = (),
    each: bool = False,
    size: Literal["steady", "autoscaled", "peak"] = "steady",
    replace: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    strict: bool | None = None,
    machines: str | os.PathLike[str] | None = None,
    **shared: Unpack[Shared],
) -> DrainResult:
    """Does `kubectl drain` finish? As `podledger drain`; `names` and `selector` choose nodes."""
    options = options_of(subject, ignore=ignore, strict=strict, machines=machines, size=size, **shared)
    return DrainResult(question.drain(options, names=texts(names), each=each, replaced=texts(replace)))
