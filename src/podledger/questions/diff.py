"""What does the change cost, and does its rollout finish?"""

from __future__ import annotations

from podledger.analysis.checks.failures import Failure
from podledger.analysis.checks.shortfalls import Shortfalls
from podledger.analysis.diff.changes import Diff
from podledger.analysis.scenario import Scenario, Selection
from podledger.model.inventory import Inventory
from podledger.reports.diff import DiffReport
from podledger.reports.failures import finding_of


def diff(
    old: Inventory | None, scenario: Scenario, selection: Selection, *, strict: bool = False, is_comment: bool = False
) -> DiffReport:
    """The scenario's subject is the new side. With no `old`, it is compared with the state."""
    compared = Diff(old, scenario, selection)
    _add_shortfalls(compared)
    failed = any(change.is_stopped for change in compared.changes)
    return DiffReport(compared, failed=failed, strict=strict, is_comment=is_comment)


def _add_shortfalls(compared: Diff) -> None:
    """What the change brings that has no rollout to stall, such as a Job or a claim, and that `check` fails."""
    applied = compared.applied
    shortfalls = Shortfalls(applied)
    stopped = {change.entry.owner.key for change in compared.changes if change.is_stopped}
    known = stopped | compared.refused_before
    failures: list[Failure] = [each for each in shortfalls.of_objects() if each.object.key not in known]
    changed = {change.entry.key for change in compared.changes if change.change != "unchanged"}
    for entry in applied.ledger.entries:
        is_new = entry.key in changed and entry.owner.key not in stopped
        if is_new and (failure := shortfalls.of_workload(applied.workloads[entry])):
            failures.append(failure)
    compared.findings = [*shortfalls.with_whole_fixes(compared.findings), *map(finding_of, failures)]
    compared.assumptions = list(dict.fromkeys([*compared.assumptions, *shortfalls.assumptions]))
