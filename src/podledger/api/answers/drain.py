"""`drain` and its result."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any, Literal

from podledger.api.arguments import scenarios_of, selection_of, texts
from podledger.api.records import Record, Reference, Remedy, decoded
from podledger.api.result import Result
from podledger.model.target import Target
from podledger.questions import drain as question
from podledger.questions.environments import for_each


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


def drain(
    subject: Any = None,
    *,
    state: Any = None,
    target: Target | None = None,
    namespace: str | None = None,
    selector: str | None = None,
    names: str | Iterable[str] = (),
    each: bool = False,
    strict: bool = False,
) -> DrainResult:
    """Does `kubectl drain` finish? As `podledger drain`; `names` and `selector` choose nodes."""
    labels = selection_of(namespace, selector).labels
    ask = partial(question.drain, names=texts(names), selector=labels, each=each, strict=strict)
    return DrainResult(for_each(scenarios_of(subject, state, target, namespace), ask))
