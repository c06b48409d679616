"""Binds the Pods that exist to their Nodes, and places those that are still to come."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from itertools import count
from typing import Literal

from msgspec.structs import replace

from podledger.analysis.ledger.charges import Ledger
from podledger.analysis.ledger.entry import Entry
from podledger.kube import controllers, quota
from podledger.kube.quota import Standing
from podledger.kube.scheduler.kubelet import kubelet_refusal
from podledger.kube.scheduler.node_load import Strategy
from podledger.kube.scheduler.placement import Placement
from podledger.kube.scheduler.shape import PodShape
from podledger.model.meta import Key, Object
from podledger.model.pod import NodeSelector, NodeSelectorTerm, Pod, PodSpec
from podledger.model.policy import Namespace
from podledger.model.quantity import add
from podledger.model.workload import Workload

Cause = Literal["scheduler", "admission", "quota", "gated", "kubelet", "no controller"]
_REVISION_LABELS = {
    "Deployment": "pod-template-hash",
    "Rollout": "rollouts-pod-template-hash",
    "StatefulSet": "controller-revision-hash",
    "DaemonSet": "controller-revision-hash",
}
_revisions = count()


def shape_of(entry: Entry) -> PodShape:
    """With the labels that its controller adds. Each call makes a new revision, which `matchLabelKeys` tells apart."""
    owner, labels = entry.owner, entry.labels
    if owner.kind in _REVISION_LABELS:
        labels = labels | {_REVISION_LABELS[owner.kind]: f"revision-{next(_revisions)}"}
    elif owner.kind == "Job":
        labels = {"job-name": owner.name, "batch.kubernetes.io/job-name": owner.name} | labels
    spec = _unpinned(entry) if entry.is_live and owner.kind == "DaemonSet" else entry.spec
    return PodShape(owner.namespace, labels, spec, entry.charge.requests, str(owner.ref))


def _unpinned(entry: Entry) -> PodSpec:
    """The controller pins each Pod of a DaemonSet to its node, in place of the template's node affinity."""
    spec = entry.spec
    if isinstance(entry.owner, Workload) and entry.owner.pod_sets:
        return replace(spec, affinity=entry.owner.pod_sets[0].template.spec.affinity)
    if not (spec.affinity and spec.affinity.node_affinity and spec.affinity.node_affinity.required):
        return spec
    terms = spec.affinity.node_affinity.required.node_selector_terms
    kept = tuple(NodeSelectorTerm(term.match_expressions) for term in terms if term.match_expressions)
    required = NodeSelector(kept) if kept else None
    return replace(
        spec, affinity=replace(spec.affinity, node_affinity=replace(spec.affinity.node_affinity, required=required))
    )


class Demand:
    """Pods of one shape that need a node, and what became of them."""

    def __init__(self, entry: Entry, shape: PodShape, pods: int, nodes: list[str] | None = None) -> None:
        self.entry = entry
        self.shape = shape
        self.pods = pods
        self.nodes = nodes
        """The node of each Pod, for a DaemonSet."""
        self.nominated: str | None = None
        self.per_node: dict[str, int] = {}
        self.cause: Cause | None = None
        self.reason: str | None = None
        """Why the first Pod that found no node did not."""

    @property
    def pending(self) -> int:
        return self.pods - sum(self.per_node.values())

    def stop(self, cause: Cause, reason: str) -> None:
        if self.cause is None:
            self.cause, self.reason = cause, reason


