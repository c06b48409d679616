"""Advice that holds in Kubernetes, and what it frees."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import podledger
from podledger.model.history import PodOverhead
from tests.rightsize.histories import advise, assumed, containers, history, recommended, rules, saved, series, shown
from tests.support import (
    GI,
    MI,
    ROOT,
    by_name,
    container,
    kube_object,
    limit_range,
    node,
    pod,
    pod_spec,
    report,
    resource_quota,
    runtime_class,
    sidecar,
    workload,
)

LARGE = {"cpu": "1", "memory": "1Gi"}
LIGHT = {"app": (0.1, 100 * MI)}
"""It needs 103m, or 112m as a limit, and 112Mi."""


def hpa(*metrics, api_version="autoscaling/v2", **fields):
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "minReplicas": 2, "maxReplicas": 9, **fields}
    return kube_object(
        api_version, "HorizontalPodAutoscaler", "web", spec=spec | ({"metrics": metrics} if metrics else {})
    )


def utilization(percent, only=None):
    source = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": percent}}
    if only:
        return {"type": "ContainerResource", "containerResource": source | {"container": only}}
    return {"type": "Resource", "resource": source}


def running(count, spec, name="web"):
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"{name}-7d9f8", "controller": True}
    pods = []
    for index in range(count):
        labels = {"app": name, "pod-template-hash": "7d9f8"}
        pods.append(pod(f"{name}-7d9f8-{index}", labels=labels, phase="Running", nodeName=f"n{index % 2}", **spec))
        pods[-1]["metadata"]["ownerReferences"] = [owner]
    return pods


@pytest.mark.parametrize("requests", [LARGE, None])
def test_a_guaranteed_pod_stays_so_and_is_sized_for_its_peak(requests):
    advice = recommended(advise(LIGHT, workload(spec=pod_spec(requests, LARGE))))
    assert advice["requests"] == advice["limits"] == {"cpu": 0.112, "memory": 112 * MI}


def test_a_limit_above_its_request_stays():
    advice = recommended(advise(LIGHT, workload(spec=pod_spec(LARGE, {"cpu": "2", "memory": "2Gi"}))))
    assert advice == {"requests": {"cpu": 0.103, "memory": 112 * MI}, "limits": {"cpu": 2, "memory": 2 * GI}}


def test_exclusive_cores_stay_whole():
    kubelet = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "cpuManagerPolicy": "static",
    }
    web = workload(spec=pod_spec(None, {"cpu": "4", "memory": "1Gi"}))
    assert recommended(advise({"app": (1.2, GI)}, [web, kubelet]))["limits"]["cpu"] == 2


@pytest.mark.parametrize(
    ("item", "request_", "limit"),
    [
        ({"min": {"cpu": "250m"}}, 0.25, 2),
        ({"maxLimitRequestRatio": {"cpu": "4"}}, 0.103, 0.412),
        ({"type": "Pod", "min": {"cpu": "300m"}}, 0.3, 2),
        ({"type": "Pod", "maxLimitRequestRatio": {"cpu": "5"}}, 0.4, 2),
    ],
)
def test_advice_stays_inside_a_limit_range(item, request_, limit):
    answer = advise(LIGHT, [workload(spec=pod_spec(LARGE, {"cpu": "2"})), limit_range(item)])
    advice = recommended(answer)
    assert (advice["requests"], advice["limits"]["cpu"]) == ({"cpu": request_, "memory": 112 * MI}, limit)
    assert rules(answer) == []


def test_a_need_above_the_maximum_is_flagged():
    objects = [workload(spec=pod_spec(LARGE)), limit_range({"max": {"memory": "1500Mi"}})]
    answer = advise({"app": (1, 2000 * MI)}, objects)
    assert recommended(answer)["requests"]["memory"] == 1500 * MI
    assert "needs 2240Mi memory" in answer["findings"][0]["message"]


def test_the_init_container_still_sets_the_charge():
    spec = pod_spec(LARGE, initContainers=[container("setup", {"cpu": "800m"}), sidecar("proxy", {"cpu": "200m"})])
    answer = advise(LIGHT | {"proxy": (0.05, None)}, workload(spec=spec, replicas=3))
    assert recommended(answer, "proxy")["requests"]["cpu"] == 0.052
    # From 1200m to the init container's 800m, though the containers fall by 1045m.
    assert answer["freed"]["requests"] == {"cpu": 1.2, "memory": 3 * (1024 - 112) * MI}


def test_pod_level_resources_are_what_is_lowered():
    level = {"requests": {"cpu": "2", "memory": "2Gi"}, "limits": {"memory": "2Gi"}}
    spec = pod_spec(containers=[container("app"), container("log", {"cpu": "500m"})], resources=level)
    answer = advise(LIGHT | {"log": (0.2, 50 * MI)}, workload(spec=spec))
    advice = answer["workloads"][0]["podLevel"]["recommended"]
    assert advice == {"requests": {"cpu": 0.309, "memory": 168 * MI}, "limits": {"memory": 168 * MI}}
    assert (recommended(answer)["requests"], recommended(answer, "log")["requests"]) == ({}, {"cpu": 0.206})
    assert rules(answer) == []
    assert advise(LIGHT, workload(spec=spec))["freed"]["requests"]["memory"] == 0


def test_an_injected_container_gets_all_its_annotations():
    web = workload(spec=pod_spec(LARGE), replicas=2)
    web["spec"]["template"]["metadata"]["labels"] = {"app": "web", "sidecar.istio.io/inject": "true"}
    answer = advise({"istio-proxy": (0.02, 50 * MI)}, web)
    assert containers(answer)["istio-proxy"]["annotations"] == {
        "sidecar.istio.io/proxyCPU": "21m",
        "sidecar.istio.io/proxyMemory": "56Mi",
        "sidecar.istio.io/proxyCPULimit": "2",
        "sidecar.istio.io/proxyMemoryLimit": "1Gi",
    }
    assert answer["freed"]["requests"] == {"cpu": 0.158, "memory": 2 * 72 * MI}
    assert rules(answer) == []


def test_a_container_of_an_unknown_webhook_frees_nothing():
    pods = running(2, {"containers": [container("app", LARGE), container("agent", LARGE)]})
    answer = advise({"agent": (0.1, 100 * MI)}, "--state", [workload(spec=pod_spec(LARGE), replicas=2), *pods])
    assert recommended(answer, "agent")["requests"]["cpu"] == 0.103
    assert answer["freed"]["requests"] == {"cpu": 0, "memory": 0}


KEDA = kube_object(
    "keda.sh/v1alpha1",
    "ScaledObject",
    "web",
    spec={
        "scaleTargetRef": {"name": "web"},
        "triggers": [{"type": "cpu", "metricType": "Utilization", "metadata": {"value": "60"}}],
    },
)


@pytest.mark.parametrize(
    ("scaler", "percent"),
    [
        (hpa(utilization(40)), 84),  # 40 x 1500 / (215 + 500)
        (hpa(utilization(20, "app")), 93),  # 20 x 1000 / 215
        (hpa(utilization(60, "app")), 100),  # a Pod fills up to 600m, which stays requested
        (hpa(), 100),  # the default of 80
        (hpa(api_version="autoscaling/v1", targetCPUUtilizationPercentage=40), 84),
        (KEDA, 100),
    ],
)
def test_an_autoscaler_gets_the_target_that_keeps_its_scaling(scaler, percent, tmp_path):
    web = workload(spec=pod_spec(containers=[container("app", LARGE), container("log", {"cpu": "500m"})]))
    file, used = tmp_path / "app.json", {"app": (0.208, None)}
    file.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": [web, scaler]}))
    (target,) = advise(used, file, "--write")["workloads"][0]["autoscalers"]
    assert target["recommended"] == percent
    assert str(percent) in json.dumps(json.loads(file.read_text())["items"][1])
    assert advise(used, file)["workloads"][0]["autoscalers"] == []


def test_a_limit_is_not_lowered_to_where_the_autoscaler_would_never_scale():
    answer = advise(LIGHT, [workload(spec=pod_spec(LARGE, LARGE)), hpa(utilization(60))])
    assert recommended(answer)["limits"]["cpu"] == 0.75
    assert answer["workloads"][0]["autoscalers"][0]["recommended"] == 80
    assert answer["freed"]["requests"]["cpu"] == 0.5


def test_a_target_that_is_not_known_leaves_its_resource_alone():
    answer = advise(LIGHT, [workload(spec=pod_spec(LARGE)), hpa(utilization(None))])
    assert recommended(answer)["requests"] == {"cpu": 1, "memory": 112 * MI}


def test_a_first_request_wakes_an_autoscaler():
    assert "autoscaler-wakes" in assumed(advise(LIGHT, [workload(), hpa(utilization(60))]))


def test_on_fargate_advice_fills_the_size_that_is_billed():
    web = workload(spec=pod_spec({"cpu": "2", "memory": "3Gi"}), replicas=2)
    answer = advise({"app": (0.3, 900 * MI)}, web, "--platform", "fargate", "--price", "cpu=0.04,memory=0.005")
    # 309m and 1008Mi, with Fargate's own 256Mi, take 0.5 vCPU and 2 GB. Before, it took 2 and 4.
    assert recommended(answer)["requests"] == {"cpu": 0.5, "memory": (2048 - 256) * MI}
    assert answer["freed"]["billed"] == {"cpu": 3, "memory": 4 * GI}
    assert answer["freed"]["monthly"] == pytest.approx((3 * 0.04 + 4 * 0.005) * 730)


def test_the_library_prices_what_is_freed():
    web, target = workload(spec=pod_spec({"cpu": "2", "memory": "3Gi"})), podledger.Target(platform="fargate")
    with saved({"app": (0.3, 900 * MI)}) as file:
        result = podledger.rightsize(web, load=file, target=target, prices={"cpu": 0.04, "memory": 0.005})
    assert result.to_dict()["freed"]["monthly"] == pytest.approx((1.5 * 0.04 + 2 * 0.005) * 730)


def test_a_cut_that_leaves_the_bill_as_it_is_is_not_advised():
    web = workload(spec=pod_spec({"cpu": "200m", "memory": "200Mi"}))
    app = containers(advise(LIGHT, web, "--platform", "fargate"))["app"]
    assert app["recommended"] == app["current"]


def test_on_acs_a_written_limit_is_raised_with_the_request():
    web = workload(spec=pod_spec({"cpu": "100m", "memory": "100Mi"}, {"cpu": "200m", "memory": "200Mi"}))
    assert rules(advise({"app": (0.2, 100 * MI)}, web, "--platform", "acs")) == []


def test_on_acs_memory_that_came_with_the_cpu_stays_when_the_cpu_falls():
    web = workload(spec=pod_spec({"cpu": "1", "memory": "64Mi"}))
    (advice,) = advise({"app": (0.01, 900 * MI)}, web, "--platform", "acs")["workloads"]
    assert advice["billed"] == {"current": {"cpu": 1, "memory": GI}, "recommended": {"cpu": 0.25, "memory": GI}}


def test_a_mutator_that_replaces_the_advice_is_flagged():
    enabled = {"clusterresourceoverrides.admission.autoscaling.openshift.io/enabled": "true"}
    percents = {"podResourceOverride": {"spec": {"cpuRequestToLimitPercent": 25}}}
    override = kube_object("operator.autoscaling.openshift.io/v1", "ClusterResourceOverride", "cluster", spec=percents)
    objects = [
        workload(spec=pod_spec(LARGE, {"cpu": "2"})),
        kube_object("v1", "Namespace", "default", labels=enabled),
        override,
    ]
    answer = advise(LIGHT, objects)
    assert (rules(answer), answer["freed"]["requests"]["cpu"]) == (["advice-overruled"], 0)


def test_on_acs_a_limit_comes_down_since_it_is_billed():
    web = workload(spec=pod_spec({"cpu": "1", "memory": "2Gi"}, {"cpu": "2", "memory": "4Gi"}))
    (advice,) = advise(LIGHT, web, "--platform", "acs")["workloads"]
    # 112m and 112Mi take the smallest size.
    assert advice["billed"]["recommended"] == {"cpu": 0.25, "memory": 512 * MI}


@pytest.mark.parametrize("present", [LARGE, {"cpu": "1", "memory": "18Gi"}])
def test_on_autopilot_anti_affinity_keeps_its_least_request(present):
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    answer = advise(LIGHT, workload(spec=pod_spec(present, affinity=affinity)), "--platform", "autopilot")
    assert recommended(answer)["requests"] == {"cpu": 0.5, "memory": 512 * MI, "ephemeral-storage": GI}


def test_a_pod_level_request_that_was_a_default_does_not_follow_the_containers():
    parts = [container("app", {"cpu": "500m"}), container("log")]
    answer = advise(LIGHT, workload(spec=pod_spec(containers=parts, resources={"limits": {"cpu": "2"}})))
    assert (answer["workloads"][0]["pod"]["recommended"]["requests"]["cpu"], rules(answer)) == (0.5, [])


def test_advice_that_stalls_is_flagged_and_held_back():
    small = {"cpu": "1", "memory": "100Mi"}
    objects = [workload(spec=pod_spec(small), replicas=2), resource_quota({"requests.memory": "400Mi"})]
    answer = advise({"app": (0.1, 250 * MI)}, objects)
    assert (answer["workloads"][0]["heldBack"], answer["workloads"][0]["rollout"]) == (True, {"verdict": "stalls"})
    assert rules(answer) == ["advice-blocked"]
    assert answer["freed"]["requests"] == {"cpu": 0, "memory": 0}
    assert "kind:" not in shown({"app": (0.1, 250 * MI)}, objects, "-o", "patch").out


def test_a_live_cluster_gets_quota_and_nodes_before_and_after():
    spec = pod_spec({"cpu": "1500m", "memory": "1Gi"})
    other = running(1, pod_spec({"cpu": "500m"}), "other")
    state = [node("n0"), node("n1"), workload(spec=spec, replicas=4), *running(4, spec), *other]
    freed = advise(LIGHT, "--state", [*state, resource_quota({"requests.cpu": "10"})])["freed"]
    assert [(each["before"], each["after"]) for each in freed["quota"]] == [(6.5, 0.912)]
    assert (freed["plan"]["before"]["nodes"], freed["plan"]["after"]["nodes"]) == (2, 1)


def test_a_cut_that_frees_no_node_says_so():
    out = shown(LIGHT, workload(spec=pod_spec(LARGE)), "--machines", ROOT / "examples/machines.csv").out
    assert "which saves no node" in " ".join(out.split())


def test_workloads_are_ranked_by_what_all_their_pods_free():
    objects = [workload("big", pod_spec({"cpu": "2"})), workload("many", pod_spec({"cpu": "500m"}), replicas=10)]
    used = {f"Deployment/{name}/app": (0.1, None) for name in ("big", "many")}
    assert list(by_name(advise(used, objects)["workloads"])) == ["many", "big"]


def test_pods_without_their_template_get_advice_that_is_marked_untried():
    answer = advise(LIGHT, "--state", running(2, pod_spec(LARGE)))
    assert answer["freed"]["requests"]["cpu"] == 1.794
    assert not answer["complete"]


def test_templates_that_share_a_containers_name_get_no_advice_for_it():
    def job(name, other):
        spec = pod_spec(containers=[container("app", LARGE), container(other, LARGE)])
        return {"name": name, "template": {"spec": {"template": {"spec": spec}}}}

    jobs = kube_object(
        "jobset.x-k8s.io/v1alpha2", "JobSet", "web", spec={"replicatedJobs": [job("a", "x"), job("b", "y")]}
    )
    answer = advise({f"JobSet/web/{name}": LIGHT["app"] for name in ("app", "x", "y")}, jobs)
    for advice in answer["workloads"]:
        assert [each["recommended"] is None for each in advice["containers"]] == [True, False]
    assert answer["freed"]["requests"]["cpu"] == 1.794


def test_measured_overhead_is_tried_against_quota_and_the_rollout():
    pods = [PodOverhead("sandboxed", "memory", mebibytes * MI, "cgroups") for mebibytes in (150, 200, 250)]
    web = workload(spec=pod_spec({"memory": "100Mi"}, runtimeClassName="sandboxed"), replicas=2)
    objects = [web, runtime_class(overhead={"memory": "120Mi"}), resource_quota({"requests.memory": "700Mi"})]
    (overhead,) = advise(history({}, overheads=pods), objects)["runtimeClasses"]
    assert [overhead["measured"][0][key] / MI for key in ("least", "median", "most")] == [150, 200, 250]
    assert overhead["conservative"] == {"memory": 280 * MI}
    assert [(each["before"] / MI, each["after"] / MI) for each in overhead["quota"]] == [(440, 760)]
    assert overhead["workloads"][0]["rollout"] == {"verdict": "stalls"}
    assert "The series cannot tell it" in shown({}, objects).out


def test_overhead_is_tried_on_the_running_pods_of_a_cluster():
    pods = [PodOverhead("sandboxed", "cpu", 0.5, "kata-monitor")] * 3
    spec = pod_spec({"cpu": "1"}, runtimeClassName="sandboxed")
    state = [workload(spec=spec, replicas=3), *running(3, spec | {"overhead": {"cpu": "250m"}}), node("n0"), node("n1")]
    state += [runtime_class(overhead={"cpu": "250m"}), resource_quota({"requests.cpu": "9"})]
    (overhead,) = advise(history({}, overheads=pods), "--state", state)["runtimeClasses"]
    assert [(each["before"], each["after"]) for each in overhead["quota"]] == [(3.75, 4.68)]
    assert (overhead["plan"]["before"]["nodes"], overhead["plan"]["after"]["nodes"]) == (1, 2)
    assert [(each["name"], each["rollout"]["verdict"] == "stalls") for each in overhead["workloads"]] == [
        ("web", False)
    ]


def test_a_reservation_stands_beside_what_the_system_uses():
    machine = node()
    machine["status"]["allocatable"]["memory"] = "7Gi"
    used = history({}, systems={"n1": {"memory": series(1200 * MI)}})
    (row,) = advise(used, [machine, workload()])["reservations"]
    assert (row["reserved"], row["peak"]) == (GI, 1200 * MI)
    assert "too low" in shown(used, [machine, workload()]).out


_MILLI = st.integers(1, 4000)


@settings(max_examples=40)
@given(
    st.lists(st.tuples(_MILLI, st.sampled_from([1, 2, 3]), _MILLI), min_size=1, max_size=3),
    st.sampled_from([{}, {"min": {"cpu": "1m"}}, {"maxLimitRequestRatio": {"cpu": "3.3", "memory": "3"}}]),
    st.sampled_from(["Container", "Pod"]),
)
def test_written_advice_is_admitted_keeps_its_class_and_frees_what_it_said(tmp_path_factory, sizes, item, scope):
    parts, used = [], {}
    for index, (request, ratio, use) in enumerate(sizes):
        amounts = [{"cpu": f"{request * times}m", "memory": f"{request * times}Mi"} for times in (1, ratio)]
        parts.append(container(f"c{index}", *amounts))
        used[f"c{index}"] = (use / 1000, use * MI)
    web = workload(spec=pod_spec(containers=parts[:2], initContainers=parts[2:]))
    file = tmp_path_factory.mktemp("written") / "app.json"
    file.write_text(
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [web, limit_range(item | {"type": scope})]})
    )
    (before,) = report("show", file)["workloads"]
    (advice,) = advise(used, file, "--write")["workloads"]
    (after,) = report("show", file)["workloads"]
    assert after["admitted"]
    assert scope == "Pod" or not advice["heldBack"]
    assert before["qosClass"] != "Guaranteed" or after["qosClass"] == "Guaranteed"
    assert advice["heldBack"] or after["pod"]["requests"] == advice["pod"]["recommended"]["requests"]
