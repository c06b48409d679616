"""Adds a node for a Pod, from the first pool that can, or says of each pool why it cannot."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

from podledger.analysis.cluster.autoscaling import labels
from podledger.analysis.cluster.autoscaling.karpenter import karpenter_pools
from podledger.analysis.cluster.autoscaling.node_groups import node_groups
from podledger.analysis.cluster.autoscaling.offerings import Offering, Offerings
from podledger.analysis.cluster.autoscaling.pool import NODES, Limit, Pool
from podledger.analysis.cluster.new_nodes import AddedNode, renamed
from podledger.analysis.cluster.refusals import PoolRefusal
from podledger.kube.scheduler.node_info import NodeInfo, PodInfo
from podledger.kube.scheduler.shape import PodShape
from podledger.kube.selectors import selects
from podledger.model.finding import Assumption, assume
from podledger.model.machine_type import REGION, ZONE
from podledger.model.meta import Requirement
from podledger.model.node import Node
from podledger.model.node_autoscalers import NodePool
from podledger.model.quantity import exact
from podledger.model.remedy import Edit

if TYPE_CHECKING:
    from podledger.analysis.cluster.state import ClusterState

MOST_NODES = 5000
"""In a cluster that Kubernetes supports."""
_USUAL_ZONES = 3
_UNSEEN_ZONE = "another zone"
_ZONE_ALIASES = (
    "topology.ebs.csi.aws.com/zone",
    "topology.gke.io/zone",
    "topology.disk.csi.azure.com/zone",
    "failure-domain.beta.kubernetes.io/zone",
)
"""A volume may name its zone by its driver's own label."""


