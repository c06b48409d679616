"""What a pool's limits leave, and how far they would have to be raised."""

from __future__ import annotations

from typing import TYPE_CHECKING

from podledger.analysis.cluster.autoscaling.pool import NODES, Limit, Pool
from podledger.analysis.cluster.refusals import PoolRefusal
from podledger.model.node import Node
from podledger.model.quantity import Amounts, exact
from podledger.model.remedy import Edit

if TYPE_CHECKING:
    from podledger.analysis.cluster.state import ClusterState


class Limits:
    def __init__(self, state: ClusterState) -> None:
        self._state = state
        self._used_at_first: dict[tuple[Pool | None, str, int], int] = {}

    def left(self, pool: Pool, limit: Limit) -> int:
        """A lost node no longer counts, since its autoscaler replaces it."""
        state, scope = self._state, None if limit.is_cluster_wide else pool
        key = (scope, limit.resource, state.scheduler.nodes.lost)
        if key not in self._used_at_first:
            nodes = [node for node in (pool.members if scope else state.scenario.nodes) if state.node(node.name)]
            unseen = pool.unseen.get(limit.resource, 0) if scope else 0
            self._used_at_first[key] = unseen + sum(size_of(node, limit.resource) for node in nodes)
        used_since = 0
        for added in state.added_nodes:
            if (scope is None or added.pool == pool.name) and state.node(added.node.name):
                used_since += size_of(added.node, limit.resource)
        return limit.most - self._used_at_first[key] - used_since

    def remaining(self, pool: Pool) -> dict[str, int]:
        """For a NodePool, which has one limit for each resource."""
        return {limit.resource: self.left(pool, limit) for limit in pool.limits}


def size_of(node: Node, resource: str) -> int:
    """Limits are on capacity."""
    return 1000 if resource == NODES else (node.status.capacity or node.allocatable).get(resource, 0)


def over_limit(pool: Pool, limits: Limits, more: Amounts, nodes: int, *, with_edits: bool = True) -> PoolRefusal:
    """`more` is the capacity of the `nodes` that the waiting Pods need.

    The refusal names the limit that leaves the least of it, and has an edit for each that leaves too little.
    """
    left = {index: limits.left(pool, limit) for index, limit in enumerate(pool.limits)}
    needs = {index: limit.most - left[index] + more[limit.resource] for index, limit in enumerate(pool.limits)}
    exceeded = [(limit, needs[index]) for index, limit in enumerate(pool.limits) if needs[index] > limit.most]
    can_be_edited = with_edits and all(limit.path for limit, _ in exceeded)
    edits = tuple(_raised(limit, needed) for limit, needed in exceeded) if can_be_edited else ()
    tightest = min(left, key=lambda index: left[index] / max(1, more[pool.limits[index].resource]))
    limit = pool.limits[tightest]
    return PoolRefusal(
        pool.name, "limit", resource=limit.resource, has=limit.most, needs=needs[tightest], nodes=nodes, edits=edits
    )


def _raised(limit: Limit, to: int) -> Edit:
    if limit.unit > 1:
        return Edit("raise", limit.owner.ref, limit.path, -(-to // limit.unit), limit.most // limit.unit)
    return Edit("raise", limit.owner.ref, limit.path, exact(limit.resource, to), exact(limit.resource, limit.most))
