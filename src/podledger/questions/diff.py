"""What does the change cost, and does its rollout finish?"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from podledger.analysis.checks.change_gate import ChangeGate
from podledger.analysis.diff.changes import Diff
from podledger.questions.environments import for_each
from podledger.questions.failing import fails
from podledger.reports.base import BaseReport
from podledger.reports.diff import DiffReport
from podledger.reports.failures import finding_of
from podledger.workspace.changes import Sides, sides
from podledger.workspace.needs import PLACING
from podledger.workspace.options import Options
from podledger.workspace.workspace import Workspace, open_workspace


def diff(options: Options, old_sources: Sequence[Any] = (), *, is_comment: bool = False) -> BaseReport:
    """The options' sources are the new side. The old one is `old_sources`, else `options.base`, else the state."""
    workspace = open_workspace(options, PLACING)
    return for_each(sides(workspace, old_sources), lambda case: compare(case, workspace, is_comment), options.progress)


def change_gate(case: Sides, workspace: Workspace) -> ChangeGate:
    return ChangeGate(Diff(case.old, case.scenario, workspace.selection), finding_of, workspace.options.ignore)


def compare(case: Sides, workspace: Workspace, is_comment: bool = False) -> DiffReport:
    """Judges the change to one environment."""
    options = workspace.options
    gate = change_gate(case, workspace)
    return DiffReport(gate, failed=fails(gate.findings, options), strict=bool(options.strict), is_comment=is_comment)
