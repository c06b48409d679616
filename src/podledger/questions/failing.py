"""Which findings make an answer a failure."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

from podledger.model.finding import NOT_RENDERED, SEVERITIES, Finding
from podledger.reports.base import BaseReport
from podledger.workspace.options import Options

R = TypeVar("R", bound=BaseReport)


def fails(findings: Iterable[Finding], options: Options) -> bool:
    """Whether one is at least as severe as `--fail-on`."""
    if options.fail_on == "never":
        return False
    least = SEVERITIES.index(options.fail_on or "error")
    return any(SEVERITIES.index(finding.severity) <= least for finding in findings)


def failing_if_not_rendered(report: R, options: Options) -> R:
    """For `fit` and `drain`, whose answer says nothing of the Pods that were not seen."""
    report.findings = [finding for finding in report.findings if finding.rule not in options.ignore]
    if any(finding.rule == NOT_RENDERED for finding in report.findings):
        report.failed = report.has_failure = True
    return report