class Provisioner:
    def __init__(self, state: ClusterState) -> None:
        self._state = state
        scenario = state.scenario
        groups = node_groups(scenario)
        known = [pool for pool in groups if pool.types]
        self.pools = [*karpenter_pools(scenario), *known, *(pool for pool in groups if not pool.types)]
        self._offerings = {pool: Offerings(pool, scenario, state.daemons_on) for pool in self.pools}
        self._answers: dict[tuple[Pool, PodShape, bool], list[Offering] | PoolRefusal] = {}
        self._zones = sorted(state.scheduler.nodes.by_value(ZONE))
        self._regions = sorted(state.scheduler.nodes.by_value(REGION))
        self._used_at_first: dict[tuple[Pool | None, str], int] = {}

    def provision(self, pod: PodInfo, alike: int) -> NodeInfo | list[PoolRefusal]:
        """Binds the Pod to a new node, which is chosen for `alike` such Pods. A known machine beats an assumed one."""
        refusals = []
        for pool in self.pools:
            outcome = self._from(pool, pod, alike, assumed=False)
            if isinstance(outcome, PoolRefusal) and pool.has_other_types:
                outcome = self._from(pool, pod, alike, assumed=True)
            if isinstance(outcome, NodeInfo):
                return outcome
            refusals.append(outcome)
        return refusals

    def room(self, added: AddedNode) -> int | None:
        """How many more such nodes its pool's limits allow. None if it has none."""
        pool = next(pool for pool in self.pools if pool.name == added.pool)
        sizes = [(limit, _size(added.node, limit.resource)) for limit in pool.limits]
        counts = [self._left(pool, limit) // size for limit, size in sizes if size]
        return max(0, min(counts)) if counts else None

    def _from(self, pool: Pool, pod: PodInfo, alike: int, *, assumed: bool) -> NodeInfo | PoolRefusal:
        offerings = self._bar(pool, pod) or self._offered(pool, pod.shape, assumed)
        if isinstance(offerings, PoolRefusal):
            return offerings
        left = [(limit, self._left(pool, limit)) for limit in pool.limits]
        allowed = [each for each in offerings if all(_size(each.node, limit.resource) <= room for limit, room in left)]
        are_apart = self._state.scheduler.keeps_alike_apart(pod.shape)

        def nodes_for(offering: Offering) -> int:
            """To hold them all."""
            return alike if are_apart else -(-alike // offering.pods)

        def total_cost(offering: Offering) -> tuple[Fraction, int]:
            return nodes_for(offering) * offering.cost, -offering.pods

        if not allowed:
            cheapest = min(offerings, key=total_cost)
            return _over_limit(pool, cheapest, nodes_for(cheapest), left)

        refusal = PoolRefusal(pool.name, "requirements", requirement=Requirement(ZONE, "Exists"))
        tried = set()
        for offering in sorted(allowed, key=total_cost):
            for node in self._placed(pool, offering, pod.shape):
                # Room is settled, and what else can refuse a node depends on where it is.
                where = (node.metadata.labels.get(ZONE), node.metadata.labels.get(labels.CAPACITY_TYPE))
                if where in tried:
                    continue
                tried.add(where)
                with self._state.fork():
                    reasons = self._state.scheduler.reasons(pod, self._state.add_node(node, _like(pool)))
                if not reasons:
                    return self._add(pool, offering, node, pod)
                if refusal.cause != "scheduler":
                    refusal = PoolRefusal(pool.name, "scheduler", reason=reasons[0])
        return refusal

    def _bar(self, pool: Pool, pod: PodInfo) -> PoolRefusal | None:
        if pool.is_static:
            return PoolRefusal(pool.name, "static")
        if pool.is_backing_off:
            return PoolRefusal(pool.name, "backoff")
        if pool.least_priority is not None and pod.shape.priority < pool.least_priority:
            return PoolRefusal(pool.name, "priority", has=pod.shape.priority, needs=pool.least_priority)
        if len(self._state.scheduler.nodes) >= MOST_NODES:
            return PoolRefusal(pool.name, "cluster-size", has=MOST_NODES)
        return None

    def _offered(self, pool: Pool, shape: PodShape, assumed: bool) -> list[Offering] | PoolRefusal:
        if (pool, shape, assumed) not in self._answers:
            self._answers[pool, shape, assumed] = self._offerings[pool].of(shape, assumed=assumed)
        return self._answers[pool, shape, assumed]

    def _placed(self, pool: Pool, offering: Offering, shape: PodShape) -> Iterator[Node]:
        """The node in each zone, and with each capacity type, that both the pool and the Pod allow."""
        name = f"new {pool.name} node {len(self._state.added_nodes) + 1}"
        own = offering.node.metadata.labels
        fixed = {key: value for key, value in offering.type.labels.items() if key != ZONE}
        if pool.chooses_labels and self._regions:
            fixed.setdefault(REGION, self._regions[0])
        spreads = {each.topology_key for each in shape.spec.topology_spread_constraints}
        capacities = [{labels.CAPACITY_TYPE: each} for each in ("on-demand", "spot")]
        for zone in self._zones_of(pool, offering):
            for capacity in capacities if pool.chooses_labels and labels.CAPACITY_TYPE in spreads else [{}]:
                where = dict.fromkeys((ZONE, *_ZONE_ALIASES), zone) if zone else {}
                chosen = labels.choose(pool, fixed | where | capacity, offering.asked)
                if isinstance(chosen, dict) and not any(selects(each, chosen) for each in self._state.lost_labels):
                    yield renamed(offering.node, name, own | chosen)

    def _zones_of(self, pool: Pool, offering: Offering) -> Sequence[str | None]:
        offered = offering.type.zones
        if pool.zones:
            return [zone for zone in pool.zones if zone in offered or not offered]
        if offered or not pool.chooses_labels:
            return offered or [offering.type.labels.get(ZONE)]
        on_zone = [
            each
            for each in (*map(labels.as_requirement, pool.requirements), *offering.asked)
            if (each.key, each.operator) == (ZONE, "In")
        ]
        named = list(dict.fromkeys([*self._zones, *(zone for each in on_zone for zone in each.values)]))
        unseen = [f"{_UNSEEN_ZONE} {number}" for number in range(len(named) + 1, _USUAL_ZONES + 1)]
        return [*named, *unseen] if named else [None, *unseen]

    def _add(self, pool: Pool, offering: Offering, node: Node, pod: PodInfo) -> NodeInfo:
        assumed: list[Assumption] = [*pool.assumptions, *offering.assumptions]
        if node.metadata.labels.get(ZONE, "").startswith(_UNSEEN_ZONE):
            assumed.append(assume("node-autoscaler/unseen-zone", pool=pool.name))
        added = AddedNode(node, pool.name, offering.type, offering.is_assumed, tuple(assumed), _like(pool))
        info = self._state.grow(added)
        self._state.scheduler.bind(pod, info)
        return info

    def _left(self, pool: Pool, limit: Limit) -> int:
        """A lost node no longer counts, since its autoscaler replaces it."""
        state, scope = self._state, None if limit.is_cluster_wide else pool
        if (scope, limit.resource) not in self._used_at_first:
            nodes = [node for node in (pool.members if scope else state.scenario.nodes) if state.node(node.name)]
            unseen = pool.unseen.get(limit.resource, 0) if scope else 0
            self._used_at_first[scope, limit.resource] = unseen + sum(_size(node, limit.resource) for node in nodes)
        added = state.added_nodes if scope is None else (each for each in state.added_nodes if each.pool == pool.name)
        used_since = sum(_size(each.node, limit.resource) for each in added)
        return limit.most - self._used_at_first[scope, limit.resource] - used_since


def _like(pool: Pool) -> str | None:
    return pool.members[0].name if pool.members and not isinstance(pool.owner, NodePool) else None


def _size(node: Node, resource: str) -> int:
    """Limits are on capacity."""
    return 1000 if resource == NODES else (node.status.capacity or node.allocatable).get(resource, 0)


def _over_limit(pool: Pool, offering: Offering, nodes: int, left: Sequence[tuple[Limit, int]]) -> PoolRefusal:
    """It names a limit that stops the next node, and has an edit for each that would stop any of the `nodes`."""
    needs = [(limit, limit.most - room + nodes * _size(offering.node, limit.resource)) for limit, room in left]
    exceeded = [(limit, needed) for limit, needed in needs if needed > limit.most]
    edits = tuple(_raised(*each) for each in exceeded) if all(limit.path for limit, _ in exceeded) else ()
    first = next(index for index, (limit, room) in enumerate(left) if _size(offering.node, limit.resource) > room)
    limit, needed = needs[first]
    return PoolRefusal(
        pool.name, "limit", resource=limit.resource, has=limit.most, needs=needed, nodes=nodes, edits=edits
    )


def _raised(limit: Limit, to: int) -> Edit:
    if limit.unit > 1:
        return Edit("raise", limit.owner.ref, limit.path, -(-to // limit.unit), limit.most // limit.unit)
    return Edit("raise", limit.owner.ref, limit.path, exact(limit.resource, to), exact(limit.resource, limit.most))
