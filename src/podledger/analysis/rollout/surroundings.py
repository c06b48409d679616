"""What a rollout has to share its quota and nodes with. Each part is worked out when it is first needed."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from podledger.analysis.fit.placement import Demand, Schedule
from podledger.analysis.ledger.charges import Ledger
from podledger.analysis.ledger.entry import Entry
from podledger.analysis.quota.objects import WholeUse
from podledger.analysis.quota.use import is_passing
from podledger.analysis.rollout.budget import Budget
from podledger.analysis.rollout.room import Bound
from podledger.analysis.rollout.steps import Stage
from podledger.kube.scheduler.placement import Placement
from podledger.kube.scheduler.shape import PodShape
from podledger.model.meta import Key, Object
from podledger.model.node import Node
from podledger.model.policy import Namespace

_GROWN = 4
"""How many larger clusters are kept, for the next rollout that tries the same fix."""


class Surroundings:
    """`before` is how things stood before the change that `ledger` holds. Its subject `is_applied` already."""

    def __init__(self, ledger: Ledger, before: Surroundings | None = None, *, is_applied: bool = False) -> None:
        self.ledger = ledger
        self.scenario = ledger.scenario
        self.before = before
        self._is_applied = is_applied
        self._use = WholeUse(ledger.all_entries)
        self._budgets: dict[str, Budget] = {}
        self._grown: dict[tuple[str, int], Placement] = {}

    def budget(self, namespace: str) -> Budget:
        if namespace not in self._budgets:
            owners = self._owners.get(namespace, []) if namespace in self.scenario.quotas else []
            running = (self.before or self)._applied(namespace)
            self._budgets[namespace] = Budget(self.ledger, self._use, namespace, owners, running)
        return self._budgets[namespace]

    def _applied(self, namespace: str) -> Iterator[list[Entry]]:
        for owner in self._owners.get(namespace, ()) if self._is_applied else ():
            if self.scenario.in_subject(owner):
                yield self.ledger.all_entries.of(owner)

    @cached_property
    def schedule(self) -> Schedule:
        return Schedule(self.ledger)

    def from_template(self, entry: Entry) -> Entry | None:
        """The workload as admission would charge its next Pods. None if its template is not in the input."""
        return self.ledger.all_entries.next_pods(entry)

    def stage(self, owner: Key) -> Stage:
        if not self.scenario.nodes:
            return Stage()
        return Stage(self.schedule.placement, self.pods_of(owner), self._passing)

    def pods_of(self, owner: Key) -> Bound:
        return self._settled.get(owner, self.schedule.pods_of(owner))

    def grown(self, like: Node, count: int) -> Placement:
        """The same Pods on the same nodes, and more nodes that run the DaemonSets of the one that they are like."""
        if (like.name, count) not in self._grown:
            scenario, loads = self.scenario, self.schedule.placement.loads
            added = [_copy(like, f"{like.name} ({number})") for number in range(count)]
            namespaces = {found.name: found.metadata.labels for found in scenario.of(Namespace)}
            placement = Placement([*scenario.nodes, *added], scenario.features, namespaces)
            for name, load in loads.items():
                for shape, terminating in load.pods:
                    placement.bind(shape, name, terminating)
            for shape, terminating in loads[like.name].pods:
                for node in added if shape.name.startswith("DaemonSet ") and not terminating else ():
                    placement.bind(shape, node.name)
            if len(self._grown) == _GROWN:
                del self._grown[next(iter(self._grown))]
            self._grown[like.name, count] = placement
        return self._grown[like.name, count]

    @cached_property
    def _owners(self) -> dict[str, list[Object]]:
        owners: dict[str, list[Object]] = {}
        for owner in self.ledger.all_entries.owners:
            owners.setdefault(owner.namespace, []).append(owner)
        return owners

    @cached_property
    def _passing(self) -> Bound:
        owners = (owner for found in self._owners.values() for owner in found if is_passing(owner))
        return [bound for owner in owners for bound in self.pods_of(owner.key)]

    @cached_property
    def _settled(self) -> dict[Key, Bound]:
        """A Schedule places templates afresh, in input order. But what is running keeps its room, whatever grows."""
        schedule, placement = self.schedule, self.schedule.placement
        demands: dict[Key, list[Demand]] = {}
        for demand in schedule.demands:
            if not demand.entry.is_live:
                demands.setdefault(demand.entry.owner.key, []).append(demand)
        running: dict[Key, Bound] = {key: list(self._running(found[0])) for key, found in demands.items()}
        if not any(running.values()):
            return {}
        for key in demands:
            for shape, node in reversed(schedule.pods_of(key)):
                placement.unbind(shape, node)
        for pods in running.values():
            for shape, node in pods:
                placement.bind(shape, node)
        for key in sorted(demands, key=lambda key: not running[key]):
            running[key] = _resized(placement, demands[key], running[key])
        return running

    def _running(self, demand: Demand) -> Iterator[tuple[PodShape, str]]:
        entry, loads = demand.entry, self.schedule.placement.loads
        if not entry.pods and self.before and self.before.scenario.nodes:
            yield from (bound for bound in self.before.pods_of(entry.owner.key) if bound[1] in loads)
        for pod in entry.pods:
            if pod.node_name in loads and not (pod.is_finished or pod.is_terminating):
                requests = self.scenario.live_charge(pod).requests
                yield PodShape(pod.namespace, pod.metadata.labels, pod.spec, requests, str(entry.ref)), pod.node_name


def _resized(placement: Placement, demands: list[Demand], running: Bound) -> Bound:
    """The Pods that a workload wants in place of those that it has; or the latter, if they are alike or fit better."""
    wanted = [demand for demand in demands if demand.cause not in ("admission", "gated")]
    if not wanted or (
        len(wanted) == 1
        and len(running) == wanted[0].pods
        and all(shape.requests == wanted[0].shape.requests for shape, _ in running)
    ):
        return running
    for shape, node in reversed(running):
        placement.unbind(shape, node)
    homes = [node for _, node in running]
    placed: list[tuple[PodShape, str]] = []
    for demand in wanted:
        for number in range(demand.pods):
            pin = demand.nodes[number] if demand.nodes else demand.shape.spec.node_name or None
            if pin is not None and pin not in placement.loads:
                break
            found = placement.place(demand.shape, homes.pop()) if homes and not pin else None
            if found := found or placement.place(demand.shape, pin):
                placed.append((demand.shape, found))
            elif not demand.nodes:
                break
    if len(placed) >= min(len(running), sum(demand.pods for demand in wanted)):
        return placed
    for shape, node in reversed(placed):
        placement.unbind(shape, node)
    for shape, node in running:
        placement.bind(shape, node)
    return running


def _copy(node: Node, name: str) -> Node:
    labels = node.metadata.labels | {"kubernetes.io/hostname": name}
    return replace(node, metadata=replace(node.metadata, name=name, labels=labels))
