"""Pod counts and totals. Expected values are derived by hand from the controllers' rules."""

import pytest

from tests.support import (
    MI,
    by_name,
    case,
    kube_object,
    limit_range,
    node,
    pod,
    pod_spec,
    report,
    resource_quota,
    run,
    runtime_class,
    workload,
)


def counts(*args):
    return {w["template"] or w["name"]: (w["steady"]["pods"], w["peak"]["pods"]) for w in report(*args)["workloads"]}


def assumed(*args):
    return [assumption["id"] for assumption in report(*args)["assumptions"]]


def scaler(kind="HorizontalPodAutoscaler", **spec):
    api_version = "keda.sh/v1alpha1" if kind == "ScaledObject" else "autoscaling/v2"
    return kube_object(api_version, kind, "web", spec={"scaleTargetRef": {"kind": "Deployment", "name": "web"}, **spec})


def other(api_version, kind, **spec):
    return workload(**spec) | {"apiVersion": api_version, "kind": kind}


def owned(child, parent):
    reference = {key: parent[key] for key in ("apiVersion", "kind")} | {
        "name": parent["metadata"]["name"],
        "controller": True,
    }
    return child | {"metadata": child["metadata"] | {"ownerReferences": [reference]}}


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ([workload()], (1, 2)),
        ([workload(replicas=10)], (10, 13)),
        ([workload(replicas=0)], (0, 0)),
        ([workload(replicas=3, strategy={"type": "Recreate"})], (3, 3)),
        ([workload(replicas=2, strategy={"rollingUpdate": {"maxSurge": 9}})], (2, 4)),
        ([workload(kind="StatefulSet", replicas=3)], (3, 3)),
        ([workload(kind="ReplicaSet", replicas=3)], (3, 3)),
        ([other("v1", "ReplicationController", replicas=3)], (3, 3)),
        (
            [
                other(
                    "apps.openshift.io/v1",
                    "DeploymentConfig",
                    replicas=4,
                    strategy={"rollingParams": {"maxSurge": "50%"}},
                )
            ],
            (4, 6),
        ),
        ([other("argoproj.io/v1alpha1", "Rollout", replicas=4, strategy={"canary": {}})], (4, 5)),
        ([other("argoproj.io/v1alpha1", "Rollout", replicas=4, strategy={"blueGreen": {}})], (4, 8)),
        ([workload(kind="Job", parallelism=5, completions=3)], (3, 3)),
        ([workload(kind="Job", completions=3)], (1, 1)),
        ([workload(kind="Job", parallelism=5, suspend=True)], (0, 0)),
        ([workload(kind="CronJob", concurrencyPolicy="Forbid")], (0, 1)),
        ([workload(replicas=5), scaler(minReplicas=2, maxReplicas=8)], (5, 10)),
        ([workload(replicas=20), scaler(maxReplicas=8)], (8, 10)),
        ([workload(replicas=0), scaler(minReplicas=2, maxReplicas=8)], (0, 0)),
        ([workload(), scaler("ScaledObject", minReplicaCount=2), scaler(maxReplicas=3)], (2, 125)),
    ],
)
def test_steady_and_peak(objects, expected):
    assert counts(objects) == {"web": expected}
    assert assumed(objects) == []


def test_replicas_that_an_autoscaler_owns():
    (web,) = report(case(43))["workloads"]
    assert (web["steady"]["requests"], web["peak"]) == (
        {"cpu": 0.75},
        {"pods": 13, "requests": {"cpu": 3.25}, "limits": {}},
    )


def test_a_manifest_without_replicas_keeps_the_live_count():
    assert counts(workload(), "--state", workload(replicas=4)) == {"web": (4, 5)}


def test_a_rollout_may_borrow_a_deployments_template():
    rollout = kube_object(
        "argoproj.io/v1alpha1",
        "Rollout",
        "canary",
        spec={"replicas": 4, "workloadRef": {"kind": "Deployment", "name": "web"}},
    )
    assert counts([rollout, workload(replicas=0)]) == {"canary": (4, 5), "web": (0, 0)}
    assert assumed([rollout]) == ["not-counted"]


