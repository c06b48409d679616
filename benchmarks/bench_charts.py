"""`check` of a folder of charts, against running `helm template` on them two at a time."""

import os
import shlex

from benchmarks.timing import PODLEDGER, kube_program, once, ratio, side_by_side

CHARTS = 100


def run(folder):
    helm, charts = kube_program("helm"), folder / "charts"
    charts.mkdir(exist_ok=True)
    for number in range(CHARTS):
        if not (charts / f"app-{number}").exists():
            once([helm, "create", charts / f"app-{number}"])
    script = f"cd {shlex.quote(str(charts))} && ls | xargs -P 2 -n 1 {shlex.quote(helm)} template"
    before = dict(os.environ)
    os.environ["PATH"] = f"{os.environ['KUBE_BIN']}{os.pathsep}{os.environ['PATH']}"
    try:
        # podledger sets GOGC for helm unless it is set, so the second figure gives both sides the same.
        ours, theirs, tuned = side_by_side(
            [PODLEDGER, "check", charts, "--no-cache"], ["sh", "-c", script], ["env", "GOGC=400", "sh", "-c", script]
        )
    finally:
        os.environ.update(before)
    yield ratio(f"{CHARTS} charts, against helm template two at a time", ours, theirs, 1.2)
    yield ratio("the same, with podledger's GOGC for both", ours, tuned)
