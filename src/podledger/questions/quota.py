"""How much quota does this need, and is it there?"""

from __future__ import annotations

from podledger.analysis.ledger.charges import Ledger
from podledger.analysis.scenario import Scenario, Selection
from podledger.reports.quota import QuotaReport


def quota(scenario: Scenario, selection: Selection, *, max_rollouts: int | None = None) -> QuotaReport:
    return QuotaReport(Ledger(scenario, selection), max_rollouts)