def test_a_daemon_set_counts_eligible_nodes_then_the_option_then_one():
    agent = workload(kind="DaemonSet", updateStrategy={"rollingUpdate": {"maxSurge": "10%", "maxUnavailable": 0}})
    agent["status"] = {"desiredNumberScheduled": 0}
    nodes = [node("a"), node("b", unschedulable=True), node("c", taints=[{"key": "k", "effect": "NoSchedule"}])]
    assert counts(agent, "--state", nodes, "--node-count", "9") == {"web": (2, 3)}
    assert counts(agent, "--node-count", "11") == {"web": (11, 13)}
    assert (counts(agent), assumed(agent)) == ({"web": (1, 2)}, ["node-count"])


def test_a_cron_job_that_may_overlap_is_not_exact():
    assert [w["exact"] for w in report(workload(kind="CronJob"))["workloads"]] == [False]


def template(cpu="1"):
    return {"spec": pod_spec({"cpu": cpu})}


@pytest.mark.parametrize(
    ("api_version", "kind", "spec", "expected"),
    [
        (
            "jobset.x-k8s.io/v1alpha2",
            "JobSet",
            {
                "replicatedJobs": [
                    {"name": "driver", "template": {"spec": {"template": template()}}},
                    {
                        "name": "workers",
                        "replicas": 3,
                        "template": {"spec": {"parallelism": 4, "completions": 2, "template": template()}},
                    },
                ]
            },
            {"driver": (1, 1), "workers": (6, 6)},
        ),
        (
            "ray.io/v1",
            "RayCluster",
            {
                "enableInTreeAutoscaling": True,
                "headGroupSpec": {"template": template()},
                "workerGroupSpecs": [
                    {
                        "groupName": "gpu",
                        "replicas": 1,
                        "minReplicas": 2,
                        "maxReplicas": 5,
                        "numOfHosts": 2,
                        "template": template(),
                    }
                ],
            },
            {"head": (1, 1), "gpu": (4, 10)},
        ),
        (
            "kubeflow.org/v1",
            "TFJob",
            {"tfReplicaSpecs": {"PS": {"template": template()}, "Worker": {"replicas": 4, "template": template()}}},
            {"PS": (1, 1), "Worker": (4, 4)},
        ),
        (
            "leaderworkerset.x-k8s.io/v1",
            "LeaderWorkerSet",
            {
                "replicas": 2,
                "leaderWorkerTemplate": {"size": 4, "leaderTemplate": template(), "workerTemplate": template()},
            },
            {"leader": (2, 2), "worker": (6, 6)},
        ),
        ("example.com/v1", "Widget", {"replicas": 3, "template": template()}, {"x": (3, 3)}),
        ("example.com/v1", "Widget", {"replicas": "auto", "pod": pod_spec()}, {"x": (1, 1)}),
        ("example.com/v1", "WidgetTemplate", {"template": template()}, {}),
        ("kyverno.io/v1", "ClusterPolicy", {"rules": [{"pattern": template()}]}, {}),
    ],
)
def test_templates_in_custom_resources(api_version, kind, spec, expected):
    assert counts(kube_object(api_version, kind, "x", spec=spec)) == expected


def test_an_unknown_custom_resource_is_not_exact():
    assert assumed(kube_object("example.com/v1", "Widget", "x", spec={"template": template()})) == ["custom-resource"]


def test_an_operator_without_a_template_is_listed_unless_its_workload_is_there():
    prometheus = kube_object(
        "monitoring.coreos.com/v1alpha1", "PrometheusAgent", "main", spec={"containers": pod_spec()["containers"]}
    )
    assert (counts(prometheus), assumed(prometheus)) == ({}, ["not-counted"])
    both = [prometheus, owned(workload(kind="StatefulSet", replicas=2), prometheus)]
    assert (counts(both), assumed(both)) == ({"web": (2, 2)}, [])


def test_a_sign_of_injection_makes_the_figures_a_lower_bound():
    found = report(case(41))
    assert (found["workloads"][0]["pod"]["requests"], found["workloads"][0]["exact"]) == ({"cpu": 0.2}, False)
    assert "lower bound" in found["assumptions"][0]["message"]


