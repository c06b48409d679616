"""What does the change cost, and does its rollout finish?"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from podledger.analysis.checks.failures import Failure
from podledger.analysis.checks.shortfalls import Shortfalls
from podledger.analysis.diff.changes import Diff
from podledger.model.finding import Finding
from podledger.questions.environments import for_each
from podledger.questions.failing import fails
from podledger.reports.base import BaseReport
from podledger.reports.diff import DiffReport
from podledger.reports.failures import finding_of
from podledger.workspace.changes import Sides, sides
from podledger.workspace.needs import PLACING
from podledger.workspace.options import Options
from podledger.workspace.workspace import open_workspace


def diff(options: Options, old_sources: Sequence[Any] = (), *, is_comment: bool = False) -> BaseReport:
    """The options' sources are the new side. The old one is `old_sources`, else `options.base`, else the state."""
    workspace = open_workspace(options, PLACING)
    resolved = workspace.options

    def compare(case: Sides) -> DiffReport:
        compared = Diff(case.old, case.scenario, workspace.selection)
        _add_shortfalls(compared)
        compared.findings = [finding for finding in compared.findings if finding.rule not in resolved.ignore]
        rules = {
            "update-refused" if change.refusal else "rollout-stalls" for change in compared.changes if change.is_stopped
        }
        failed = fails([Finding(rule, "error", "") for rule in rules.difference(resolved.ignore)], resolved)
        return DiffReport(compared, failed=failed, strict=bool(resolved.strict), is_comment=is_comment)

    return for_each(sides(workspace, old_sources), compare, options.progress)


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
