"""`diff` and its result."""

from __future__ import annotations

import os
from typing import Any, Literal

from podledger.api.arguments import read_subject, require_count, scenario_maker, selection_of
from podledger.api.objects import state_inventory
from podledger.api.records import Record, Remedy, Workload, decoded
from podledger.api.result import Result
from podledger.model.errors import InputError
from podledger.model.inventory import Inventory
from podledger.model.target import Target
from podledger.questions import diff as question
from podledger.questions.environments import for_each, sides_of
from podledger.reports.base import BaseReport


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
    refusal: str | None = None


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
    machines: str | os.PathLike[str] | None = None,
) -> DiffResult:
    """What does the change cost, and does its rollout finish?

    As `podledger diff`: `diff(old, new)`, or `diff(new, state=...)` to compare with what is running.
    """
    if new is None:
        old, new = None, old
    if new is None or (old is None and state is None):
        raise InputError("there is nothing to compare", "call diff(old, new) or diff(new, state=...)")
    require_count("node_count", node_count)
    stored, selection = state_inventory(state, namespace), selection_of(namespace, selector)
    before = None if old is None else read_subject("the old side", old, namespace, stored, target)
    after = read_subject("the subject", new, namespace, stored, target)
    scenario_of = scenario_maker(stored, target, node_count, include_tests, machines)

    def compare(sides: tuple[Inventory | None, Inventory]) -> BaseReport:
        return question.diff(sides[0], scenario_of(sides[1]), selection, strict=strict)

    return DiffResult(for_each(sides_of(before, after), compare))
