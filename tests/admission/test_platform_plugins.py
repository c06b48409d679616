import json

import pytest

from podledger.platforms.admission import admission_of
from podledger.platforms.names import PLATFORMS
from tests.support import case, kube_object, node, pod, report, resource_quota, run

GPU = "nvidia.com/gpu"
TAINT = {"key": GPU, "value": "present", "effect": "NoSchedule"}
TRAINING = pod(limits={GPU: "1"})
UPSTREAM_SELECTOR, PROJECT_SELECTOR = "scheduler.alpha.kubernetes.io/node-selector", "openshift.io/node-selector"
POOLS = [node("small", "2", labels={"pool": "small"}), node("large", "32", labels={"pool": "large"})]


def gpu_node(**labels):
    return node(extended={GPU: "1"}, taints=[TAINT], labels=labels)


def annotated(annotations):
    return kube_object("v1", "Namespace", "default", annotations=annotations)


def only(command, *args, **options):
    [workload] = report(command, *args, **options)["workloads"]
    return workload


@pytest.mark.parametrize(("platform", "placed"), [("upstream", 0), ("k3s", 0), ("gke", 1), ("eks", 1), ("aks", 1)])
def test_a_pod_that_asks_for_a_gpu_tolerates_its_taint(platform, placed):
    assert only("fit", [gpu_node(), TRAINING], "--platform", platform)["placed"] == placed


def test_the_platform_is_recognised_by_its_nodes_or_its_version():
    assert only("fit", [gpu_node(**{"cloud.google.com/gke-nodepool": "a"}), TRAINING])["placed"] == 1
    header = {"formatVersion": 1, "serverVersion": "v1.33.4-eks-1"}
    saved = json.dumps({"apiVersion": "v1", "kind": "List", "podledger": header, "items": [gpu_node()]})
    assert only("fit", TRAINING, "--state", "-", stdin=saved)["placed"] == 1


@pytest.mark.parametrize(("key", "platform"), [(UPSTREAM_SELECTOR, "aks"), (PROJECT_SELECTOR, "openshift")])
def test_a_namespaces_node_selector(key, platform):
    state = [annotated({key: "pool=small"}), *POOLS]
    saved = run("snapshot", state).out
    big = pod(requests={"cpu": "8"})
    assert only("fit", big, "--state", "-", "--platform", platform, stdin=saved)["pending"] == 1
    conflicting = only("show", pod(nodeSelector={"pool": "large"}), "--state", state, "--platform", platform)
    assert "pod node label selector conflicts with its" in conflicting["rejection"]

    elsewhere = report("fit", big, "--state", state)
    assert elsewhere["workloads"][0]["placed"] == 1 and not elsewhere["complete"]


def test_upstreams_selector_takes_the_place_of_the_projects():
    state = [annotated({UPSTREAM_SELECTOR: "", PROJECT_SELECTOR: "pool=small"}), *POOLS]
    assert only("fit", pod(requests={"cpu": "8"}), "--state", state, "--platform", "openshift")["placed"] == 1


@pytest.mark.parametrize(
    "annotations", [{UPSTREAM_SELECTOR: "pool"}, {"scheduler.alpha.kubernetes.io/defaultTolerations": "{"}]
)
def test_an_annotation_that_cannot_be_read_is_named(annotations):
    answer = report("show", [annotated(annotations), pod()], "--platform", "aks")
    assert not answer["complete"] and "cannot be read" in answer["assumptions"][0]["message"]


def test_gke_wants_a_quota_for_the_system_classes():
    scopes = "[{PriorityClass In [system-node-critical system-cluster-critical]}]"
    assert (
        only("show", case(56), "--platform", "gke")["rejection"]
        == f"insufficient quota to match these scopes: {scopes}"
    )
    assert only("show", case(56))["admitted"]
    scope = {"scopeName": "PriorityClass", "operator": "In", "values": ["system-node-critical"]}
    quota = resource_quota({"pods": "9"}, namespace="c56", scopeSelector={"matchExpressions": [scope]})
    assert only("show", case(56), "--state", quota, "--platform", "gke")["admitted"]
    assert only("show", pod(namespace="kube-system", priorityClassName="system-node-critical"), "--platform", "gke")[
        "admitted"
    ]


def test_which_platforms_differ_from_upstream():
    assert {name for name in PLATFORMS if admission_of(name)} == {
        "gke",
        "autopilot",
        "eks",
        "fargate",
        "aks",
        "openshift",
    }
