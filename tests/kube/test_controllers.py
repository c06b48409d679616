"""Steady and peak Pod counts, derived by hand from each controller's documented rule."""

import pytest

from podledger.kube import controllers
from tests.kube.helpers import charged, loaded
from tests.support import kube_object, node, pod_spec, workload


def rolling(surge, unavailable):
    return {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}


def counts(subject, *state):
    found = charged(subject, *state)
    return found.steady_pods, found.peak_pods


@pytest.mark.parametrize(
    ("replicas", "strategy", "surge", "unavailable"),
    [
        (1, {}, 1, 0),
        (4, {}, 1, 1),
        (10, {}, 3, 2),
        (3, rolling(0, "10%"), 0, 1),
        (3, rolling("1%", 9), 1, 3),
        (3, {"type": "Recreate"}, 0, 3),
    ],
)
def test_surge_rounds_up_and_unavailable_down(replicas, strategy, surge, unavailable):
    found = controllers.deployment_update(loaded(workload(strategy=strategy)).spec.any_strategy, replicas)
    assert (found.surge, found.unavailable) == (surge, unavailable)


@pytest.mark.parametrize(
    ("kind", "fields", "expected"),
    [
        ("Deployment", {}, (1, 2)),
        ("Deployment", {"replicas": 0}, (0, 0)),
        ("Deployment", {"replicas": 2, "strategy": rolling(5, 0)}, (2, 4)),
        ("ReplicaSet", {"replicas": 4}, (4, 4)),
        ("StatefulSet", {"replicas": 4}, (4, 4)),
        ("Job", {}, (1, 1)),
        ("Job", {"completions": 9}, (1, 1)),
        ("Job", {"parallelism": 5}, (5, 5)),
        ("Job", {"parallelism": 5, "completions": 3}, (3, 3)),
        ("Job", {"suspend": True}, (0, 0)),
        ("CronJob", {}, (0, 1)),
        ("CronJob", {"suspend": True}, (0, 0)),
    ],
)
def test_counts(kind, fields, expected):
    assert counts(workload(kind=kind, **fields)) == expected


@pytest.mark.parametrize(
    ("status", "pods"), [({"succeeded": 8}, 2), ({"conditions": [{"type": "Failed", "status": "True"}]}, 0)]
)
def test_a_job_under_way(status, pods):
    assert counts(workload(kind="Job", parallelism=5, completions=10) | {"status": status}) == (pods, pods)


@pytest.mark.parametrize(
    ("strategy", "peak"),
    [
        ({"canary": {}}, 5),
        ({"canary": {"maxSurge": 2}}, 6),
        ({"canary": {"trafficRouting": {"nginx": {}}}}, 8),
        ({"blueGreen": {}}, 8),
    ],
)
def test_an_argo_rollout(strategy, peak):
    rollout = workload(kind="Rollout", replicas=4, strategy=strategy) | {"apiVersion": "argoproj.io/v1alpha1"}
    assert counts(rollout) == (4, peak)


@pytest.mark.parametrize(("replicas", "expected"), [(None, (3, 13)), (5, (5, 13)), (50, (10, 13)), (0, (0, 0))])
def test_an_autoscaler_bounds_the_replicas(replicas, expected):
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "minReplicas": 3, "maxReplicas": 10}
    scaler = kube_object("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec=spec)
    assert counts(workload(replicas=replicas), scaler) == expected


NODES = [
    node("plain", labels={"pool": "a"}),
    node("small", cpu="1m"),
    node("kept", taints=[{"key": "gpu", "effect": "NoSchedule"}]),
    node("cordoned", taints=[{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}]),
    node("no-network", taints=[{"key": "node.kubernetes.io/network-unavailable", "effect": "NoSchedule"}]),
]


@pytest.mark.parametrize(
    ("spec", "strategy", "expected"),
    [
        ({}, {}, (3, 3)),
        ({}, rolling("34%", 0), (3, 5)),
        ({"hostNetwork": True}, {}, (4, 4)),
        ({"tolerations": [{"operator": "Exists"}]}, {}, (5, 5)),
        ({"nodeSelector": {"pool": "a"}}, {}, (1, 1)),
    ],
)
def test_a_daemon_set_has_a_pod_for_each_eligible_node(spec, strategy, expected):
    subject = workload("agent", pod_spec({"cpu": "1"}, **spec), kind="DaemonSet", updateStrategy=strategy)
    assert counts(subject, *NODES) == expected
