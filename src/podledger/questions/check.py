"""Is anything wrong?"""

from __future__ import annotations

from collections.abc import Iterable

from podledger.analysis.checks.baseline import Baseline, new_findings
from podledger.analysis.checks.gate import Gate
from podledger.analysis.ledger.charges import Ledger
from podledger.analysis.scenario import Scenario, Selection
from podledger.model.errors import InputError, nearest
from podledger.model.finding import NOT_RENDERED
from podledger.model.pod import Pod
from podledger.model.workload import Workload
from podledger.questions.environments import for_each
from podledger.questions.failing import fails
from podledger.reports.base import BaseReport
from podledger.reports.check import CheckReport, OldFindings
from podledger.reports.failures import finding_of
from podledger.workspace.needs import PLACING
from podledger.workspace.options import Options
from podledger.workspace.workspace import Workspace, open_workspace


def check(options: Options) -> BaseReport:
    """With `options.base`, the findings that that revision had too are only counted."""
    workspace = open_workspace(options, PLACING)
    gates: list[Gate] = []

    def judge(scenario: Scenario, baseline: Baseline | None = None) -> BaseReport:
        gates.append(Gate(Ledger(scenario, workspace.selection), finding_of, workspace.options.ignore))
        return _report(gates[-1], baseline, workspace)

    if options.base is None:
        report = for_each(workspace.scenarios, judge, options.progress)
    else:
        from podledger.workspace.changes import Baselined, with_baselines

        def judge_change(case: Baselined, revision: str = options.base) -> BaseReport:
            old = Gate(Ledger(case.then, workspace.selection), finding_of, case.ignored_then) if case.then else None
            return judge(case.now, Baseline(revision, old.findings if old else (), case.assumptions))

        report = for_each(with_baselines(workspace, options.base), judge_change, options.progress)
    _require_selected([gate.ledger for gate in gates], options)
    return report


def _report(gate: Gate, baseline: Baseline | None, workspace: Workspace) -> CheckReport:
    old = None
    if baseline:
        new = new_findings(gate.findings, baseline.findings)
        old = OldFindings(baseline.revision, len(gate.findings) - len(new))
        gate.findings = new
        gate.assumptions += baseline.assumptions
    options = workspace.options
    failed = fails(gate.findings, options)
    return CheckReport(gate, failed=failed, strict=bool(options.strict), settings_file=workspace.settings.file, old=old)


def _require_selected(ledgers: Iterable[Ledger], options: Options) -> None:
    """A misspelt `-n` or `-l` must not pass a gate that then looked at nothing."""
    selection = options.selection
    if selection == Selection():
        return
    namespaces: set[str] = set()
    for ledger in ledgers:
        scenario = ledger.scenario
        if ledger.entries or any(finding.rule == NOT_RENDERED for finding in scenario.findings):
            return
        reported = [item for item in scenario.objects.values() if item.namespace and scenario.is_reported(item)]
        # An object that only landed in that namespace because -n put it there is no sign of a right name.
        deciding = [item for item in reported if isinstance(item, Workload | Pod)] or reported
        if any(selection.shows(item.namespace, item.metadata.labels) for item in deciding):
            return
        namespaces.update(item.namespace for item in deciding)
    if not namespaces:
        return
    if selection.namespace is None or selection.namespace in namespaces:
        raise InputError(f"-l {options.selector} selects nothing", "check it against the workloads' labels")
    guess = nearest(selection.namespace, namespaces)
    fix = f"did you mean {guess}?" if guess else f"the input has {', '.join(sorted(namespaces)[:20])}"
    raise InputError(f"-n {selection.namespace} selects nothing", fix)
