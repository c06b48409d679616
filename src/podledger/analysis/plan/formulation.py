"""Turns pieces into the solver's problem, and its answer back into nodes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from podledger.analysis.plan.check import PlannedNode
from podledger.analysis.plan.demand import Group
from podledger.analysis.plan.pieces import Piece
from podledger.analysis.plan.rules import Rules
from podledger.analysis.plan.solver.problem import MANY, Flags, Ints, Problem
from podledger.analysis.plan.solver.spares import Fleet
from podledger.analysis.plan.spread import Spread, trim


class Formulation:
    def __init__(self, rules: Rules, pieces: Sequence[Piece], spreads: Sequence[Spread] = ()) -> None:
        self._rules, self._given, self._spreads = rules, pieces, spreads
        self._pieces = list(pieces)
        self._rooms = rules.rooms.copy()
        self._open: Flags = np.any([piece.offers for piece in pieces], axis=0) & np.ones(len(rules.offers), bool)
        self._floors: list[Counter[Group]] = [Counter() for _ in rules.offers]
        """By offer: the Pods that every such node holds."""
        self._most = dict(rules.most)
        for spread in spreads:
            if spread.level:
                self._set_level(spread)
        self._kinds = np.flatnonzero(self._open & (self._rooms >= 0).all(axis=1))
        self._pieces = [piece for piece in self._pieces if piece.times > 0]
        self._items: list[list[Piece]] = []
        """Pieces that the solver cannot tell apart are one item."""
        self.problem = self._problem()

    def _set_level(self, spread: Spread) -> None:
        filler, level = spread.filler, spread.level
        covered = np.zeros(len(self._open), bool)
        for index, piece in enumerate(list(self._pieces)):
            if filler in piece.members:
                self._pieces[index] = piece._replace(times=piece.times - level * spread.nodes)
                # No Pods, but one to a node: it makes the solver buy the nodes that the level counts on.
                self._pieces.append(Piece(Counter(), spread.nodes, piece.offers & spread.counted))
                covered |= piece.offers
        self._most[filler] = self._most[filler] - level * spread.counted
        self._open &= ~spread.counted | (covered & (self._most[filler] >= 0))
        self._rooms[spread.counted] -= level * self._rules.sizes[filler]
        for foe in self._rules.foes[filler]:
            self._most[foe] = self._most[foe] * ~spread.counted
            self._open &= np.array([foe not in floor for floor in self._floors]) | ~spread.counted
        for offer in np.flatnonzero(spread.counted):
            self._floors[offer][filler] = level

    def _problem(self) -> Problem:
        rules, kinds, pieces = self._rules, self._kinds, self._pieces
        where: dict[Group, list[int]] = {}
        for index, piece in enumerate(pieces):
            for group in piece.members:
                where.setdefault(group, []).append(index)
        sizes = np.zeros((len(pieces), rules.rooms.shape[1]), np.int64)
        most = np.array([p.offers[kinds] * (MANY if p.members else 1) for p in pieces]).reshape(len(pieces), len(kinds))
        for group, indexes in where.items():
            for index in indexes:
                sizes[index] += rules.sizes[group] * pieces[index].members[group]
        rooms = self._rooms[kinds]
        limits: list[tuple[Sequence[Group], Ints]] = [([group], self._most[group][kinds]) for group in where]
        limits += ((list(s.groups), np.where(s.counted[kinds], s.skew, MANY)) for s in self._spreads)
        for groups, limit in limits:
            weights = Counter[int]()
            for group in groups:
                weights.update({index: pieces[index].members[group] for index in where.get(group, ())})
            for index, weight in weights.items():
                most[index] = np.minimum(most[index], np.where(limit < MANY // 2, limit // weight, MANY))
            if len(weights) > 1 and (((most[list(weights)] > 0).sum(axis=0) > 1) & (limit < MANY // 2)).any():
                # A limit that several pieces share on one node is one more resource.
                sizes = np.column_stack((sizes, [weights[index] for index in range(len(pieces))]))
                rooms = np.column_stack((rooms, np.clip(limit, 0, rules.rooms.max())))

        is_unlimited = ((most == 0) | (most == MANY)).all(axis=1)
        alike: dict[object, list[int]] = {}
        for index, piece in enumerate(pieces):
            is_plain = is_unlimited[index] and not any(rules.foes[g] for g in piece.members)
            key = (sizes[index].tobytes(), most[index].tobytes())
            alike.setdefault(key if is_plain else index if piece.members else (key, piece.times), []).append(index)
        first = [indexes[0] for indexes in alike.values()]
        self._items = [[pieces[index] for index in indexes if pieces[index].members] for indexes in alike.values()]
        demand = [
            sum(p.times for p in item) or pieces[index].times for item, index in zip(self._items, first, strict=True)
        ]
        item_of = {index: item for item, index in enumerate(first)}
        conflicts = np.zeros((len(first), len(first)), bool)
        for group, indexes in where.items():
            if foes := [item_of[index] for foe in rules.foes[group] for index in where.get(foe, ())]:
                conflicts[np.ix_([item_of[index] for index in indexes], foes)] = True
        prices = [rules.prices[kind] for kind in kinds]
        return Problem(prices, rooms, sizes[first], np.array(demand, np.int64), most[first].T, conflicts)

    def nodes(self, fleet: Fleet) -> list[PlannedNode]:
        def node(kind: int, is_spare: bool = False) -> PlannedNode:
            offer = self._kinds[kind]
            return PlannedNode(self._rules.offers[offer], self._floors[offer].copy(), is_spare)

        queues = [[(piece.members, piece.times) for piece in reversed(item)] for item in self._items]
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
            for piece in (piece for piece in self._given if spread.level and spread.filler in piece.members):
                there = [found for found in nodes if piece.offers[index_of[found.offer]]]
                trim(spread, there, sum(found.pods[spread.filler] for found in there) - piece.times)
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
