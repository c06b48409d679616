"""What the Nodes of the input cost, in the unit of a plan."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from msgspec import Struct

from podledger.analysis.cluster.new_nodes import type_of
from podledger.model.machine_type import INSTANCE_TYPE, Catalogue
from podledger.model.node import Node


class PresentCost(Struct, frozen=True):
    nodes: int
    cost: Fraction
    unpriced: int
    """Those of the nodes whose machine type has no price, and that `cost` leaves out."""


def present_cost(nodes: Sequence[Node], catalogue: Catalogue) -> PresentCost | None:
    if not nodes:
        return None
    by_name = {each.name: each for each in catalogue.types}
    costs = []
    for node in nodes:
        listed = by_name.get(node.metadata.labels.get(INSTANCE_TYPE, ""))
        if catalogue.is_priced:
            costs.append(listed.price if listed else None)
        else:
            machine_type = listed or type_of(node, {})
            costs.append(machine_type.size if machine_type else None)
    known = [cost for cost in costs if cost is not None]
    return PresentCost(len(nodes), sum(known, Fraction()), len(costs) - len(known))
