"""Calls of the library, each with the command line that asks the same. The surface is read from their results."""

from typing import NamedTuple

import podledger
from tests.support import ROOT

SHOP, CLUSTER, APP, QUOTA, OLD, NEW, MACHINES = (
    str(ROOT / "examples" / name)
    for name in (
        "shop.yaml",
        "small-cluster.yaml",
        "gate/app.yaml",
        "gate/quota.yaml",
        "sandbox-overhead/old.yaml",
        "sandbox-overhead/new.yaml",
        "machines.csv",
    )
)
DRAIN = str(ROOT / "examples/drain.yaml")
TRAIN, QUEUES = (str(ROOT / "examples/queues" / name) for name in ("train.yaml", "cluster.yaml"))
POOL, API, PRICES = (str(ROOT / "examples/what-if" / name) for name in ("cluster.yaml", "api.yaml", "prices.csv"))
USED, HISTORY = (str(ROOT / "examples/rightsize" / name) for name in ("shop.yaml", "history.json"))


class Call(NamedTuple):
    question: str
    sources: list[str]
    options: dict
    flags: list[str]

    def result(self):
        return getattr(podledger, self.question)(*self.sources, **self.options)


CALLS = [
    Call("check", [APP], {"state": QUOTA}, ["--state", QUOTA]),
    Call(
        "check",
        [SHOP],
        {"fail_on": "warning", "target": podledger.Target(kube_version="1.28"), "ignore": "idle-init"},
        ["--fail-on=warning", "--kube-version=1.28", "--ignore=idle-init"],
    ),
    Call("quota", [APP], {"state": QUOTA, "max_rollouts": 1}, ["--state", QUOTA, "--max-rollouts=1"]),
    Call("quota", [SHOP], {"selector": "app=checkout", "node_count": 3}, ["-l", "app=checkout", "--node-count=3"]),
    Call("diff", [OLD, NEW], {}, []),
    Call("diff", [NEW], {"state": OLD, "strict": True}, ["--state", OLD, "--strict"]),
    Call("fit", [SHOP], {"state": CLUSTER, "headroom": True}, ["--state", CLUSTER, "--headroom"]),
    Call(
        "fit",
        [SHOP],
        {"nodes": "2x2cpu,8Gi", "strategy": "most-allocated", "drain": ["new-1"]},
        ["--node=2x2cpu,8Gi", "--strategy=most-allocated", "--drain=new-1"],
    ),
    Call("fit", [TRAIN], {"state": QUEUES}, ["--state", QUEUES]),
    Call("quota", [TRAIN], {"state": QUEUES}, ["--state", QUEUES]),
    Call("fit", [POOL], {"size": "autoscaled", "lose_each": "zone"}, ["--size=autoscaled", "--lose-each=zone"]),
    Call("fit", [POOL], {"replace": "a1:small", "machines": PRICES}, ["--replace=a1:small", "--machines", PRICES]),
    Call("drain", [POOL], {"replace": "a1:small", "machines": PRICES}, ["--replace=a1:small", "--machines", PRICES]),
    Call("plan", [POOL], {"machines": PRICES}, ["--machines", PRICES]),
    Call(
        "diff",
        [API],
        {
            "target": podledger.Target(kube_version="1.33"),
            "to_kube_version": "1.34",
            "machines": PRICES,
        },
        ["--kube-version=1.33", "--to-kube-version=1.34", "--machines", PRICES],
    ),
    Call("drain", [], {"state": DRAIN}, ["--state", DRAIN]),
    Call("drain", [DRAIN], {"names": "a*", "strict": True}, ["--name=a*", "--strict"]),
    Call("nodes", [], {"state": CLUSTER, "pods": True}, ["--state", CLUSTER, "--pods"]),
    Call("nodes", [CLUSTER], {"group_by": "namespace", "sort_by": "cpu"}, ["--group-by=namespace", "--sort-by=cpu"]),
    Call("plan", [SHOP], {"machines": MACHINES, "size": "peak"}, ["--machines", MACHINES, "--size=peak"]),
    Call("rightsize", [USED], {"load": HISTORY, "policy": "cautious"}, ["--load", HISTORY, "--policy=cautious"]),
    Call("plan", [APP], {"spare_nodes": 1, "zones": ["a", "b"]}, ["--spare-nodes=1", "--zones=a,b"]),
]
