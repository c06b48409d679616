"""Custom resources beside what their operators have made of them."""

import json

import pytest

from tests.operators.objects import asks, assumed, counts, custom, owned, rows, stored, template
from tests.support import container, kube_object, node, pod, report, run, workload

PROMETHEUS = stored(custom("Prometheus", replicas=2, resources=asks(cpu="1")))
PROMETHEUS_LABELS = {
    "app.kubernetes.io/name": "prometheus",
    "app.kubernetes.io/instance": "x",
    "app.kubernetes.io/managed-by": "prometheus-operator",
    "operator.prometheus.io/shard": "0",
}


def running(name, parent, labels=None, main="app"):
    made = pod(name, labels=labels, phase="Running", nodeName="n1", containers=[container(main, {"cpu": "1"})])
    return owned(made, parent)


def other(api_version, kind, name):
    return kube_object(api_version, kind, name, spec={})


def prometheus():
    stateful_set = owned(workload("prometheus-x", kind="StatefulSet", replicas=2), PROMETHEUS)
    pods = [running(f"prometheus-x-{n}", stateful_set, PROMETHEUS_LABELS, "prometheus") for n in range(2)]
    return [PROMETHEUS], [stateful_set], pods


def kafka():
    pool = stored(custom("KafkaNodePool", "a", {"strimzi.io/cluster": "x"}, replicas=2, resources=asks(cpu="1")))
    pod_set = owned(other("core.strimzi.io/v1beta2", "StrimziPodSet", "x-a"), pool, controller=False)
    labels = {"strimzi.io/cluster": "x", "strimzi.io/kind": "Kafka", "strimzi.io/pool-name": "a"}
    labels["strimzi.io/component-type"] = "kafka"
    pods = [running(f"x-a-{n}", pod_set, labels, "kafka") for n in range(2)]
    return [pool, stored(custom("Kafka", kafka={}))], [pod_set], pods


def knative():
    service = stored(custom("Service", template=template("1", {"autoscaling.knative.dev/min-scale": "2"})))
    labels = {"serving.knative.dev/service": "x", "pod-template-hash": "abc"}
    deployment = owned(
        workload("x-00001-deployment", replicas=2), other("serving.knative.dev/v1", "Revision", "x-00001")
    )
    deployment["metadata"]["labels"] = labels
    replica_set = owned(workload("x-00001-deployment-abc", kind="ReplicaSet", replicas=2), deployment)
    return [service], [deployment, replica_set], [running(f"p{n}", replica_set, labels) for n in range(2)]


def spark():
    application = stored(custom("SparkApplication"))
    labels = {"sparkoperator.k8s.io/app-name": "x"}
    driver = running("x-driver", application, labels | {"spark-role": "driver"}, "spark-kubernetes-driver")
    return [application], [], [driver, running("x-exec-1", driver, labels | {"spark-role": "executor"})]


def leader_worker_set():
    group = {"size": 2, "leaderTemplate": template(), "workerTemplate": template()}
    lws = stored(custom("LeaderWorkerSet", leaderWorkerTemplate=group))
    labels = {"leaderworkerset.sigs.k8s.io/name": "x"}
    leaders = owned(workload("x", kind="StatefulSet"), lws)
    leader = running("x-0", leaders, labels | {"leaderworkerset.sigs.k8s.io/worker-index": "0"})
    workers = owned(workload("x-0", kind="StatefulSet"), leader)
    return [lws], [leaders, workers], [leader, running("x-0-1", workers, labels)]


def ray_service():
    spec = {
        "headGroupSpec": {"template": template()},
        "workerGroupSpecs": [{"groupName": "w", "replicas": 1, "template": template()}],
    }
    service = stored(custom("RayService", rayClusterConfig=spec))
    cluster = owned(custom("RayCluster", "x-abc", **spec), service)
    head = running("h", cluster, {"ray.io/node-type": "head"})
    return [service, cluster], [], [head, running("w", cluster, {"ray.io/node-type": "worker", "ray.io/group": "w"})]


@pytest.mark.parametrize("lists_what_is_between", [True, False])
@pytest.mark.parametrize("made", [prometheus, kafka, knative, spark, leader_worker_set, ray_service])
def test_no_pod_counts_twice(made, lists_what_is_between):
    resources, between, pods = made()
    state = [*resources, *(between if lists_what_is_between else ()), *pods, node(cpu="3")]
    shown = report("show", "--state", state)
    assert {row["kind"] for row in shown["workloads"]} == {resources[0]["kind"]}
    assert [(each["steady"]["pods"], each["steady"]["requests"]["cpu"]) for each in shown["namespaces"]] == [(2, 2)]
    # Applied again, its Pods replace those that run: two more would not fit on the node.
    applied = resources[0] | {"metadata": {k: v for k, v in resources[0]["metadata"].items() if k != "uid"}}
    placed = report("fit", applied, "--state", state)["workloads"]
    assert (sum(row["placed"] for row in placed), sum(row["pending"] for row in placed)) == (2, 0)


