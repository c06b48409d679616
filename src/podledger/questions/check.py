"""Is anything wrong?"""

from __future__ import annotations

from collections.abc import Collection

from podledger.analysis.checks.baseline import Baseline, new_findings
from podledger.analysis.checks.gate import Gate
from podledger.analysis.checks.rules import RULES
from podledger.analysis.ledger.charges import Ledger
from podledger.analysis.scenario import Scenario, Selection
from podledger.model.errors import unknown
from podledger.model.finding import SEVERITIES
from podledger.reports.check import CheckReport, OldFindings
from podledger.reports.failures import finding_of

FAIL_ON = (*SEVERITIES, "never")


def check(
    scenario: Scenario,
    selection: Selection,
    *,
    fail_on: str = "error",
    ignore: Collection[str] = (),
    baseline: Baseline | None = None,
    strict: bool = False,
    settings_file: str | None = None,
) -> CheckReport:
    """`ignore` holds rule ids, and `settings_file` names where the defaults came from.

    With a `baseline`, the findings that it has too are only counted.
    """
    if fail_on not in FAIL_ON:
        raise unknown("severity", fail_on, FAIL_ON)
    require_rules(ignore)
    gate = Gate(Ledger(scenario, selection), finding_of, ignore)
    old = None
    if baseline:
        new = new_findings(gate.findings, baseline.findings)
        old = OldFindings(baseline.revision, len(gate.findings) - len(new))
        gate.findings = new
        gate.assumptions += baseline.assumptions
    failing = () if fail_on == "never" else SEVERITIES[: FAIL_ON.index(fail_on) + 1]
    failed = any(finding.severity in failing for finding in gate.findings)
    return CheckReport(gate, failed=failed, strict=strict, settings_file=settings_file, old=old)


def require_rules(ids: Collection[str]) -> None:
    for rule in ids:
        if rule not in RULES:
            raise unknown("rule", rule, RULES)
