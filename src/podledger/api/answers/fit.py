"""`fit` and its result."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import partial
from typing import Any, get_args

from podledger.api.arguments import require_choice, scenarios_of, selection_of, texts
from podledger.api.records import Record, Workload, decoded
from podledger.api.result import Result
from podledger.kube.scheduler.scoring import Strategy
from podledger.model.target import Target
from podledger.questions import fit as question
from podledger.questions.environments import for_each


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
    state: Any = None,
    target: Target | None = None,
    namespace: str | None = None,
    selector: str | None = None,
    include_tests: bool = False,
    nodes: str | Iterable[str] = (),
    drain: str | Iterable[str] = (),
    strategy: Strategy = "least-allocated",
    headroom: bool = False,
    strict: bool = False,
    machines: str | os.PathLike[str] | None = None,
) -> FitResult:
    """Does it schedule, and if not, why? As `podledger fit`; `nodes` invents them, as in `"3x4cpu,16Gi"`."""
    require_choice("strategy", strategy, get_args(Strategy))
    ask = partial(
        question.fit,
        selection=selection_of(namespace, selector),
        pools=texts(nodes),
        strategy=strategy,
        headroom=headroom,
        drains=texts(drain),
        strict=strict,
    )
    return FitResult(
        for_each(scenarios_of(subject, state, target, namespace, include_tests=include_tests, machines=machines), ask)
    )
