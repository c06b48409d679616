"""The cheapest checked layout of the Pods on some of the offers, and a bound on what any layout costs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from podledger.analysis.plan.budget import Budget
from podledger.analysis.plan.check import PlannedNode, check
from podledger.analysis.plan.demand import Group, Unplaced
from podledger.analysis.plan.formulation import Formulation
from podledger.analysis.plan.pieces import Piece, settled_pieces, whole_pieces
from podledger.analysis.plan.rules import Rules
from podledger.analysis.plan.solver.problem import Flags
from podledger.analysis.plan.solver.search import Watch
from podledger.analysis.plan.solver.spares import solve_with_spares
from podledger.analysis.plan.spread import spreads_of

_STRETCHES = (1, 1.4, 0.75, 2)
"""Sizes of fleet to aim a spread's level at, against the best layout so far."""
_PODS_IN_A_BATCH = 6
"""Kinds of Pod that are checked together. The scheduler sets each against all the others."""


class Layout(NamedTuple):
    nodes: Sequence[PlannedNode]
    bound: Fraction
    unplaced: Sequence[Unplaced] = ()

    @property
    def cost(self) -> Fraction:
        return sum((offer.price * count for offer, count in Counter(n.offer for n in self.nodes).items()), Fraction())

    @property
    def rank(self) -> tuple[int, Fraction]:
        return sum(found.pods for found in self.unplaced), self.cost


def lay_out(
    rules: Rules,
    pods: Counter[Group],
    offers: Flags,
    spares: int,
    budget: Budget,
    watch: Watch | None = None,
    quickly: bool = False,
) -> Layout:
    """Each group must fit one of the offers. The bound comes from `rules` alone, without the rules that span nodes."""
    pieces, unplaced = settled_pieces(rules, pods, offers)
    held = Counter[Group]()
    for piece in pieces:
        held.update({group: count * piece.times for group, count in piece.members.items()})
    loose = whole_pieces(rules, held, offers)
    is_zoned = any(tie.is_wide and tie.kind == "spread" for tie in rules.ties) and not _same(pieces, loose)
    is_narrowed = not _same(pieces, loose) or bool(spreads_of(rules, pieces, ()))

    relaxed = Formulation(rules, loose)
    fleet = solve_with_spares(relaxed.problem, spares, budget.share(0.3 if is_narrowed else 1), watch, quickly)
    bound, like = Fraction(fleet.bound, rules.scale), relaxed.nodes(fleet)

    def checked(nodes: list[PlannedNode]) -> Layout:
        return Layout(nodes, bound, [*unplaced, *_refused(rules, nodes)])

    def report(cost: int, _: int) -> None:
        if watch:
            watch(cost, fleet.bound)

    # Nodes in one zone alone would pass a spread over zones, which is not what it is there for. And the
    # check cannot see whether a spare could really take over.
    best = None if is_zoned or (spares and is_narrowed) else checked(like)
    tried = set()
    for stretch in (*_STRETCHES[: 1 if quickly else None], None):
        is_sound = best is not None and len(best.unplaced) == len(unplaced)
        if best and (
            not is_narrowed or (is_sound and (best.cost <= fleet.cost / rules.scale * 1.01 or not budget.left))
        ):
            break
        spreads = spreads_of(rules, pieces, like if stretch else (), stretch or 1)
        levels = tuple((spread.level, spread.nodes) for spread in spreads)
        if levels in tried or not (narrowed := Formulation(rules, pieces, spreads)).problem.is_solvable:
            continue
        tried.add(levels)
        share = 0.4 if any(spread.level for spread in spreads) else 0.9
        found = checked(
            narrowed.nodes(solve_with_spares(narrowed.problem, spares, budget.share(share), report, quickly))
        )
        best = min(best or found, found, key=lambda layout: layout.rank)
        like = list(best.nodes if len(best.unplaced) == len(unplaced) else found.nodes)
    return best or checked(like)


def _refused(rules: Rules, nodes: Sequence[PlannedNode]) -> list[Unplaced]:
    """What the scheduler refuses. Where no rule looks beyond a Pod's own node, a few nodes are checked at a time."""
    if not rules.ties or any(tie.is_wide or tie.kind != "anti-affinity" for tie in rules.ties):
        return check(rules, nodes)
    batches: list[list[PlannedNode]] = [[]]
    kinds: set[Group] = set()
    for node in nodes:
        if len(kinds) >= _PODS_IN_A_BATCH and not kinds.issuperset(node.pods):
            batches.append([])
            kinds = set()
        batches[-1].append(node)
        kinds.update(node.pods)
    return [refusal for batch in batches for refusal in check(rules, batch)]


def _same(pieces: Sequence[Piece], others: Sequence[Piece]) -> bool:
    def outline(found: Sequence[Piece]) -> set[object]:
        return {(frozenset(piece.members.items()), piece.times, piece.offers.tobytes()) for piece in found}

    return outline(pieces) == outline(others)
