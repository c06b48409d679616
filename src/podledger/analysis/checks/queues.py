"""What Kueue holds back, whom it evicts, and where it and the nodes disagree."""

from __future__ import annotations

from collections.abc import Iterator

from podledger.analysis.checks.failures import AdmittedWithoutNodes, Failure, InQueue, OtherQueueCharge
from podledger.analysis.cluster.applied import Applied
from podledger.model.finding import Assumption, assume


def failures(applied: Applied) -> Iterator[Failure]:
    if applied.kueue is None:
        return
    from podledger.analysis.kueue.standings import standings_of

    for standing in standings_of(applied.kueue):
        if standing.verdict != "starts" or standing.victims:
            yield InQueue(standing)
        yield from map(OtherQueueCharge, standing.other_charges)
    for entry in applied.ledger.entries:
        replicas = applied.workloads[entry]
        if replicas.is_admitted_without_nodes and not applied.is_unschedulable(replicas):
            yield AdmittedWithoutNodes(entry, replicas.unscheduled)


def assumptions(applied: Applied) -> Iterator[Assumption]:
    """For a question about growth: Kueue must admit the Pods of a surge or an autoscaler too."""
    if applied.kueue is None:
        return
    from podledger.analysis.kueue.forecast import has_room_to_grow

    for outcome in {outcome.owner.key: outcome for outcome in applied.kueue.shown}.values():
        if outcome.reservation and not has_room_to_grow(outcome, applied.kueue.scheduler):
            yield assume("queue-not-evaluated/growth", outcome.owner.ref)
