"""How full is each node?"""

from __future__ import annotations

from collections.abc import Sequence

from podledger.analysis.nodes.fill import NodeFills
from podledger.analysis.nodes.rows import NodeRows
from podledger.analysis.scenario import Scenario, Selection
from podledger.model.usage import Usage
from podledger.reports.nodes import Depth, NodesReport


def nodes(
    scenario: Scenario,
    selection: Selection,
    *,
    names: Sequence[str] = (),
    depth: Depth = "nodes",
    group_by: str | None = None,
    sort_by: str = "name",
    usage: Usage | None = None,
) -> NodesReport:
    rows = NodeRows(NodeFills(scenario, usage), selection, names, group_by, sort_by)
    return NodesReport(rows, depth, group_by is not None)
