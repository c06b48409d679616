"""Kueue's part of `check`."""

from __future__ import annotations

from podledger.analysis.checks.failures import AdmittedWithoutNodes, InQueue, OtherQueueCharge
from podledger.analysis.checks.rules import finding
from podledger.model.finding import Finding
from podledger.model.queueing import QUEUE_LABEL
from podledger.reports.queues import wording
from podledger.reports.words import counted


def queue_finding(failure: InQueue | OtherQueueCharge | AdmittedWithoutNodes) -> Finding:
    if isinstance(failure, OtherQueueCharge):
        entry = failure.charge.entry
        return finding("queue-charge-differs", wording.charge_text(failure.charge), entry.ref, entry.locate())
    if isinstance(failure, AdmittedWithoutNodes):
        message = f"Kueue admits it, and the nodes have no room now for {counted(failure.pods, 'Pod')} of it"
        return finding("queue-admits-too-much", message, failure.entry.ref, failure.entry.pod_set.source)
    standing = failure.standing
    owner = standing.owner
    source = owner.source.at(*wording.label_path(owner, QUEUE_LABEL))
    if standing.verdict == "starts":
        return finding(
            "queue-preempts", f"Kueue preempts {wording.victims_text(standing.victims)} for it", owner.ref, source
        )
    message = f"it {wording.verdict_text(standing)}: {wording.cause_text(standing)}"
    fix, remedies = wording.advice_of(standing), wording.remedies_of(standing)
    if standing.verdict == "never":
        return finding("queue-never-admits", message, owner.ref, source, fix, remedies)
    return finding("queue-waits", message, owner.ref, source, fix, remedies)
