"""What is each workload charged?"""

from __future__ import annotations

from typing import TYPE_CHECKING

from podledger.analysis.ledger.charges import Ledger
from podledger.analysis.scenario import Scenario, Selection
from podledger.reports.ledger import LedgerReport

if TYPE_CHECKING:
    from podledger.platforms.prices import Prices


def show(
    scenario: Scenario, selection: Selection, *, sort_by: str | None = None, prices: Prices | None = None
) -> LedgerReport:
    return LedgerReport(Ledger(scenario, selection), sort_by, prices)
