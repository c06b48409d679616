"""`diff` and its result."""

from __future__ import annotations

from typing import Any, Literal

from podledger.api.arguments import read_role, scenario_of, selection_of
from podledger.api.records import Record, Remedy, Workload, decoded
from podledger.api.result import Result
from podledger.model.errors import InputError
from podledger.model.target import Target
from podledger.questions import diff as question


class Rollout(Record, frozen=True):
    verdict: Literal["completes", "slow", "stalls"]
    reason: str | None
    fixes: tuple[str, ...]
    remedies: tuple[Remedy, ...] = ()


class Change(Record, frozen=True):
    kind: str
    namespace: str
    name: str
    template: str | None
    change: Literal["added", "removed", "changed", "unchanged"]
    causes: tuple[str, ...]
    before: Workload | None
    after: Workload | None
    rollout: Rollout | None
    environment: str | None = None


class DiffResult(Result):
    """What `diff` returns."""

    def _read(self, data: dict[str, Any]) -> None:
        self.changes = decoded(data["changes"], tuple[Change, ...])


def diff(
    old: Any = None,
    new: Any = None,
    *,
    state: Any = None,
    target: Target | None = None,
    namespace: str | None = None,
    selector: str | None = None,
    include_tests: bool = False,
    node_count: int | None = None,
    strict: bool = False,
) -> DiffResult:
    """What does the change cost, and does its rollout finish?

    As `podledger diff`: `diff(old, new)`, or `diff(new, state=...)` to compare with what is running.
    """
    if new is None:
        old, new = None, old
    if new is None or (old is None and state is None):
        raise InputError("there is nothing to compare", "call diff(old, new) or diff(new, state=...)")
    before = None if old is None else read_role("the old side", old, namespace)
    scenario = scenario_of(new, state, target, namespace, node_count, include_tests=include_tests)
    return DiffResult(question.diff(before, scenario, selection_of(namespace, selector), strict=strict))
