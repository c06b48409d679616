"""Does `kubectl drain` finish?"""

from __future__ import annotations

from collections.abc import Sequence

from podledger.analysis.drain.outcomes import Drain
from podledger.analysis.scenario import Scenario
from podledger.model.errors import InputError
from podledger.model.meta import LabelSelector
from podledger.platforms.names import SERVERLESS
from podledger.reports.drain import DrainReport


def drain(
    scenario: Scenario,
    *,
    names: Sequence[str] = (),
    selector: LabelSelector | None = None,
    each: bool = False,
    strict: bool = False,
) -> DrainReport:
    """The nodes that are named or selected go together, unless `each` is set. With neither, every node goes alone."""
    require_nodes(scenario.target.platform)
    result = Drain(scenario, names, selector, each)
    return DrainReport(result, failed=any(node.has_failed for node in result.nodes), strict=strict)


def require_nodes(platform: str) -> None:
    if platform in SERVERLESS:
        raise InputError(f"{platform} has no nodes to drain", "leave out --platform")
