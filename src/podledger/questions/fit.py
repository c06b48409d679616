"""Does it schedule, and if not, why?"""

from __future__ import annotations

from collections.abc import Sequence

from podledger.analysis.fit.outcomes import Fit
from podledger.analysis.scenario import Scenario, Selection
from podledger.kube.scheduler.scoring import Strategy
from podledger.model.errors import InputError
from podledger.platforms.names import SERVERLESS
from podledger.reports.fit import FitReport


def fit(
    scenario: Scenario,
    selection: Selection,
    *,
    pools: Sequence[str] = (),
    strategy: Strategy = "least-allocated",
    headroom: bool = False,
    drains: Sequence[str] = (),
    strict: bool = False,
) -> FitReport:
    """`pools` describe nodes to invent, and `drains` name or select nodes to lose."""
    require_nodes(scenario.target.platform)
    added: list[str] = []
    if pools:
        from podledger.analysis.fit.invented_nodes import with_invented_nodes

        scenario, added = with_invented_nodes(scenario, pools)
    placed = Fit(scenario, selection, strategy=strategy, drains=drains, added=added, with_headroom=headroom)
    return FitReport(placed, failed=any(outcome.pending for outcome in placed.outcomes), strict=strict)


def require_nodes(platform: str) -> None:
    if platform in SERVERLESS:
        fix = f"podledger show --platform {platform} gives its sizes"
        raise InputError(f"{platform} has no nodes to fit on", fix)
