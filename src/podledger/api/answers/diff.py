"""`diff` and its result."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Unpack

from podledger.api.arguments import Shared, options_of, prices_of
from podledger.api.objects import as_sources
from podledger.api.records import Amounts, Record, Reference, Remedy, Workload, decoded
from podledger.api.result import Result
from podledger.model.errors import InputError
from podledger.questions import diff as question


class Rollout(Record, frozen=True):
    verdict: Literal["completes", "slow", "stalls"]
    reason: str | None
    fixes: tuple[str, ...]
    remedies: tuple[Remedy, ...] = ()
    depends_on_timing: bool = False
    rivals: tuple[Reference, ...] = ()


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
    monthly_cost: float | None = None
    needs_node: bool | None = None


class UnservedObject(Reference, frozen=True):
    api_version: str
    instead: str | None


class RenderedObject(Reference, frozen=True):
    """One that a chart renders differently. `field` is the first that differs."""

    chart: str
    change: Literal["added", "removed", "changed"]
    field: str | None


class CgroupFile(Reference, frozen=True):
    container: str | None
    file: str
    before: str | None
    after: str | None


class Reservation(Record, frozen=True):
    """The allocatable of one kind of node."""

    machine: str
    nodes: int
    before: Amounts
    after: Amounts
    too_full: int


class Upgrade(Record, frozen=True):
    not_served: tuple[UnservedObject, ...]
    charts: tuple[RenderedObject, ...]
    cgroups: tuple[CgroupFile, ...]
    reservations: tuple[Reservation, ...]


class DiffResult(Result):
    """What `diff` returns."""

    def _read(self, data: dict[str, Any]) -> None:
        self.changes = decoded(data["changes"], tuple[Change, ...])
        self.monthly_cost: float | None = data["monthlyCost"]
        """What the changes add together. None without prices, and for several environments."""
        self.upgrade = decoded(data["upgrade"], Upgrade) if data["upgrade"] else None
        """None unless the version changes. For several environments, `to_dict()["environments"]` has each one's."""


def diff(
    old: Any = None,
    new: Any = None,
    *,
    base: str | None = None,
    to_kube_version: str | None = None,
    prices: Mapping[str, float | str] | None = None,
    fail_on: Literal["error", "warning", "note", "never"] | None = None,
    ignore: str | Iterable[str] = (),
    strict: bool | None = None,
    machines: str | os.PathLike[str] | None = None,
    **shared: Unpack[Shared],
) -> DiffResult:
    """What does the change cost, and does its rollout finish?

    As `podledger diff`: `diff(old, new)`, `diff(new, base=REV)`, or `diff(new, state=...)` to compare with what runs.
    """
    if new is None:
        old, new = None, old
    if old is not None and base is not None:
        raise InputError("old and base both give the old side", "pass one")
    options = options_of(new, base=base, fail_on=fail_on, ignore=ignore, strict=strict, machines=machines, **shared)
    return DiffResult(question.diff(options, as_sources(old), to_version=to_kube_version, prices=prices_of(prices)))
