"""Does `kubectl drain` finish?"""

from __future__ import annotations

from collections.abc import Sequence

from podledger.analysis.drain.outcomes import Drain
from podledger.analysis.scenario import Scenario
from podledger.model.errors import InputError
from podledger.platforms.names import SERVERLESS
from podledger.questions.environments import for_each
from podledger.questions.failing import failing_if_not_rendered
from podledger.reports.base import BaseReport
from podledger.reports.drain import DrainReport
from podledger.workspace.needs import PLACING
from podledger.workspace.options import Options
from podledger.workspace.workspace import open_workspace


def drain(options: Options, *, names: Sequence[str] = (), each: bool = False) -> BaseReport:
    """The nodes that are named or selected go together, unless `each` is set. With neither, every node goes alone."""
    workspace = open_workspace(options, PLACING)
    _require_nodes(workspace.options.target.platform)

    def answer(scenario: Scenario) -> DrainReport:
        _require_nodes(scenario.target.platform)
        result = Drain(scenario, names, workspace.selection.labels, each)
        failed = any(node.has_failed for node in result.nodes)
        report = DrainReport(result, failed=failed, strict=bool(workspace.options.strict))
        return failing_if_not_rendered(report, workspace.options)

    return for_each(workspace.scenarios, answer, options.progress)


def _require_nodes(platform: str) -> None:
    if platform in SERVERLESS:
        raise InputError(f"{platform} has no nodes to drain", "leave out --platform")