def test_a_pod_that_no_template_accounts_for_still_counts():
    cluster = stored(custom("Cluster", resources=asks(cpu="1")))
    instance = running("x-1", cluster, {"cnpg.io/cluster": "x", "cnpg.io/podRole": "instance"}, "postgres")
    job = owned(workload("x-2-join", kind="Job"), cluster)
    state = [cluster, instance, job, running("x-2-join-a", job, {"cnpg.io/cluster": "x"})]
    assert counts("--state", state) == {"x": (1, 1), "other Pods": (1, 1)}
    (needs,) = report("quota", custom("Cluster", resources=asks(cpu="3")), "--state", state)["namespaces"]
    assert needs["needs"]["steady"]["requests.cpu"] == 4


def change(old, new, *more):
    (only,) = report("diff", old, new, *more)["changes"]
    return only["change"], only["rollout"] and only["rollout"]["verdict"]


def test_diff_rolls_for_what_reaches_a_pod():
    old = custom("Prometheus", resources=asks(cpu="1"), retention="1d")
    assert change(old, custom("Prometheus", resources=asks(cpu="1000m"), retention="1d")) == ("unchanged", None)
    assert change(old, custom("Prometheus", **old["spec"], ruleSelector={"matchLabels": {"a": "b"}})) == (
        "unchanged",
        None,
    )
    assert change(old, custom("Prometheus", **old["spec"], replicas=3)) == ("changed", None)
    assert change(old, custom("Prometheus", resources=asks(cpu="1"), retention="9d"))[0] == "changed"


def test_diff_takes_the_defaults_of_a_stored_object_for_no_change():
    defaulted = PROMETHEUS | {"spec": PROMETHEUS["spec"] | {"portName": "web"}}
    changes = report("diff", custom("Prometheus", **PROMETHEUS["spec"]), "--state", defaulted)["changes"]
    assert [each["change"] for each in changes] == ["unchanged"]


def test_diff_tells_one_node_set_from_another():
    def search(heap):
        own = {"spec": {"containers": [{"name": "elasticsearch", "env": [{"name": "HEAP", "value": heap}]}]}}
        return custom(
            "Elasticsearch", nodeSets=[{"name": "a", "count": 1}, {"name": "b", "count": 1, "podTemplate": own}]
        )

    changes = report("diff", search("1g"), search("2g"))["changes"]
    assert {each["after"]["template"]: each["change"] for each in changes} == {"a": "unchanged", "b": "changed"}


def test_a_snapshot_keeps_no_setting_that_may_be_secret():
    secret = "hunter2"
    env = [{"name": "TOKEN", "value": secret}]
    own = {"spec": {"containers": [container(env=env, args=[secret])]}}
    objects = [
        custom("Prometheus", containers=[container(env=env)], remoteWrite=[{"url": secret}]),
        custom("SparkApplication", sparkConf={"spark.hadoop.key": secret}, mainApplicationFile=f"s3://{secret}/a.py"),
        custom("FlinkDeployment", flinkConfiguration={"s3": {"secret-key": secret}}, podTemplate=own),
        custom("Elasticsearch", secureSettings=[{"secretName": secret}], nodeSets=[{"podTemplate": own}]),
        custom("KafkaConnect", config={"password": secret}),
        custom("Task", steps=[{"script": secret, "env": env}]),
        custom("VirtualMachine", template={"spec": {"volumes": [{"cloudInitNoCloud": {"userData": secret}}]}}),
    ]
    saved = run("snapshot", objects).out
    assert len(json.loads(saved)["items"]) == len(objects) and secret not in saved


def test_an_older_snapshot_is_not_taken_to_hold_defaults(tmp_path):
    """It kept no spec of a Prometheus, and of a ScaledJob only the template."""
    items = [custom("Prometheus", "p"), custom("ScaledJob", "j", jobTargetRef={"template": template()})]
    file = tmp_path / "old.json"
    file.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "podledger": {"formatVersion": 1}, "items": items}))
    assert (set(rows(file)), assumed(file)) == ({"j"}, {"not-counted", "operator-snapshot"})


def test_running_pods_outrank_the_operators_shipped_sizes():
    resources, between, pods = prometheus()
    for each in pods:
        each["spec"]["containers"].append(container("config-reloader", {"cpu": "100m"}))
    bigger = custom("Prometheus", replicas=2, resources=asks(cpu="2"))
    assert rows(bigger, "--state", [*resources, *between, *pods])["x"]["pod"]["requests"]["cpu"] == 2.1


def test_an_odd_object_of_a_cluster_does_not_end_its_report():
    odd = [custom("SparkApplication", "a", driver={"memory": "2Gi"}), custom("Prometheus", "b", replicas=-1)]
    state = [*map(stored, odd), workload()]
    assert (set(rows("--state", state)), assumed("--state", state)) == ({"web"}, {"operator-unreadable", "not-counted"})


def test_a_rule_can_be_ignored_on_an_operators_template():
    def rules(annotations):
        job = {
            "template": {
                "metadata": {"annotations": annotations},
                "spec": {"containers": [container(requests={"memory": "1m"})]},
            }
        }
        return {each["rule"] for each in report("check", custom("ScaledJob", jobTargetRef=job))["findings"]}

    (rule,) = rules({})
    assert rules({"podledger/ignore": rule}) == set()
