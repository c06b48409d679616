"""Gives each pod set of a Workload its flavors (`pkg/scheduler/flavorassigner`)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import IntEnum
from functools import cache
from typing import NamedTuple, TypeAlias

from podledger.analysis.kueue.preemption import victims_of, without
from podledger.analysis.kueue.quota_tree import QueueNode
from podledger.analysis.kueue.workloads import (
    FlavorResource,
    PodSetAdmission,
    PodSetRequest,
    QueuedWorkload,
    Reason,
    Usage,
)
from podledger.model.kueue import ResourceGroup

SearchStarts: TypeAlias = Mapping[tuple[int, str], int]
"""By a pod set's position and a resource: the position of the flavor at which the search for it begins."""


class Mode(IntEnum):
    """How a request gets its quota, from worst to best."""

    NEVER = 0
    NO_VICTIMS = 1
    PREEMPT = 2
    RECLAIM = 3
    FITS = 4


class _Rating(NamedTuple):
    mode: Mode
    level: int = 0
    """The height of the cohort that it borrows from, or 0."""


class Assignment:
    """The flavors of as many pod sets as were tried."""

    def __init__(self) -> None:
        self.pod_sets: list[PodSetAdmission] = []
        self.usage: Usage = {}
        self.reasons: dict[str, list[Reason]] = {}
        """By pod set. It is empty if everything fits."""
        self.short: set[FlavorResource] = set()
        """What only preemption could give it."""
        self.is_hopeless = False
        """Some resource group has no flavor, even with preemption."""
        self.level = 0
        self.next_starts: dict[tuple[int, str], int] = {}
        """Of the searches that stopped before their last flavor."""


def assign(queue: QueueNode, workload: QueuedWorkload, counts: Sequence[int], starts: SearchStarts) -> Assignment:
    """Takes the pod sets in order, each on top of those before it."""
    search = _Search(queue, workload, starts)
    for position, (pod_set, count) in enumerate(zip(workload.pod_sets, counts, strict=True)):
        search.add_pod_set(position, pod_set, count)
        if search.assignment.is_hopeless:
            break
    return search.assignment


def requests_of(queue: QueueNode | None, pod_set: PodSetRequest, count: int) -> dict[str, int]:
    """Of the whole pod set, in the order in which Kueue takes them."""
    requests = {resource: milli * count for resource, milli in pod_set.requests.items()}
    if queue and "pods" in queue.group_of:
        requests["pods"] = count * 1000
    return {resource: requests[resource] for resource in sorted(requests, key=_fnv1a)}


@cache
def _fnv1a(name: str) -> int:
    digest = 0xCBF29CE484222325
    for byte in name.encode():
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return digest


class _Choice(NamedTuple):
    """The best flavor of one resource group."""

    flavor: str
    ratings: dict[str, _Rating]
    """By resource. It is empty if no flavor will do."""
    reasons: list[Reason]
    next_start: int = 0


