"""`quota` with 1,000 CronJobs, against the same objects as plain Jobs, which have no schedule to work out."""

import random

from benchmarks.manifests import manifests
from benchmarks.timing import PODLEDGER, ratio, side_by_side

_POD = """\
activeDeadlineSeconds: {seconds}
template:
  spec:
    restartPolicy: Never
    containers:
    - name: job
      image: example.invalid/job:1
      resources:
        requests:
          cpu: {cpu}m
          memory: {memory}Mi
"""
_HEAD = """\
---
apiVersion: batch/v1
kind: {kind}
metadata:
  name: job-{number}
  namespace: team-{team}
spec:
"""
_SCHEDULE = """\
  schedule: "{schedule}"
  timeZone: {zone}
  concurrencyPolicy: {policy}
  jobTemplate:
    spec:
"""
_QUOTA = """\
---
apiVersion: v1
kind: ResourceQuota
metadata: {{name: budget, namespace: team-{team}}}
spec:
  hard: {{requests.cpu: 2000, requests.memory: 2000Gi, pods: 2000}}
"""


def _schedule(chance):
    minute, hour = chance.randrange(60), chance.randrange(24)
    by_share = {
        f"*/{chance.choice([2, 5, 10, 15, 30])} * * * *": 10,
        f"{minute} * * * *": 15,
        f"{minute} {hour} * * *": 45,
        f"{minute} {hour} * * 1-5": 10,
        f"{minute} {hour} * * {chance.randrange(7)}": 12,
        f"{minute} {hour} {chance.choice([1, 1, 2, 15, 28])} * *": 8,
    }
    return chance.choices(list(by_share), list(by_share.values()))[0]


def _write(path, kind, teams):
    chance = random.Random(1)
    documents = [_QUOTA.format(team=team) for team in range(teams)]
    for number in range(1000):
        schedule = _SCHEDULE.format(
            schedule=_schedule(chance),
            zone=chance.choices(["Etc/UTC", "Europe/London", "America/New_York"], [8, 1, 1])[0],
            policy=chance.choice(["Allow", "Forbid", "Forbid", "Replace"]),
        )
        seconds, cpu, memory = (
            chance.choice([120, 600, 1800, 7200]),
            chance.randrange(50, 999),
            chance.randrange(64, 999),
        )
        indent = "      " if kind == "CronJob" else "  "
        pod = "".join(indent + line for line in _POD.format(seconds=seconds, cpu=cpu, memory=memory).splitlines(True))
        head = _HEAD.format(kind=kind, number=number, team=number % teams)
        documents.append(head + (schedule if kind == "CronJob" else "") + pod)
    path.write_text("".join(documents))
    return path


def run(folder):
    application = manifests(folder, 1900)
    for name, teams, beside, most in (
        ("beside 5 MB of manifests", 80, [application], 1.25),
        ("alone, in 80 namespaces", 80, [], None),
        ("alone, in one namespace", 1, [], None),
    ):
        paths = [_write(folder / f"{kind}-{teams}.yaml", kind, teams) for kind in ("CronJob", "Job")]
        scheduled, plain = side_by_side(*([PODLEDGER, "quota", path, *beside] for path in paths), rounds=7)
        yield ratio(f"1,000 CronJobs {name}", scheduled, plain, most)
