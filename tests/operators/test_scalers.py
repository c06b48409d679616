"""KEDA's pauses and Argo's dynamicStableScale. The expected values are worked out by hand from their sources."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from podledger.kube.canary import most_pods
from tests.operators.objects import counts, custom
from tests.support import run, workload


def from_snapshot(objects, tmp_path):
    (tmp_path / "saved.json").write_text(run("snapshot", objects).out)
    return counts(tmp_path / "saved.json")


@pytest.mark.parametrize(
    ("annotations", "expected"),
    [
        ({"paused-replicas": "0"}, (0, 0)),
        ({"paused-replicas": "20", "paused": "false"}, (20, 20)),
        ({"paused": "true"}, (3, 3)),
        ({"paused": "false"}, (8, 10)),
        ({"paused-scale-out": "true"}, (8, 8)),
        ({"paused-scale-in": "true"}, (8, 10)),
    ],
)
def test_a_paused_scaled_object(annotations, expected, tmp_path):
    marks = {f"autoscaling.keda.sh/{key}": value for key, value in annotations.items()}
    bounds = {"minReplicaCount": 8, "maxReplicaCount": 10}
    scaler = custom("ScaledObject", annotations=marks, scaleTargetRef={"name": "web"}, **bounds)
    objects = [workload(replicas=3, strategy={"type": "Recreate"}), scaler]
    assert counts(objects) == from_snapshot(objects, tmp_path) == {"web": expected}


def canary(steps, **fields):
    return {"dynamicStableScale": True, "trafficRouting": {"nginx": {}}, "steps": steps, **fields}


def weights(*values):
    return [step for value in values for step in ({"setWeight": value}, {"pause": {}})]


@pytest.mark.parametrize(
    ("strategy", "peak"),
    [
        (canary(weights(20)), 10 + 8),
        (canary(weights(25, 50, 75)), 5 + 8),
        (canary([]), 10 + 10),
        (canary(weights(500), trafficRouting={"nginx": {}, "maxTrafficWeight": 1000}), 10 + 5),
        (canary(weights(*range(10, 100, 10)), minPodsPerReplicaSet=3), 3 + 10),
        (canary([{"setCanaryScale": {"replicas": 9}}, *weights(50)]), 9 + 10),
    ],
)
def test_the_canary_grows_before_the_stable_set_shrinks(strategy, peak, tmp_path):
    rollout = workload(kind="Rollout", replicas=10, strategy={"canary": strategy})
    rollout["apiVersion"] = "argoproj.io/v1alpha1"
    assert counts(rollout) == from_snapshot(rollout, tmp_path) == {"web": (10, peak)}


@given(st.integers(1, 50), st.lists(st.integers(0, 100), max_size=6), st.integers(0, 100))
def test_a_further_rising_step_never_raises_the_peak(replicas, values, further):
    coarse = most_pods(canary(weights(*sorted(values))), replicas)
    assert replicas <= most_pods(canary(weights(*sorted([*values, further]))), replicas) <= coarse <= 2 * replicas