class _Search:
    def __init__(self, queue: QueueNode, workload: QueuedWorkload, starts: SearchStarts) -> None:
        self._queue = queue
        self._workload = workload
        self._starts = starts
        self._fungibility = queue.spec.flavor_fungibility
        self._preempts_last = (
            self._fungibility.when_can_preempt == "TryNextFlavor"
            and self._fungibility.preference == "BorrowingOverPreemption"
        )
        self.assignment = Assignment()

    def add_pod_set(self, position: int, pod_set: PodSetRequest, count: int) -> None:
        requests = requests_of(self._queue, pod_set, count)
        choices: dict[str, _Choice] = {}
        reasons: list[Reason] = []
        for resource, milli in requests.items():
            group = self._queue.group_of.get(resource)
            if resource in choices or (group is None and not milli):
                continue
            if group is None:
                choice = _Choice("", {}, [Reason("uncovered", resource=resource)])
            else:
                choice = self._choose(group, pod_set, requests, self._starts.get((position, resource), 0))
            if not choice.ratings:
                self.assignment.is_hopeless = True
                self.assignment.reasons[pod_set.name] = choice.reasons
                return
            choices.update(dict.fromkeys(choice.ratings, choice))
            reasons += choice.reasons
        if reasons:
            self.assignment.reasons[pod_set.name] = reasons
        for resource, choice in choices.items():
            self._record(position, resource, requests[resource], choice)
        flavors = {resource: choice.flavor for resource, choice in choices.items()}
        usage = {resource: requests[resource] for resource in choices}
        self.assignment.pod_sets.append(PodSetAdmission(pod_set.name, count, flavors, usage))

    def _record(self, position: int, resource: str, milli: int, choice: _Choice) -> None:
        assignment, key, rating = self.assignment, FlavorResource(choice.flavor, resource), choice.ratings[resource]
        assignment.usage[key] = assignment.usage.get(key, 0) + milli
        assignment.level = max(assignment.level, rating.level)
        if rating.mode != Mode.FITS:
            assignment.short.add(key)
        if choice.next_start:
            assignment.next_starts[position, resource] = choice.next_start

    def _choose(self, group: ResourceGroup, pod_set: PodSetRequest, requests: dict[str, int], start: int) -> _Choice:
        """Follows `findFlavorForPodSets`."""
        covered = {resource: milli for resource, milli in requests.items() if resource in group.covered_resources}
        if self._preempts_last and (choice := self._best_that_fits(group, pod_set, covered, start)):
            return choice
        reasons: list[Reason] = []
        best, best_rating = _Choice("", {}, reasons), _Rating(Mode.NEVER)
        for index in range(start, len(group.flavors)):
            flavor = group.flavors[index].name
            if flavor in pod_set.barred:
                reasons.append(pod_set.barred[flavor])
                continue
            ratings = {
                name: self._rate(FlavorResource(flavor, name), milli, reasons) for name, milli in covered.items()
            }
            rating = min(ratings.values(), key=self._preference)
            if self._ends_search(rating):
                best, best_rating = _Choice(flavor, ratings, reasons, (index + 1) % len(group.flavors)), rating
                break
            if self._preference(rating) > self._preference(best_rating):
                best, best_rating = _Choice(flavor, ratings, reasons), rating
        if best_rating.mode == Mode.FITS:
            reasons.clear()
        return best

    def _best_that_fits(
        self, group: ResourceGroup, pod_set: PodSetRequest, covered: dict[str, int], start: int
    ) -> _Choice | None:
        """A short cut, which seeks no victims for the flavors that one which fits would beat anyway."""
        queue, earlier = self._queue, self.assignment.usage
        best, best_level = None, 0
        for index in range(start, len(group.flavors)):
            flavor, ratings, level = group.flavors[index].name, {}, 0
            for resource, milli in covered.items():
                key = FlavorResource(flavor, resource)
                total = earlier.get(key, 0) + milli
                if flavor in pod_set.barred or total > queue.free(key):
                    break
                ratings[resource] = _Rating(Mode.FITS, queue.lowest_that_holds(key, total).height)
                level = max(level, ratings[resource].level)
            else:
                if self._ends_search(_Rating(Mode.FITS, level)):
                    return _Choice(flavor, ratings, [], (index + 1) % len(group.flavors))
                if best is None or level < best_level:
                    best, best_level = _Choice(flavor, ratings, []), level
        return best

    def _rate(self, key: FlavorResource, request: int, reasons: list[Reason]) -> _Rating:
        """Follows `fitsResourceQuota`. Unless the request fits, it adds to `reasons`."""
        queue, earlier = self._queue, self.assignment.usage.get(key, 0)
        total, free = earlier + request, queue.free(key)
        if total > free and total > (most := queue.most(key)):
            reasons.append(Reason("too-large", *key, request, earlier, most))
            return _Rating(Mode.NEVER)
        lender = queue.lowest_that_holds(key, total)
        if total <= free:
            return _Rating(Mode.FITS, lender.height)
        reasons.append(Reason("in-use", *key, request, earlier, free))
        may_preempt_to_borrow = queue.spec.preemption.borrow_within_cohort.policy != "Never"
        if not (total <= queue.total[key] or lender.parent or may_preempt_to_borrow):
            return _Rating(Mode.NEVER)
        victims = victims_of(queue, self._workload, {key: total}, (key,))
        if not victims:
            return _Rating(Mode.NO_VICTIMS, lender.height)
        with without(victims):
            level = queue.lowest_that_holds(key, total).height
        return _Rating(Mode.PREEMPT if any(victim.queue is queue for victim in victims) else Mode.RECLAIM, level)

    def _preference(self, rating: _Rating) -> tuple[int, int, int]:
        """Follows `isPreferred`. Higher is better."""
        mode, level = rating
        if mode == Mode.NEVER:
            return 0, 0, 0
        if self._fungibility.preference == "PreemptionOverBorrowing":
            return min(mode, Mode.PREEMPT), -level, mode
        return min(mode, Mode.PREEMPT), mode, -level

    def _ends_search(self, rating: _Rating) -> bool:
        if rating.mode < Mode.PREEMPT or (rating.level and self._fungibility.when_can_borrow == "TryNextFlavor"):
            return False
        return rating.mode == Mode.FITS or self._fungibility.when_can_preempt != "TryNextFlavor"
