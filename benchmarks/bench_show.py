"""`show` against the least that kubectl can do with the same file."""

from benchmarks.manifests import manifests
from benchmarks.timing import PODLEDGER, Figure, kube_program, ratio, side_by_side


def run(folder):
    def pair(apps):
        path = manifests(folder, apps)
        return [PODLEDGER, "show", path], [kube_program("kubectl"), "label", "--local", "-f", path, "x=y", "-o", "name"]

    start, kubectl = side_by_side(*pair(1), rounds=15)
    yield ratio("one small manifest, against kubectl label --local", start, kubectl, 2)
    ours, kubectl, tenfold = side_by_side(*pair(1900), pair(19000)[0])
    yield ratio("5 MB of manifests, against kubectl label --local", ours, kubectl, 1)
    # Start-up is taken off, since it would hide growth that is worse than linear.
    growth = (tenfold.seconds - start.seconds) / (ours.seconds - start.seconds)
    yield Figure("time at ten times the size", growth, 12, f"{tenfold.seconds:.2f} s")
    growth = (tenfold.mib - start.mib) / (ours.mib - start.mib)
    yield Figure("memory at ten times the size", growth, 12, f"{tenfold.mib:.0f} MiB against {ours.mib:.0f} MiB")
