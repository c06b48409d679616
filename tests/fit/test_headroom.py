"""The shortcuts of `--headroom` give what placing one Pod after another does."""

import random

import pytest

from podledger.analysis.fit import headroom
from podledger.kube.scheduler import node_table
from tests.rollout.changes import APART, app
from tests.support import container, node, pod, report

PORT = {"containers": [container(requests={"cpu": "700m"}, ports=[{"containerPort": 80, "hostPort": 80}])]}


def cluster(draw):
    nodes = [node(f"n{n}", str(draw.randint(1, 4)), f"{draw.randint(1, 4)}Gi") for n in range(30)]
    pods = [pod(f"p{n}", {"cpu": "600m"}, phase="Running", nodeName=f"n{draw.randrange(30)}") for n in range(20)]
    return nodes + pods


def room(spec, seed):
    sized = {"containers": [container(requests={"cpu": "700m", "memory": "900Mi"})]}
    answer = report("fit", app(spec=sized | spec), "--headroom", "--state", cluster(random.Random(seed)))
    return answer["workloads"][0]["headroom"]


@pytest.mark.parametrize("spec", [{"affinity": APART}, PORT], ids=["anti-affinity", "host port"])
@pytest.mark.parametrize("seed", range(3))
def test_one_pod_on_each_node(spec, seed, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(headroom, "_by_placing", None)
        quick = room(spec, seed)
    monkeypatch.setattr(headroom, "_one_on_each", lambda state, pod: None)
    assert quick == room(spec, seed)


@pytest.mark.parametrize("seed", range(3))
def test_dividing_all_nodes_at_once(seed, monkeypatch):
    one_by_one = room({}, seed)
    monkeypatch.setattr(node_table, "_BEFORE_NUMPY", 0)
    assert room({}, seed) == one_by_one
