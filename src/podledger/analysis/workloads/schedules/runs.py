"""The minutes in which one CronJob has Jobs running."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeAlias

from podledger.analysis.workloads.schedules.days import DAYS, EVERY_DAY, DaySet, days_of, shifted, split, utc_offsets
from podledger.kube.cron import Schedule

DAY = 24 * 60
"""In minutes, as every time here is."""
Interval: TypeAlias = tuple[int, int]
"""A Job runs from the first minute of a UTC day up to, and not including, the second."""


class Rules(NamedTuple):
    """What decides when a CronJob's Jobs run, besides its schedule."""

    time_zone: str
    length: int
    concurrency_policy: str
    starting_deadline: int | None


class Runs:
    """Hashed by identity. `by_days` has the runs of each kind of day, and leaves out days with none."""

    def __init__(
        self, by_days: dict[DaySet, list[Interval]], schedule: Schedule | None = None, rules: Rules | None = None
    ) -> None:
        self.by_days = by_days
        self.schedule = schedule
        self.rules = rules
        """These two are None where the Jobs are taken to run at any time."""
        self.most_jobs = max(map(_most_at_once, by_days.values()), default=0)

    def on(self, day: int) -> Sequence[Interval]:
        bit = 1 << day
        return next((intervals for days, intervals in self.by_days.items() if days & bit), ())

    def jobs_at(self, day: int, minute: int) -> int:
        return _jobs_at(self.on(day), minute)

    def days_with(self, jobs: int, minute: int) -> DaySet:
        """Returns the days on which at least so many Jobs run in that minute."""
        return sum(days for days, intervals in self.by_days.items() if _jobs_at(intervals, minute) >= jobs)

    @cached_property
    def mean_jobs(self) -> Fraction:
        """How many run on average."""
        minutes = 0
        for days, intervals in self.by_days.items():
            minutes += days.bit_count() * sum(end - start for start, end in intervals)
        return Fraction(minutes, DAYS * DAY)


@lru_cache(maxsize=64)
def at_any_time(jobs: int) -> Runs:
    return Runs({EVERY_DAY: [(0, DAY)] * jobs})


@lru_cache(maxsize=4096)
def runs_of(schedule: Schedule, rules: Rules) -> Runs:
    """The time zone must exist."""
    started = days_of(schedule.days)
    # A run that Forbid has put off ends up to a whole run later.
    reach = rules.length * (2 if rules.concurrency_policy == "Forbid" else 1)
    by_days: dict[DaySet, list[Interval]] = {}
    for offset, season in (utc_offsets(rules.time_zone) or {}).items():
        # These are the local days, counted from a UTC day, whose runs can reach into it.
        earliest = -((schedule.starts[-1] - offset + reach - 1) // DAY)
        latest = -((schedule.starts[0] - offset) // DAY)
        if rules.concurrency_policy == "Forbid" and schedule.starts[-1] + rules.length > DAY + schedule.starts[0]:
            earliest -= 1
        starting = {later: shifted(started, -later) for later in range(earliest, latest + 1)}
        kinds = [season]
        for days in starting.values():
            kinds = list(split(kinds, days))
        for kind in kinds:
            midnights = [later * DAY - offset for later, days in starting.items() if days & kind]
            intervals = _intervals([midnight + start for midnight in midnights for start in schedule.starts], rules)
            if within := [(max(0, start), min(DAY, end)) for start, end in intervals if start < DAY and end > 0]:
                by_days[kind] = within
    return Runs(by_days, schedule, rules)


def _intervals(starts: Sequence[int], rules: Rules) -> list[Interval]:
    """Under Allow each start is a Job of its own. Otherwise there is one at a time, so runs that touch are joined."""
    length = rules.length
    if rules.concurrency_policy == "Allow":
        return [(start, start + length) for start in starts]
    intervals: list[Interval] = []
    for start in starts:
        if not intervals or start > intervals[-1][1]:
            intervals.append((start, start + length))
            continue
        since, until = intervals[-1]
        delay = 0
        if rules.concurrency_policy == "Forbid":
            # The missed run starts when the last one ends, unless that is past its startingDeadlineSeconds.
            delay = min(until - start, length, length if rules.starting_deadline is None else rules.starting_deadline)
        intervals[-1] = since, max(until, start + delay + length)
    return intervals


def _jobs_at(intervals: Sequence[Interval], minute: int) -> int:
    return sum(start <= minute < end for start, end in intervals)


def _most_at_once(intervals: Sequence[Interval]) -> int:
    """Both the starts and the ends are in order."""
    ends = [end for _, end in intervals]
    return max(started - bisect_right(ends, start) for started, (start, _) in enumerate(intervals, 1))
