"""The budgets that operators create count in a drain. Each expectation follows the operator's source."""

import json

import pytest

from tests.operators.objects import asks, custom, owned, stored
from tests.support import kube_object, node, pod, report, run

NODES = [node(name, memory="64Gi") for name in "abc"]
SMALL = asks(cpu="100m")


def stalls(*objects, stdin=b""):
    """Whether the drain of some node does."""
    answer = report("drain", *(("--state", "-") if stdin else ([*objects, *NODES],)), stdin=stdin)
    return any(each["verdict"] == "stalls" for each in answer["nodes"])


def postgres(instances, **spec):
    return custom("Cluster", instances=instances, resources=SMALL, **spec)


def search(*node_sets, **spec):
    sets = [{"name": f"s{index}", "count": count, "config": config} for index, (count, config) in enumerate(node_sets)]
    return custom("Elasticsearch", nodeSets=[each | {"volumeClaimTemplates": []} for each in sets], **spec)


def kafka(most):
    cluster = custom("Kafka", kafka={"template": {"podDisruptionBudget": {"maxUnavailable": most}}})
    return [cluster, custom("KafkaNodePool", "main", {"strimzi.io/cluster": "x"}, replicas=3, resources=SMALL)]


NONE_MAY_GO = {"podDisruptionBudget": {"maxUnavailable": 0}}
OWN_BUDGET = {
    "spec": {"minAvailable": 3, "selector": {"matchLabels": {"elasticsearch.k8s.elastic.co/cluster-name": "x"}}}
}
ONE_MASTER = ((1, {"node.roles": ["master"]}), (2, {"node": {"roles": ["data", "ingest"]}}))


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ([postgres(1)], True),
        ([postgres(1, enablePDB=False)], False),
        ([postgres(1, nodeMaintenanceWindow={"inProgress": True})], False),
        ([postgres(2)], False),
        ([postgres(3)], False),
        (kafka(0), True),
        (kafka(1), False),
        ([custom("KafkaConnect", template=NONE_MAY_GO)], True),
        ([custom("KafkaBridge", template=NONE_MAY_GO)], True),
        ([custom("KafkaBridge")], False),
        ([search((1, {}))], False),
        ([search((3, {}))], False),
        ([search(*ONE_MASTER)], True),
        ([search(*ONE_MASTER, podDisruptionBudget={})], False),
        ([search((3, {}), podDisruptionBudget=OWN_BUDGET)], True),
    ],
)
def test_a_drain_of_manifests_and_of_their_snapshot(objects, expected):
    assert stalls(*objects) == expected
    assert stalls(stdin=run("snapshot", [*objects, *NODES]).out) == expected


@pytest.mark.parametrize("header", [{"complete": ["PodDisruptionBudget"]}, {"kept": ["disruption-budgets"]}])
def test_none_is_made_up_where_a_cluster_has_none_or_an_older_snapshot_cannot_say(header):
    saved = json.loads(run("snapshot", [stored(postgres(1)), *NODES]).out)
    saved["podledger"] |= header
    assert not stalls(stdin=json.dumps(saved))


def running_postgres(*roles):
    cluster = stored(postgres(len(roles)))
    objects = [cluster]
    for number, role in enumerate(roles):
        labels = {"cnpg.io/cluster": "x", "cnpg.io/podRole": "instance", "cnpg.io/instanceRole": role}
        objects.append(owned(pod(f"x-{number + 1}", labels=labels, phase="Running", nodeName="abc"[number]), cluster))
    for name, role, least in (("x-primary", "primary", 1), ("x", "replica", len(roles) - 2)):
        spec = {
            "minAvailable": least,
            "selector": {"matchLabels": {"cnpg.io/cluster": "x", "cnpg.io/instanceRole": role}},
        }
        if least > 0:
            objects.append(owned(kube_object("policy/v1", "PodDisruptionBudget", name, spec=spec), cluster))
    return objects


def test_a_running_primary_is_switched_over_if_there_is_a_replica():
    assert stalls(*running_postgres("primary"))
    assert not stalls(*running_postgres("primary", "replica", "replica"))


def test_a_budget_of_the_users_on_an_operators_pods_is_a_second_one():
    spec = {"maxUnavailable": 1, "selector": {"matchLabels": {"cnpg.io/cluster": "x"}}}
    own = kube_object("policy/v1", "PodDisruptionBudget", "mine", spec=spec)
    (finding,) = report("check", [postgres(3), own])["findings"]
    assert (finding["rule"], finding["object"]["name"]) == ("two-budgets", "mine")
