"""`plan` and its result."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import partial
from typing import Any, Literal

from podledger.api.arguments import machines_of, require_choice, require_count, scenarios_of, selection_of, texts
from podledger.api.records import Record, decoded
from podledger.api.result import Result
from podledger.model.errors import InputError
from podledger.model.target import Target
from podledger.questions.environments import for_each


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
        self.nodes = decoded(data["nodes"], tuple[PlannedNode, ...])
        self.unplaced = decoded(data["unplaced"], tuple[UnplacedPods, ...])


def plan(
    subject: Any = None,
    *,
    state: Any = None,
    target: Target | None = None,
    namespace: str | None = None,
    selector: str | None = None,
    include_tests: bool = False,
    machines: str | os.PathLike[str] | None = None,
    size: Literal["steady", "peak"] = "steady",
    spare_nodes: int = 0,
    zones: str | Iterable[str] = (),
    time_limit: float = 10,
) -> PlanResult:
    """Which machines hold this most cheaply? As `podledger plan`; `machines` is a file."""
    # The solver takes long to import.
    from podledger.analysis.plan.deadline import Deadline
    from podledger.questions import plan as question

    require_choice("size", size, ("steady", "peak"))
    require_count("spare_nodes", spare_nodes)
    if not time_limit >= 0:
        raise InputError("time_limit is not a time", "pass seconds, 0 or more")
    scenarios = scenarios_of(subject, state, target, namespace, include_tests=include_tests)
    ask = partial(
        question.plan,
        selection=selection_of(namespace, selector),
        machines=machines_of(machines),
        size=size,
        spare_nodes=spare_nodes,
        zones=texts(zones),
    )
    return PlanResult(
        for_each(scenarios, lambda scenario: ask(scenario, deadline=Deadline(time_limit / len(scenarios))))
    )
