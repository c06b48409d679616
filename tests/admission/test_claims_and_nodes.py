import pytest

from tests.support import case, kube_object, limit_range, node, pod, pod_spec, report, resource_quota, run, workload

SIZES = limit_range({"type": "PersistentVolumeClaim", "min": {"storage": "1Gi"}, "max": {"storage": "5Gi"}})
BETA = {"volume.beta.kubernetes.io/storage-class": "gold"}
OS = "kubernetes.io/os"


def claim_spec(size, **fields):
    return {"resources": {"requests": {"storage": size}}, **fields}


def claim(name, size, **fields):
    return kube_object("v1", "PersistentVolumeClaim", name, spec=claim_spec(size), **fields)


def database(size, replicas=1, **metadata):
    template = {"metadata": {"name": "data", **metadata}, "spec": claim_spec(size, storageClassName="plain")}
    return workload("db", kind="StatefulSet", replicas=replicas, volumeClaimTemplates=[template])


def said(*args, rules=("claim-refused", "pod-refused", "no-node-fits", "quota-exceeded", "os-not-selected")):
    return [(each["rule"], each["message"]) for each in report("check", *args)["findings"] if each["rule"] in rules]


def test_a_limit_range_refuses_a_claim_and_a_claim_template():
    (first, small), (second, large) = said(case(53))
    assert (first, second) == ("claim-refused", "pod-refused")
    assert small.endswith("minimum storage usage per PersistentVolumeClaim is 1Gi, but request is 1G")
    assert "data-db-0" in large and large.endswith("is 5Gi, but request is 8Gi")
    assert report("fit", case(53))["workloads"][0]["pending"] == 1


def test_claims_that_exist_are_not_judged_again():
    state = [SIZES, claim("data-db-0", "8Gi"), database("8Gi")]
    assert said([claim("data-db-0", "8Gi"), database("8Gi")], "--state", state) == []
    [(rule, message)] = said(database("8Gi", 3), "--state", state)
    assert rule == "claim-refused" and "only 1 of its 3 Pods" in message


def test_a_pod_whose_ephemeral_claim_is_refused_is_created_and_waits():
    volume = {"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": claim_spec("8Gi")}}}
    objects = [SIZES, node(), pod(volumes=[volume])]
    [entry] = report("fit", objects)["workloads"]
    assert entry["admitted"] and entry["pending"] == 1 and "but request is 8Gi" in entry["reason"]
    assert [rule for rule, _ in said(objects)] == ["claim-refused"]


@pytest.mark.parametrize("subject", [claim("c", "10Gi", annotations=BETA), database("10Gi", annotations=BETA)])
def test_the_beta_annotation_names_the_class(subject):
    def quota(name):
        return resource_quota({f"{name}.storageclass.storage.k8s.io/requests.storage": "5Gi"})

    assert len(said([subject, quota("gold")])) == 1 and said([subject, quota("plain")]) == []
    assert run("check", "-", stdin=run("snapshot", [subject, quota("gold")]).out).code == 1


def test_the_kubelet_fails_a_pod_for_another_system():
    [entry] = report("fit", case(68))["workloads"]
    assert entry["pending"] == 1 and "lin1" in entry["reason"] and "PodOSNotSupported" in entry["reason"]
    named = pod(os={"name": "windows"}, nodeName="n1")
    assert "PodOSNotSupported" in report("fit", [named, node(labels={OS: "linux"})])["workloads"][0]["reason"]
    assert report("fit", [named, node()])["workloads"][0]["placed"] == 1


def test_a_pod_that_merely_could_go_to_another_system():
    nodes = [node("lin", "1", labels={OS: "linux"}), node("win", "8", labels={OS: "windows"})]
    windows = {"requests": {"cpu": "500m"}, "os": {"name": "windows"}}
    assert [rule for rule, _ in said([*nodes, pod(**windows)])] == ["os-not-selected"]
    assert said([*nodes, pod(**windows, nodeSelector={OS: "windows"})]) == []


def test_the_first_pod_of_a_workload_at_zero_replicas():
    spec = {"scaleTargetRef": {"name": "web"}, "maxReplicaCount": 5}
    scaler = kube_object("keda.sh/v1alpha1", "ScaledObject", "web", spec=spec)
    [(rule, message)] = said([node(cpu="2"), workload(spec=pod_spec({"cpu": "4"})), scaler])
    assert rule == "no-node-fits" and "its first Pod" in message and "Insufficient cpu" in message
    assert said([node(cpu="4"), workload(spec=pod_spec({"cpu": "4"})), scaler]) == []
    assert said([node(cpu="2"), workload(spec=pod_spec({"cpu": "4"}), replicas=0)]) == []
