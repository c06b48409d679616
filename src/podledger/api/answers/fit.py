"""`fit` and its result."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any, Unpack, get_args

from podledger.api.arguments import Shared, options_of, require_choice
from podledger.api.objects import texts
from podledger.api.records import Record, Workload, decoded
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


class FitResult(Result):
    """What `fit` returns."""

    def _read(self, data: dict[str, Any]) -> None:
        self.workloads = decoded(data["workloads"], tuple[PlacedWorkload, ...])


def fit(
    subject: Any = None,
    *,
    nodes: str | Iterable[str] = (),
    drain: str | Iterable[str] = (),
    strategy: Strategy = "least-allocated",
    headroom: bool = False,
    ignore: str | Iterable[str] = (),
    strict: bool | None = None,
    machines: str | os.PathLike[str] | None = None,
    **shared: Unpack[Shared],
) -> FitResult:
    """Does it schedule, and if not, why? As `podledger fit`; `nodes` invents them, as in `"3x4cpu,16Gi"`."""
    require_choice("strategy", strategy, get_args(Strategy))
    options = options_of(subject, ignore=ignore, strict=strict, machines=machines, **shared)
    report = question.fit(options, pools=texts(nodes), strategy=strategy, headroom=headroom, drains=texts(drain))
    return FitResult(report)
