"""Nodes before and after a change, as several results give them."""

from __future__ import annotations

from podledger.api.records import Record


class MachineCount(Record, frozen=True):
    name: str
    count: int


class Fleet(Record, frozen=True):
    nodes: int
    machines: tuple[MachineCount, ...]
    monthly_cost: float | None


class FleetChange(Record, frozen=True):
    """`share` is the saving as a fraction of what `before` costs. Without prices it is the only figure."""

    before: Fleet
    after: Fleet
    monthly_saving: float | None
    share: float | None
    summary: str


class ReplacedPool(FleetChange, frozen=True):
    selector: str
    removed: tuple[str, ...]
    environment: str | None = None
