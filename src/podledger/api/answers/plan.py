"""`plan` and its result."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, Literal, Unpack

from podledger.api.answers.fleets import FleetChange
from podledger.api.arguments import Shared, options_of, require_count
from podledger.api.history import history_reader_of
from podledger.api.objects import texts
from podledger.api.records import Record, decoded
from podledger.api.result import Result
from podledger.model.errors import InputError


class Machines(Record, frozen=True):
    """How many of one type to buy, and what they cost together."""

    name: str
    count: int
    cost: float


class Pods(Record, frozen=True):
    """Of one workload."""

    kind: str
    namespace: str
    name: str
    count: int


class UnplacedPods(Pods, frozen=True):
    reason: str


class PlannedNode(Record, frozen=True):
    machine: str
    zone: str | None
    spare: bool
    pods: tuple[Pods, ...]


class PlanResult(Result):
    """What `plan` returns. No plan costs less than `lower_bound`."""

    def _read(self, data: dict[str, Any]) -> None:
        self.machines = decoded(data["machines"], tuple[Machines, ...])
        self.cost: float | None = data["cost"]
        self.lower_bound: float | None = data["lowerBound"]
        """These two are None for several environments: `to_dict()["environments"]` has each one's."""
        self.monthly_cost: float | None = data["monthlyCost"]
        self.saving = decoded(data["saving"], FleetChange) if data["saving"] else None
        """Against today's Nodes, if the plan holds all that they run."""
        self.nodes = decoded(data["nodes"], tuple[PlannedNode, ...])
        self.unplaced = decoded(data["unplaced"], tuple[UnplacedPods, ...])


def plan(
    subject: Any = None,
    *,
    machines: str | os.PathLike[str] | None = None,
    size: Literal["steady", "autoscaled", "peak"] = "steady",
    spare_nodes: int = 0,
    zones: str | Iterable[str] = (),
    time_limit: float = 10,
    ignore: str | Iterable[str] = (),
    prometheus: str | None = None,
    token: str | None = None,
    headers: Mapping[str, str] | None = None,
    ca_file: str | os.PathLike[str] | None = None,
    match: str | Iterable[str] = (),
    history: str = "7d",
    until: str | datetime | None = None,
    load: str | os.PathLike[str] | None = None,
    policy: Literal["lean", "balanced", "cautious"] = "balanced",
    **shared: Unpack[Shared],
) -> PlanResult:
    """Which machines hold this most cheaply? As `podledger plan`; `machines` is a file, or as `aws:eu-west-1`."""
    # The solver takes long to import.
    from podledger.questions import plan as question

    require_count("spare_nodes", spare_nodes)
    if not time_limit >= 0:
        raise InputError("time_limit is not a time", "pass seconds, 0 or more")
    options = options_of(subject, machines=machines, size=size, ignore=ignore, **shared)
    reader = history_reader_of(prometheus, token, headers, ca_file, match, history, until, load)
    report = question.plan(
        options,
        time_limit=time_limit,
        spare_nodes=spare_nodes,
        zones=texts(zones),
        history_reader=reader,
        policy=policy,
    )
    return PlanResult(report)
