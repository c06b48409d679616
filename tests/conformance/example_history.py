"""`python -m tests.conformance.example_history` writes examples/rightsize/history.json, through a real Prometheus."""

import tempfile

import numpy as np

from tests.conformance.prometheus import backfill, prometheus
from tests.conformance.usage_series import DAY, HOUR, UNTIL, kata_monitor, oom_killed, owned, sandboxed, scrapes, usage
from tests.support import MI, ROOT, run

FOLDER = ROOT / "examples/rightsize"
random = np.random.default_rng(1)


def daily(mean, swing, noise):
    return lambda times: mean * (1 + swing * np.sin(2 * np.pi * times / DAY)) * random.lognormal(0, noise, len(times))


def lines():
    week = scrapes(-7 * DAY)
    for index in range(6):
        yield from owned("shop", week, f"web-{index}", "ReplicaSet/web-7d9f8", "Deployment/web")
        yield from usage("shop", f"web-{index}", "app", week, daily(0.36, 0.35, 0.15), daily(520 * MI, 0.1, 0.01))
    for index in range(3):
        pod = f"api-{index}"
        yield from owned("shop", week, pod, "ReplicaSet/api-5c6b7", "Deployment/api")
        yield from usage("shop", pod, "migrate", week[:4], 0.75, 105 * MI)
        leak = lambda times: (300 + 200 * ((times + index * 9 * HOUR) % (2 * DAY)) / (2 * DAY)) * MI  # noqa: B023, E731
        yield from usage("shop", pod, "app", week[4:], daily(0.15, 0.4, 0.2), leak)
        yield from oom_killed("shop", pod, "app", scrapes(-DAY, every=240), 512 * MI)
    for pod in ("db-0", "db-1"):
        yield from owned("shop", week, pod, "StatefulSet/db")
        yield from usage("shop", pod, "postgres", week, daily(0.8, 0.4, 0.25), daily(4500 * MI, 0.05, 0.005))
    # A third Pod of db started on the second day, and ran for an hour.
    hour = scrapes(-6 * DAY, -6 * DAY + HOUR)
    yield from owned("shop", hour, "db-2", "StatefulSet/db")
    yield from usage("shop", "db-2", "postgres", hour, 0.8, 4400 * MI, used_before=5)
    for index in range(4):
        pod = f"render-{index}"
        yield from owned("shop", week, pod, "ReplicaSet/render-8b4c2", "Deployment/render")
        yield from sandboxed("shop", pod, week, "kata")
        yield from usage("shop", pod, "app", week, daily(0.18, 0.3, 0.1), daily(410 * MI, 0.05, 0.01))
        yield from kata_monitor("shop", pod, week, daily(4 + index, 0.3, 0.1), daily((170 + 12 * index) * MI, 0, 0.01))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data:
        backfill(data, dict.fromkeys(lines()))
        with prometheus(data) as server:
            file = FOLDER / "history.json"
            done = run("rightsize", FOLDER / "shop.yaml", "--prometheus", server.url, "--until", UNTIL, "--save", file)
            assert done.code == 0, done.err
            file.write_text(file.read_text().replace(server.url, "http://prometheus.example.invalid"))
