"""Inputs whose answer was once out of sight, each with the words that the first screen must have."""

from tests.html.commands import COMMANDS
from tests.support import ROOT, kube_object, node, pod, pod_spec, resource_quota, workload

_SERVERLESS = ("show", ROOT / "examples/serverless.yaml", "--platform", "fargate", "--price", "cpu=0.04,memory=0.004")


def ten_namespaces():
    """Each needs 2 cpu, and 3 in a rollout. Only team-7 has less."""
    objects = []
    for number in range(10):
        namespace = f"team-{number}"
        objects.append(workload("web", pod_spec({"cpu": "1"}), namespace=namespace, replicas=2))
        objects.append(resource_quota({"requests.cpu": "1500m" if number == 7 else "4"}, namespace=namespace))
    return objects


def cluster(count=20):
    """n07 has 97% of its cpu and 35% of its memory requested. Every other node has one Pod of 500m and 1Gi."""
    objects = []
    for name in (f"n{number:02}" for number in range(count)):
        requests = {"cpu": "3900m", "memory": "42Gi"} if name == "n07" else {"cpu": "500m", "memory": "1Gi"}
        objects += [node(name, memory="120Gi"), pod(f"on-{name}", requests, phase="Running", nodeName=name)]
    return objects


UNCOUNTED = [
    workload("web", pod_spec({"cpu": "1"})),
    workload("db", pod_spec({"cpu": "1"})),
    kube_object("argoproj.io/v1alpha1", "Workflow", "nightly", spec={"entrypoint": "main"}),
]
_TOO_LARGE = workload("giant", pod_spec({"cpu": "500"}))

ANSWERS = {
    # 3 x 1050m + 2 x 100m + 1 cpu, and 3 x 696Mi + 2 x 128Mi + 2Gi. migrate's 800m is 150m above the run phase.
    "show": (COMMANDS["show"], ["4.35 cores", "4.29Gi", "shop/checkout", "migrate to 650m"]),
    # (12 x 0.04 + 44 x 0.004) x 730 hours.
    "serverless": (_SERVERLESS, ["billed 12 cores and 44Gi", "478.88 a month", "default/api", "256Mi memory less"]),
    "uncounted": (("show", UNCOUNTED), ["1 object was not evaluated", "lower bounds"]),
    "slip": (("show", pod("web", {"memory": "512m"})), ["Pod default/web", "write 512Mi"]),
    "explain": (("explain", ROOT / "examples/shop.yaml", "--name", "checkout"), ["1050m cpu", "migrate to 650m"]),
    "quota": (("quota", ten_namespaces()), ["1 of 10 namespaces: team-7", "500m short", "from 1500m to 3"]),
    "diff": (COMMANDS["diff"], ["1 rollout stalls", "ci/runner", "budget from 3 to 3600m"]),
    "check": (("check", pod("web", {"memory": "512m"})), ["Failed", "Pod default/web", "write 512Mi"]),
    "nodes": (("nodes", cluster()), ["20 nodes", "fullest is n07: 97% of its cpu", "default/on-n07"]),
    "pressure": (COMMANDS["pressure"], ["worker-1", "shop/web", "1700Mi"]),
    "fit": (("fit", _TOO_LARGE, "--state", [node()]), ["1 Pod stays Pending", "default/giant", "larger than n1"]),
    "plan": (COMMANDS["plan"], ["1 node of type compute", "0.34"]),
    "no plan": (
        ("plan", _TOO_LARGE, "--machines", ROOT / "examples/machines.csv"),
        ["There is no plan", "default/giant", "offer a larger machine"],
    ),
    "allocatable": (COMMANDS["allocatable"], ["8 cpu and 32Gi memory", "GKE", "7910m cpu", "kubeReserved"]),
}
