"""The smallest changes that would let a Workload start now. Each is tried on the scheduler before it is offered."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from podledger.analysis.kueue.admission import KueueAdmission
from podledger.analysis.kueue.attempts import attempt
from podledger.analysis.kueue.flavors import requests_of
from podledger.analysis.kueue.outcomes import Outcome
from podledger.analysis.kueue.quota_tree import QueueNode
from podledger.analysis.kueue.workloads import Behind, FlavorResource, QueuedWorkload, Usage
from podledger.analysis.workloads.queue_membership import integration_of

_MOST_AHEAD = 50
"""With more Workloads before it in its queue, no larger quota is sought: they would take it first."""


class FewerPods(NamedTuple):
    most: int
    """The Job's parallelism, or the replicas of a kind that has a Workload for each."""


class HigherPriority(NamedTuple):
    name: str
    victims: list[QueuedWorkload]


class MoreQuota(NamedTuple):
    queue: QueueNode
    increases: Usage


class DeleteHead(NamedTuple):
    """The head of a StrictFIFO queue can never start, and only it is in the way."""

    head: QueuedWorkload


Fix: TypeAlias = FewerPods | HigherPriority | MoreQuota | DeleteHead


class Fixer:
    def __init__(self, admission: KueueAdmission) -> None:
        self._admission = admission
        self._scheduler = admission.scheduler

    def fixes(self, outcome: Outcome) -> Iterator[Fix]:
        """For a Workload that lacks quota, or waits for its turn."""
        workload = outcome.workload
        if workload.fault:
            return
        queue = self._scheduler.queues[workload.cluster_queue]
        yield from self._delete_head(queue, outcome)
        yield from self._fewer_pods(queue, outcome)
        yield from self._higher_priority(queue, workload)
        yield from self._more_quota(queue, outcome)

    def _victims(self, queue: QueueNode, workload: QueuedWorkload) -> list[QueuedWorkload] | None:
        """Returns None unless it starts now, leaving aside its place in the queue."""
        result = attempt(queue, workload)
        if not result.passes or self._scheduler.no_longer_fits(queue, workload, result):
            return None
        return [victim.workload for victim in result.victims]

    def _delete_head(self, queue: QueueNode, outcome: Outcome) -> Iterator[DeleteHead]:
        if not isinstance(outcome.last, Behind):
            return
        head, second = self._scheduler.waiting_in(queue)[:2]
        is_hopeless = head.fault or attempt(queue, head).assignment.is_hopeless
        if is_hopeless and second is outcome.workload and self._victims(queue, second) is not None:
            yield DeleteHead(head)

    def _fewer_pods(self, queue: QueueNode, outcome: Outcome) -> Iterator[FewerPods]:
        workload, integration = outcome.workload, integration_of(outcome.owner)
        if outcome.submission and outcome.submission.copies > 1:
            siblings = [other for other in self._admission.outcomes if other.submission is outcome.submission]
            if started := sum(bool(sibling.reservation) for sibling in siblings):
                yield FewerPods(started)
            return
        is_resizable = integration and integration.framework in ("batch/job", "statefulset")
        if not is_resizable or len(workload.pod_sets) != 1 or self._scheduler.blocker_of(queue, workload):
            return
        pod_set = workload.pod_sets[0]

        def fails(count: int) -> bool:
            smaller = replace(workload, pod_sets=[replace(pod_set, count=count, min_count=None)])
            return self._victims(queue, smaller) is None

        most = bisect_left(range(1, pod_set.count), True, key=fails)
        if most and not fails(most):
            yield FewerPods(most)

    def _higher_priority(self, queue: QueueNode, workload: QueuedWorkload) -> Iterator[HigherPriority]:
        for name, value in sorted(self._admission.catalogue.priorities.items(), key=lambda named: named[1]):
            higher = replace(workload, priority=value)
            if value > workload.priority and not self._scheduler.blocker_of(queue, higher):
                victims = self._victims(queue, higher)
                if victims is not None:
                    yield HigherPriority(name, victims)
                    return

    def _more_quota(self, queue: QueueNode, outcome: Outcome) -> Iterator[MoreQuota]:
        """The Workloads before it take their share of any new quota first, and its own replicas must all start."""
        waiting = self._scheduler.waiting_in(queue)
        wanted = [workload for workload in waiting if workload.owner == outcome.workload.owner]
        line = waiting[: waiting.index(wanted[-1]) + 1]
        if len(line) > _MOST_AHEAD:
            return
        increases: Usage = {}
        for _ in range(2 * len(line) + 2):
            shortfall = self._first_shortfall(queue, line, wanted, increases)
            if shortfall is None:
                yield MoreQuota(queue, increases)
            if not shortfall:
                return
            for key, milli in shortfall.items():
                increases[key] = increases.get(key, 0) + milli

    def _first_shortfall(
        self, queue: QueueNode, line: list[QueuedWorkload], wanted: list[QueuedWorkload], increases: Usage
    ) -> Usage | None:
        """Admits the line under a larger quota. Returns None if all of `wanted` start, and nothing if none would do."""
        scheduler = self._scheduler
        with scheduler.journal.fork():
            for key, milli in increases.items():
                queue.change(key, quota=milli)
                scheduler.journal.record(_lower_quota, queue, key, milli)
            for workload in line:
                if not workload.fault and self._victims(queue, workload) is not None:
                    scheduler.admit(queue, workload, attempt(queue, workload))
                elif workload in wanted or queue.is_strict:
                    return {} if workload.fault else _shortfall(queue, workload)
        return None if increases else {}


def _lower_quota(queue: QueueNode, key: FlavorResource, milli: int) -> None:
    queue.change(key, quota=-milli)


def _shortfall(queue: QueueNode, workload: QueuedWorkload) -> Usage:
    """What the queue lacks for it, in the flavor of each resource group that comes nearest."""
    usage: Usage = {}
    for pod_set in workload.pod_sets:
        requests = requests_of(queue, pod_set, min(pod_set.count, pod_set.min_count or pod_set.count))
        if any(milli and resource not in queue.group_of for resource, milli in requests.items()):
            return {}
        for group in queue.spec.resource_groups:
            covered = {name: milli for name, milli in requests.items() if name in group.covered_resources}
            options = [
                _with(usage, flavor.name, covered) for flavor in group.flavors if flavor.name not in pod_set.barred
            ]
            if covered and not options:
                return {}
            usage = min(options, key=lambda option: _share_lacking(queue, option), default=usage)
    return {key: milli - queue.balance(key) for key, milli in usage.items() if milli > queue.free(key)}


def _with(usage: Usage, flavor: str, requests: dict[str, int]) -> Usage:
    added = {FlavorResource(flavor, resource): milli for resource, milli in requests.items()}
    return usage | {key: usage.get(key, 0) + milli for key, milli in added.items()}


def _share_lacking(queue: QueueNode, usage: Usage) -> float:
    return sum(1 - queue.balance(key) / milli for key, milli in usage.items() if milli > queue.free(key))
