"""Quota, placement and rollouts go by the workload that an operator makes of each template."""

import pytest

from tests.operators.objects import asks, custom, owned, stored, template
from tests.support import GI, container, kube_object, node, pod, report, resource_quota, workload


def volume(size, name=""):
    return {"metadata": {"name": name}, "spec": {"resources": {"requests": {"storage": size}}}}


def pool(replicas):
    disks = [{"id": number, "type": "persistent-claim", "size": "10Gi"} for number in (0, 1)]
    storage = {"type": "jbod", "volumes": [*disks, {"id": 2, "type": "ephemeral"}]}
    return custom("KafkaNodePool", "a", {"strimzi.io/cluster": "x"}, replicas=replicas, storage=storage)


def postgres(instances, cpu="1", **fields):
    storage = {"storage": {"size": "10Gi"}, "walStorage": {"size": "2Gi"}}
    return custom("Cluster", instances=instances, resources=asks(cpu=cpu), **storage, **fields)


def claims(*args):
    needs = report("quota", *args)["namespaces"][0]["needs"]["steady"]
    return needs.get("persistentvolumeclaims", 0), needs.get("requests.storage", 0) / GI


NODE_SETS = [
    {"name": "default", "count": 3},
    {"name": "own", "count": 2, "volumeClaimTemplates": [volume("50Gi", "elasticsearch-data")]},
    {
        "name": "none",
        "count": 1,
        "podTemplate": {"spec": {"volumes": [{"name": "elasticsearch-data", "emptyDir": {}}]}},
    },
]


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        (custom("Prometheus", replicas=2, shards=2, storage={"volumeClaimTemplate": volume("5Gi")}), (4, 20)),
        (custom("Prometheus"), (0, 0)),
        (postgres(3), (6, 36)),
        (pool(3), (6, 60)),
        (custom("Elasticsearch", nodeSets=NODE_SETS), (5, 103)),
        (custom("RabbitmqCluster", replicas=3), (3, 30)),
        (custom("RabbitmqCluster", persistence={"storage": "0"}), (0, 0)),
    ],
)
def test_each_template_has_its_claims(item, expected):
    assert claims(item) == expected


@pytest.mark.parametrize(
    ("make", "names"),
    [
        (postgres, [f"x-{number}{end}" for number in (4, 7) for end in ("", "-wal")]),
        (pool, [f"data-{disk}-x-a-{number}" for number in (3, 4) for disk in (0, 1)]),
    ],
)
def test_claims_that_exist_count_once_whatever_their_numbers(make, names):
    existing = [stored(kube_object("v1", "PersistentVolumeClaim", name, spec=volume("1Gi")["spec"])) for name in names]

    def errors(replicas):
        state = [stored(make(2)), *existing, resource_quota({"persistentvolumeclaims": "4"})]
        return [
            each
            for each in report("check", make(replicas), "--state", state)["findings"]
            if each["severity"] == "error"
        ]

    assert (len(errors(2)), len(errors(3))) == (0, 1)


def test_required_anti_affinity_leaves_an_instance_pending():
    cluster = postgres(3, affinity={"podAntiAffinityType": "required"})
    (row,) = report("fit", cluster, "--state", [node("a"), node("b")])["workloads"]
    assert (row["placed"], row["pending"]) == (2, 1)


def verdicts(old, new, cpu):
    changes = report("diff", old, new, "--state", resource_quota({"requests.cpu": cpu}))["changes"]
    return [change["rollout"] and change["rollout"]["verdict"] for change in changes]


def test_instances_roll_with_no_surge():
    assert verdicts(postgres(3), postgres(3, "2"), "6") == ["completes"]
    assert verdicts(postgres(3), postgres(3, "2"), "5") == ["stalls"]


def test_a_new_revision_needs_room_beside_the_whole_old_one():
    def service(cpu):
        return custom("Service", template=template(cpu, {"autoscaling.knative.dev/min-scale": "4"}))

    # Four Pods of 1 cpu and four of 2, with queue-proxy.
    assert verdicts(service("975m"), service("1975m"), "12") == ["completes"]
    assert verdicts(service("975m"), service("1975m"), "11") == ["stalls"]


def test_a_dynamic_canary_needs_its_largest_step():
    def rollout(image):
        canary = {"dynamicStableScale": True, "trafficRouting": {"nginx": {}}, "steps": [{"setWeight": 20}]}
        spec = {"containers": [container(requests={"cpu": "1"}, image=image)]}
        return workload(spec=spec, kind="Rollout", replicas=10, strategy={"canary": canary}) | {
            "apiVersion": "argoproj.io/v1alpha1"
        }

    # Ten new Pods stand beside the eight old ones that a weight of 20 leaves.
    assert [verdicts(rollout("a"), rollout("b"), cpu) == ["stalls"] for cpu in ("17", "18")] == [True, False]


def test_a_second_shard_leaves_the_first_unchanged():
    changes = report("diff", custom("Prometheus"), custom("Prometheus", shards=2))["changes"]
    assert [(each["after"]["template"], each["change"]) for each in changes] == [
        ("shard-0", "unchanged"),
        ("shard-1", "added"),
    ]


def test_running_instances_roll_whatever_their_numbers():
    cluster = stored(postgres(2))
    labels = {"cnpg.io/cluster": "x", "cnpg.io/podRole": "instance"}
    running = {"phase": "Running", "nodeName": "n1", "containers": [container("postgres", {"cpu": "1"})]}
    pods = [owned(pod(f"x-{number}", labels=labels, **running), cluster) for number in (4, 7)]
    for cpu, verdict in (("2", "completes"), ("2500m", "stalls")):
        (change,) = report("diff", postgres(2, cpu), "--state", [cluster, *pods, node(cpu="4")])["changes"]
        assert change["rollout"]["verdict"] == verdict


def test_a_stored_scaled_jobs_new_maximum_is_a_change():
    def job(most):
        return custom("ScaledJob", maxReplicaCount=most, jobTargetRef={"template": template()})

    assert [each["change"] for each in report("diff", job(9), "--state", stored(job(3)))["changes"]] == ["changed"]