def test_a_namespace_asks_for_an_unmodelled_injector_unless_the_pod_declines_or_has_it():
    meshed = kube_object("v1", "Namespace", "default", labels={"kuma.io/sidecar-injection": "enabled"})
    assert assumed([meshed, pod()]) == ["webhook-injection"]
    assert assumed([meshed, pod(labels={"kuma.io/sidecar-injection": "disabled"})]) == []
    assert assumed([meshed, pod(containers=[{"name": "kuma-sidecar"}])]) == []


def dump():
    """A Deployment of 3 whose Pods were injected with 100m more; one is missing and one has failed."""
    deployment = workload("web", pod_spec({"cpu": "1"}), replicas=3)
    replica_set = owned(workload("web-abc", pod_spec({"cpu": "1"}), kind="ReplicaSet", replicas=3), deployment)
    phases = ("Running", "Running", "Failed")
    pods = [
        pod(f"web-abc-{n}", {"cpu": "1100m"}, labels={"pod-template-hash": "abc"}, phase=p)
        for n, p in enumerate(phases)
    ]
    return [deployment, replica_set, *(owned(found, replica_set) for found in pods)]


def test_a_deployment_its_replica_set_and_its_pods_are_one_workload():
    (web,) = report("--state", dump())["workloads"]
    assert (web["kind"], web["steady"]["requests"], web["peak"]["pods"]) == ("Deployment", {"cpu": 3.3}, 4)


def test_pods_alone_name_their_deployment():
    (web,) = report("--state", dump()[2:])["workloads"]
    assert (web["kind"], web["name"], web["steady"]["pods"], web["exact"]) == ("Deployment", "web", 2, False)


def test_the_subject_replaces_its_running_pods_in_quota_and_others_do_not():
    state = [*dump(), resource_quota({"requests.cpu": "2500m"})]
    subject = [workload("web", pod_spec({"cpu": "2"})), workload("other", pod_spec({"cpu": "1"}))]
    found = by_name(report(subject, "--state", state)["workloads"])
    assert found["web"]["admitted"]
    assert (
        "requested: requests.cpu=1, used: requests.cpu=2200m, limited: requests.cpu=2500m"
        in found["other"]["rejection"]
    )
    assert found["other"]["steady"]["requests"] == {"cpu": 1}


def test_a_live_pod_is_not_admitted_again():
    (live,) = report([pod(phase="Running"), limit_range({"max": {"cpu": "1"}})])["workloads"]
    assert (live["admitted"], live["pod"]["requests"]) == (True, {})


def test_namespace_options():
    objects = [pod("a"), pod("b", namespace="other", labels={"tier": "web"})]

    def shown(*args):
        return [(w["namespace"], w["name"]) for w in report(objects, *args)["workloads"]]

    assert shown() == [("default", "a"), ("other", "b")]
    assert shown("-n", "shop") == [("shop", "a")]
    assert shown("-n", "shop", "-A") == [("shop", "a"), ("other", "b")]
    assert shown("-l", "tier in (web, db)") == [("other", "b")]
    assert run(objects, "-l", "a=b=c").code == 2


def test_totals_by_namespace_and_overall():
    objects = [workload("a", pod_spec({"memory": "0.1Gi"}), replicas=3), pod("b", {"memory": "1Mi"}, namespace="other")]
    found = report(objects)
    assert [n["steady"]["requests"]["memory"] for n in found["namespaces"]] == [322122547.2, MI]
    assert found["total"]["peak"] == {"pods": 5, "requests": {"memory": 429496729.6 + MI}, "limits": {}}


def test_the_table_says_why_a_suspended_job_has_no_pods():
    said = "A suspended workload has 0 Pods until it is resumed."
    assert said in " ".join(run(workload(kind="Job", suspend=True)).out.split())
    assert said not in " ".join(run(workload(kind="Job")).out.split())


def test_runtime_classes_alone_show_their_overhead():
    shown = run([runtime_class("fat", {"cpu": "250m", "memory": "120Mi"}), runtime_class("bare")]).out
    assert [line.split() for line in shown.splitlines()[-2:]] == [
        ["fat", "kata", "250m", "120Mi"],
        ["bare", "kata", "-", "-"],
    ]
