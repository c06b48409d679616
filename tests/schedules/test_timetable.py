"""When CronJobs run together. Expected values are derived by hand, or by stepping through real dates with cronsim."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim

from podledger.analysis.workloads.schedules.runs import Rules, runs_of
from podledger.analysis.workloads.schedules.timetable import Timetable
from podledger.kube.cron import parse_schedule
from tests.schedules.cron_jobs import cron_job, finished_job
from tests.support import report, run


def peak(*objects, state=()):
    answer = report("show", list(objects), *(["--state", state] if state else []))
    return answer["total"]["peak"]["requests"].get("cpu", 0)


def when(*objects):
    return report("quota", list(objects))["namespaces"][0]["cronJobs"]["busiest"][0]["when"]


@pytest.mark.parametrize(
    ("first", "second", "together"),
    [
        ("0 1 * * *", "9 1 * * *", "01:09 UTC every day"),
        ("0 1 * * *", "10 1 * * *", None),
        ("55 23 * * 6", "0 0 * * SUN", "00:00 UTC on Sundays"),
        ("0 0 * * 1-5", "0 0 * * 0,6", None),
        ("0 0 * * 1-5", "@daily", "00:00 UTC from Monday to Friday"),
        ("@monthly", "@weekly", "00:00 UTC on day 1 of the month if that is a Sunday"),
        ("0 0 1 * *", "0 0 15 * *", None),
        (
            "55 23 31 * *",
            "0 0 1 * *",
            "00:00 UTC on day 1 of the month in January, February, April, June, August and 2 more",
        ),
        ("0 0 29 2 *", "0 0 * * MON", "00:00 UTC on day 29 of the month if that is a Monday in February"),
        ("0 0 * 1 *", "0 0 * 2 *", None),
        # Either kind of day is enough where both are restricted, and a step is a restriction.
        ("0 0 1 * 1", "0 0 2 * ?", "00:00 UTC on day 2 of the month if that is a Monday"),
        ("0 0 */2 * 1", "0 0 3 * *", "00:00 UTC on day 3 of the month"),
        # A step from Monday ends on Saturday, since there is no 7.
        ("0 0 * * 1/2", "0 0 * * 0", None),
        ("0 0 31 2 *", "* * * * *", None),
        ("CRON_TZ=Asia/Kolkata 30 5 * * *", "0 0 * * *", "00:00 UTC every day"),
        ("CRON_TZ=Asia/Tokyo 0 8 * * MON", "0 23 * * SUN", "23:00 UTC on Sundays"),
        ("CRON_TZ=Europe/Berlin 0 3 * * *", "0 1 * * *", "01:00 UTC from March to October"),
        ("CRON_TZ=Europe/Berlin 0 3 * * *", "0 2 * * *", "02:00 UTC from October to March"),
        ("CRON_TZ=Europe/Berlin 0 3 * * *", "CRON_TZ=Europe/Berlin 0 2 * * *", None),
        ("@every 6h", "17 4 * * *", "04:17 UTC every day"),
    ],
)
def test_two_runs_of_ten_minutes(first, second, together):
    both = cron_job("a", first), cron_job("b", second)
    assert peak(*both) == (2 if together else 1)
    assert not together or when(*both) == together


@pytest.mark.parametrize(
    ("policy", "schedule", "minutes", "jobs"),
    [
        ("Allow", "*/5 * * * *", 12, 3),
        ("Allow", "*/5 * * * *", 5, 1),
        ("Allow", "0 0 * * *", 49 * 60, 3),
        ("Allow", "0 0 * * 0", 20 * 24 * 60, 3),
        ("Allow", "@every 90s", 6, 4),
        ("Allow", "* * * * *", None, 1),
        ("Forbid", "*/5 * * * *", 12, 1),
        ("Replace", "*/5 * * * *", 12, 1),
    ],
)
def test_a_cron_job_overlaps_itself_only_where_it_is_allowed(policy, schedule, minutes, jobs):
    assert peak(cron_job("a", schedule, minutes, policy=policy, job={"parallelism": 2})) == 2 * jobs


def test_a_run_that_forbid_puts_off_starts_late_unless_its_deadline_has_passed():
    """The run of 01:05 waits until 01:10, and so lasts until 01:20."""
    later = cron_job("b", "18 1 * * *")
    assert peak(cron_job("a", "0,5 1 * * *"), later) == 2
    assert peak(cron_job("a", "0,5 1 * * *", startingDeadlineSeconds=60), later) == 1
    assert peak(cron_job("a", "0,5 1 * * *", policy="Replace"), later) == 1


def test_a_run_lasts_as_its_longest_job_did_else_its_deadline_else_half_an_hour():
    later = cron_job("b", "0 2 * * *")
    long, unbounded = cron_job("a", "0 1 * * *", 120), cron_job("a", "0 1 * * *", None)
    assert peak(long, later) == 2
    assert peak(long, later, state=[finished_job("a", 1, 20), finished_job("a", 2, 60)]) == 1
    assert peak(unbounded, later, state=[finished_job("a", 1, 20), finished_job("a", 2, 61)]) == 2
    assert peak(cron_job("a", "0 1 * * *", 30), later, state=[finished_job("a", 1, 90)]) == 1
    assert peak(unbounded, cron_job("b", "30 1 * * *")) == 1
    assert peak(unbounded, cron_job("b", "29 1 * * *")) == 2
    [assumed] = report("quota", [unbounded, later])["assumptions"]
    assert "1 of 2 CronJobs" in assumed["message"]
    assert "30 minutes" in assumed["message"]


def test_a_snapshot_keeps_schedules_and_lengths(tmp_path):
    state = [cron_job("a", "0 2 * * *", None, timeZone="Asia/Dubai"), finished_job("a", 1, 61)]
    state += [cron_job("b", "0 23 * * *"), cron_job("c", "0 5 * * *")]
    (tmp_path / "saved.json").write_text(run("snapshot", "--state", state).out)
    assert report("show", "--state", tmp_path / "saved.json")["total"]["peak"]["requests"]["cpu"] == 2


@pytest.mark.parametrize(
    ("fields", "said", "complete"),
    [
        ({"schedule": None}, "as in an older snapshot", True),
        ({"schedule": "0 0 L * *"}, "would refuse its schedule", False),
        ({"schedule": "0 0 * * 7"}, "would refuse its schedule", False),
        ({"schedule": "0 0 0 * * *"}, "would refuse its schedule", False),
        ({"schedule": "@every soon"}, "would refuse its schedule", False),
        ({"timeZone": "../Mars"}, "knows no time zone", False),
    ],
)
def test_a_schedule_that_cannot_be_read_may_run_at_any_time(fields, said, complete):
    unread = cron_job("a", "0 0 * * *")
    unread["spec"] |= fields
    answer = report("show", [unread, cron_job("b", "0 5 * * *")])
    assert (answer["total"]["peak"]["requests"]["cpu"], answer["complete"]) == (2, complete)
    assert any(said in assumed["message"] for assumed in answer["assumptions"])


def stepped_peak(cron_jobs):
    """Steps through a year, which has each of these days of the month on each day of the week."""
    changes = Counter()
    for schedule, zone, minutes, weight in cron_jobs:
        for start in CronSim(schedule, datetime(2025, 12, 25, tzinfo=ZoneInfo(zone))):
            if start > datetime(2027, 1, 8, tzinfo=UTC):
                break
            changes[start.astimezone(UTC)] += weight
            changes[start.astimezone(UTC) + timedelta(minutes=minutes)] -= weight
    held = most = 0
    for moment in sorted(changes):
        held += changes[moment]
        most = max(most, held)
    return most


@pytest.mark.parametrize("seed", range(25))
def test_the_busiest_moment_is_that_of_real_dates(seed):
    chance = random.Random(seed)
    cron_jobs = []
    for _ in range(chance.randint(2, 7)):
        days = chance.choice(["* * *", "* * 0", "* * 1-5", "* * 2,6", "1 * *", "2,15 * *", "15 * 3"])
        schedule = f"{chance.choice(['0', '15', '40'])} {chance.choice(['0', '5', '23', '3,22', '*/8'])} {days}"
        zone = chance.choice(["UTC", "UTC", "Asia/Kolkata", "Pacific/Honolulu", "Pacific/Kiritimati"])
        cron_jobs.append((schedule, zone, chance.choice([10, 45, 200, 1500, 3000]), chance.randint(1, 9)))
    runs = [runs_of(parse_schedule(text), Rules(zone, minutes, "Allow", None)) for text, zone, minutes, _ in cron_jobs]
    weights = tuple(weight for *_, weight in cron_jobs)
    assert Timetable(runs).busiest(weights).amount == stepped_peak(cron_jobs)
