"""What does the change cost, and does its rollout finish?"""

from __future__ import annotations

from podledger.analysis.diff.changes import Diff
from podledger.analysis.scenario import Scenario, Selection
from podledger.model.inventory import Inventory
from podledger.reports.diff import DiffReport


def diff(
    old: Inventory | None, scenario: Scenario, selection: Selection, *, strict: bool = False, is_comment: bool = False
) -> DiffReport:
    """The scenario's subject is the new side. With no `old`, it is compared with the state."""
    compared = Diff(old, scenario, selection)
    failed = any(
        change.refusal or (change.rollout and change.rollout.verdict == "stalls") for change in compared.changes
    )
    return DiffReport(compared, failed=failed, strict=strict, is_comment=is_comment)
