"""Turns bundles into the solver's problem, and its answer back into nodes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from podledger.analysis.plan.bundles import Bundle
from podledger.analysis.plan.check import PlannedNode
from podledger.analysis.plan.demand import Group
from podledger.analysis.plan.rules import Rules
from podledger.analysis.plan.solver.problem import MANY, Flags, Ints, Problem
from podledger.analysis.plan.solver.spares import Fleet
from podledger.analysis.plan.spread import Spread, trim


class Formulation:
    def __init__(self, rules: Rules, bundles: Sequence[Bundle], spreads: Sequence[Spread] = ()) -> None:
        self._rules, self._given, self._spreads = rules, bundles, spreads
        self._bundles = list(bundles)
        self._rooms = rules.rooms.copy()
        self._open: Flags = np.any([bundle.offers for bundle in bundles], axis=0) & np.ones(len(rules.offers), bool)
        self._floors: list[Counter[Group]] = [Counter() for _ in rules.offers]
        """By offer: the Pods that every such node holds."""
        self._most = dict(rules.most)
        for spread in spreads:
            if spread.level:
                self._set_level(spread)
        self._kinds = np.flatnonzero(self._open & (self._rooms >= 0).all(axis=1))
        self._bundles = [bundle for bundle in self._bundles if bundle.times > 0]
        self._items: list[list[Bundle]] = []
        """Bundles that the solver cannot tell apart are one item."""
        self.problem = self._problem()

    def _set_level(self, spread: Spread) -> None:
        filler, level = spread.filler, spread.level
        covered = np.zeros(len(self._open), bool)
        for index, bundle in enumerate(list(self._bundles)):
            if filler in bundle.members:
                self._bundles[index] = bundle._replace(times=bundle.times - level * spread.nodes)
                # No Pods, but one to a node: it makes the solver buy the nodes that the level counts on.
                self._bundles.append(Bundle(Counter(), spread.nodes, bundle.offers & spread.counted))
                covered |= bundle.offers
        self._most[filler] = self._most[filler] - level * spread.counted
        self._open &= ~spread.counted | (covered & (self._most[filler] >= 0))
        self._rooms[spread.counted] -= level * self._rules.sizes[filler]
        for other in self._rules.conflicts[filler]:
            self._most[other] = self._most[other] * ~spread.counted
            self._open &= np.array([other not in floor for floor in self._floors]) | ~spread.counted
        for offer in np.flatnonzero(spread.counted):
            self._floors[offer][filler] = level

    def _problem(self) -> Problem:
        rules, kinds, bundles = self._rules, self._kinds, self._bundles
        where: dict[Group, list[int]] = {}
        for index, bundle in enumerate(bundles):
            for group in bundle.members:
                where.setdefault(group, []).append(index)
        sizes = np.zeros((len(bundles), rules.rooms.shape[1]), np.int64)
        most = np.array([p.offers[kinds] * (MANY if p.members else 1) for p in bundles]).reshape(
            len(bundles), len(kinds)
        )
        for group, indexes in where.items():
            for index in indexes:
                sizes[index] += rules.sizes[group] * bundles[index].members[group]
        rooms = self._rooms[kinds]
        limits: list[tuple[Sequence[Group], Ints]] = [([group], self._most[group][kinds]) for group in where]
        limits += ((list(s.groups), np.where(s.counted[kinds], s.skew, MANY)) for s in self._spreads)
        for groups, limit in limits:
            weights = Counter[int]()
            for group in groups:
                weights.update({index: bundles[index].members[group] for index in where.get(group, ())})
            for index, weight in weights.items():
                most[index] = np.minimum(most[index], np.where(limit < MANY // 2, limit // weight, MANY))
            if len(weights) > 1 and (((most[list(weights)] > 0).sum(axis=0) > 1) & (limit < MANY // 2)).any():
                # A limit that several bundles share on one node is one more resource.
                sizes = np.column_stack((sizes, [weights[index] for index in range(len(bundles))]))
                rooms = np.column_stack((rooms, np.clip(limit, 0, rules.rooms.max())))

        is_unlimited = ((most == 0) | (most == MANY)).all(axis=1)
        alike: dict[object, list[int]] = {}
        for index, bundle in enumerate(bundles):
            is_plain = is_unlimited[index] and not any(rules.conflicts[g] for g in bundle.members)
            key = (sizes[index].tobytes(), most[index].tobytes())
            alike.setdefault(key if is_plain else index if bundle.members else (key, bundle.times), []).append(index)
        first = [indexes[0] for indexes in alike.values()]
        self._items = [[bundles[index] for index in indexes if bundles[index].members] for indexes in alike.values()]
        demand = [
            sum(p.times for p in item) or bundles[index].times for item, index in zip(self._items, first, strict=True)
        ]
        item_of = {index: item for item, index in enumerate(first)}
        conflicts = np.zeros((len(first), len(first)), bool)
        for group, indexes in where.items():
            if conflicting := [item_of[index] for other in rules.conflicts[group] for index in where.get(other, ())]:
                conflicts[np.ix_([item_of[index] for index in indexes], conflicting)] = True
        prices = [rules.prices[kind] for kind in kinds]
        return Problem(prices, rooms, sizes[first], np.array(demand, np.int64), most[first].T, conflicts)

    def nodes(self, fleet: Fleet) -> list[PlannedNode]:
        def node(kind: int, is_spare: bool = False) -> PlannedNode:
            offer = self._kinds[kind]
            return PlannedNode(self._rules.offers[offer], self._floors[offer].copy(), is_spare)

        queues = [[(bundle.members, bundle.times) for bundle in reversed(item)] for item in self._items]
        nodes = []
        for kind, pods, count in zip(*fleet.packing, strict=True):
            wanted = [(queues[item], int(pods[item])) for item in np.flatnonzero(pods)]
            for _ in range(count):
                nodes.append(node(kind))
                for queue, times in wanted:
                    _draw(queue, times, nodes[-1].pods)
        nodes += (node(kind, True) for kind in fleet.spares)
        index_of = {offer: index for index, offer in enumerate(self._rules.offers)}
        for spread in self._spreads:
            for bundle in (bundle for bundle in self._given if spread.level and spread.filler in bundle.members):
                there = [found for found in nodes if bundle.offers[index_of[found.offer]]]
                trim(spread, there, sum(found.pods[spread.filler] for found in there) - bundle.times)
        return nodes


def _draw(queue: list[tuple[Counter[Group], int]], times: int, into: Counter[Group]) -> None:
    while times and queue:
        members, left = queue.pop()
        taken = min(times, left)
        for group, count in members.items():
            into[group] += count * taken
        times -= taken
        if taken < left:
            queue.append((members, left - taken))