class Schedule:
    """The state's workloads go first. Within a role: DaemonSets, then by priority, then in input order.

    `lost` names nodes whose Pods must move, and `added` nodes that are new, to which running DaemonSets extend.
    `on_pending` is called when the scheduler first fails a Demand, while the nodes are still as it saw them.
    """

    def __init__(
        self,
        ledger: Ledger,
        strategy: Strategy = "least-allocated",
        lost: Collection[str] = (),
        added: Collection[str] = (),
        on_pending: Callable[[Placement, Demand, str | None], None] | None = None,
    ) -> None:
        self._ledger = ledger
        self._scenario = scenario = ledger.scenario
        self._on_pending = on_pending
        self._loses_nodes = bool(lost)
        namespaces = {found.name: found.metadata.labels for found in scenario.of(Namespace)}
        self.placement = Placement(scenario.nodes, scenario.features, namespaces, strategy)
        for name in lost:
            self.placement.loads[name].is_lost = True
        self.demands: list[Demand] = []
        self.unknown_nodes: set[str] = set()
        """Named by Pods, and not in the input."""
        self.left_pending = 0
        """Pods that have no node now, and are given none here because the question is about a subject or a drain."""
        self._pods: dict[Key, list[tuple[PodShape, str]]] = {}
        self._used: dict[str, list[Standing]] = {}

        planned = list(self._planned())
        self._planned_keys = {entry.owner.key for entry in planned}
        for key, pods in scenario.ownership.pods.items():
            if key not in self._planned_keys:
                self._bind_live(key, pods, added)
        self.demands += map(self._demand, planned)
        for demand in sorted(self.demands, key=self._turn):
            self._place(demand)

    def pods_of(self, owner: Key) -> list[tuple[PodShape, str]]:
        """Where a workload's Pods are, leaving out those that are terminating."""
        return self._pods.get(owner, [])

    def _planned(self) -> Iterator[Entry]:
        """Workloads whose Pods are made from their template. A cluster's own have only the Pods that it lists."""
        scenario = self._scenario
        for owner in (*scenario.of(Workload), *(pod for pod in scenario.of(Pod) if not pod.status.phase)):
            in_state = "Pod" in scenario.complete or owner.key in scenario.ownership.pods
            if (in_state and not scenario.in_subject(owner)) or (
                isinstance(owner, Workload) and scenario.ownership.is_part_of_another(owner)
            ):
                continue
            yield from (self._ledger.judged(entry) for entry in self._ledger.all_entries.of(owner) if not entry.is_live)

    def _demand(self, entry: Entry) -> Demand:
        if entry.owner.kind != "DaemonSet":
            return Demand(entry, shape_of(entry), entry.counts.steady)
        nodes = self._eligible(entry.pod_set.template.spec, self.placement.loads)
        return Demand(entry, shape_of(entry), len(nodes), nodes)

    def _eligible(self, template: PodSpec, names: Collection[str]) -> list[str]:
        loads = self.placement.loads
        nodes = (loads[name].node for name in names if not loads[name].is_lost)
        return [node.name for node in controllers.eligible_nodes(template, nodes, self._scenario.features)]

    def _bind_live(self, key: Key, pods: list[Pod], added: Collection[str]) -> None:
        scenario, placement = self._scenario, self.placement
        owner = scenario.ownership.owners[key]
        name = str(owner.ref)
        bound = self._pods[key] = []
        shapes: dict[tuple[object, ...], PodShape] = {}
        waiting: dict[tuple[PodShape, str, bool], list[Pod]] = {}
        for pod in pods:
            if pod.is_finished:
                continue
            meta = pod.metadata
            alike = (pod.spec, pod.status, *meta.labels.items())
            shape = shapes.get(alike)
            if shape is None:
                shape = shapes[alike] = PodShape(
                    meta.namespace, meta.labels, pod.spec, scenario.live_charge(pod).requests, name
                )
            terminating = meta.deletion_timestamp is not None
            load = placement.loads.get(pod.node_name)
            if load is not None and not load.is_lost:
                placement.bind(shape, load.name, terminating)
                if not terminating:
                    bound.append((shape, load.name))
            elif load is None and pod.node_name:
                self.unknown_nodes.add(pod.node_name)
            elif not terminating and not (load and _goes_with_its_node(pod, owner)):
                waiting.setdefault((shape, pod.status.nominated_node_name, load is not None), []).append(pod)
        for (shape, nominated, displaced), members in waiting.items():
            if not (displaced or nominated or (not self._loses_nodes and scenario.is_reported(members[0]))):
                self.left_pending += len(members)
                continue
            demand = Demand(self._entry_of(owner, members[0]), shape, len(members))
            demand.nominated = nominated if nominated in placement.loads and not displaced else None
            if displaced and members[0].metadata.controller is None:
                demand.stop("no controller", "it has no controller, so nothing would create it again")
            self.demands.append(demand)
        if added and owner.kind == "DaemonSet" and (entry := self._ledger.all_entries.of(owner)[0]).is_live:
            shape = shape_of(entry)
            nodes = self._eligible(shape.spec, added)
            self.demands.append(Demand(entry, shape, len(nodes), nodes))

    def _entry_of(self, owner: Object, pod: Pod) -> Entry:
        entries = self._ledger.all_entries.of(owner)
        return next(entry for entry in entries if len(entries) == 1 or any(found is pod for found in entry.pods))

    def _turn(self, demand: Demand) -> tuple[bool, bool, bool, int, bool, int]:
        entry = demand.entry
        is_there = not entry.is_live and not self._scenario.in_subject(entry.owner)
        order = self._order.get(id(entry.owner), -1)
        daemon = entry.owner.kind == "DaemonSet"
        return not is_there, not daemon, not entry.spec.node_name, -demand.shape.priority, not demand.nominated, order

    @cached_property
    def _order(self) -> dict[int, int]:
        scenario = self._scenario
        return {id(found): index for index, found in enumerate((scenario.subject or scenario.state).objects.values())}

    def _place(self, demand: Demand) -> None:
        entry, shape = demand.entry, demand.shape
        if entry.rejection:
            demand.stop("admission", entry.rejection.message(entry.owner.name))
        elif gates := shape.spec.scheduling_gates:
            demand.stop("gated", f"SchedulingGated: it waits for {', '.join(gate.name for gate in gates)}")
        if demand.cause:
            return
        created, refusal = (demand.pods, "") if entry.is_live else self._create(entry, demand.pods)
        for number in range(created):
            only_on = demand.nodes[number] if demand.nodes else None
            if name := self._place_one(demand, only_on):
                demand.per_node[name] = demand.per_node.get(name, 0) + 1
                self._pods.setdefault(entry.owner.key, []).append((shape, name))
            elif only_on is None:
                break
        if refusal:
            demand.stop("quota", refusal)

    def _place_one(self, demand: Demand, only_on: str | None) -> str | None:
        placement, shape = self.placement, demand.shape
        if name := demand.nominated:
            # The room is kept for it while its victims leave.
            placement.bind(shape, name)
            return name
        if name := shape.spec.node_name:
            load = placement.loads.get(name)
            if load is None or load.is_lost:
                demand.stop("kubelet", f"its nodeName is {name}, and there is no such node")
            elif reason := kubelet_refusal(load, shape, placement.features):
                demand.stop(
                    "kubelet", f"its nodeName skips the scheduler, and the kubelet of {name} fails it: {reason}"
                )
            else:
                placement.bind(shape, name)
                return name
            return None
        placed = placement.place(shape, only_on)
        if placed is None and demand.cause is None:
            demand.stop("scheduler", placement.message(shape, only_on))
            if self._on_pending:
                self._on_pending(placement, demand, only_on)
        return placed

    def quota_room(self, entry: Entry) -> tuple[int, str] | None:
        """How many more of its Pods the quotas admit, and the refusal that the next one gets."""
        features = self._scenario.features
        covering = self._covering(entry)
        usage = quota.pod_usage(entry.spec, features) if covering else {}
        limits = (
            (most - s.used.get(key, 0)) // usage[key]
            for s in covering
            for key, most in s.quota.spec.hard.items()
            if usage.get(key)
        )
        if (room := min(limits, default=None)) is None:
            return None
        room = max(0, room)
        full = [Standing(s.quota, add(dict(s.used), usage, room)) for s in covering]
        rejection = quota.refusal(entry.spec, full, features)
        return room, rejection.message(entry.owner.name) if rejection else ""

    def _create(self, entry: Entry, wanted: int) -> tuple[int, str]:
        """Quota is charged when a Pod is created, whether it then finds a node or not."""
        room, refusal = self.quota_room(entry) or (wanted, "")
        created = min(room, wanted)
        if covering := self._covering(entry):
            usage = quota.pod_usage(entry.spec, self._scenario.features)
            standings = self._used[entry.owner.namespace]
            standings[:] = (
                Standing(s.quota, add(dict(s.used), usage, created)) if s in covering else s for s in standings
            )
        return created, refusal if room < wanted else ""

    def _covering(self, entry: Entry) -> list[Standing]:
        namespace = entry.owner.namespace
        if namespace not in self._used:
            own = (key for key in self._planned_keys if key[2] == namespace)
            self._used[namespace] = (
                self._ledger.quota_use.standings(namespace, *own) if namespace in self._scenario.quotas else []
            )
        return [
            s for s in self._used[namespace] if quota.covers_pod(s.quota.scopes, entry.spec, self._scenario.features)
        ]


def _goes_with_its_node(pod: Pod, owner: Object) -> bool:
    controller = pod.metadata.controller
    return owner.kind == "DaemonSet" or (controller is not None and controller.kind == "Node")
