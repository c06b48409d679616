"""Records that several operators share."""

from __future__ import annotations

from podledger.model.meta import Condition, Record
from podledger.model.pod import Affinity, Toleration, TopologySpreadConstraint


class Scheduling(Record):
    """Fields of a Pod spec, where an operator takes them under their own names."""

    node_selector: dict[str, str] = {}
    tolerations: tuple[Toleration, ...] = ()
    affinity: Affinity | None = None
    topology_spread_constraints: tuple[TopologySpreadConstraint, ...] = ()
    priority_class_name: str = ""
    scheduler_name: str = ""
    host_network: bool = False
    termination_grace_period_seconds: int | None = None


class SchedulingWithRuntime(Scheduling):
    runtime_class_name: str | None = None


class PodMetadata(Record):
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}


class Present(Record):
    """A mapping of which only the presence counts."""


class Conditions(Record):
    conditions: tuple[Condition, ...] = ()
