"""The ledger judges a first Pod alone, so its quota fix would let just that one in. Reports offer the whole one."""

from __future__ import annotations

from collections.abc import Iterable

from podledger.analysis.ledger.charges import Ledger
from podledger.model.finding import Finding


def with_whole_fixes(ledger: Ledger, findings: Iterable[Finding] | None = None) -> list[Finding]:
    """For a command that judges no rollout itself. By default these are the ledger's own findings."""
    findings = ledger.findings if findings is None else findings
    if not any(entry.rejection and entry.rejection.remedies for entry in ledger.entries):
        return list(findings)
    # Only a refusal pays for these imports, and for the apply.
    from podledger.analysis.checks.shortfalls import Shortfalls
    from podledger.analysis.cluster.applied import Applied
    from podledger.analysis.diff.replaced import rollouts_of

    return list(Shortfalls(rollouts_of(Applied(ledger, with_nodes=False))).with_whole_fixes(findings))
