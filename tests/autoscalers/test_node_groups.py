"""Expected values are derived by hand from the cluster-autoscaler's source. Each Node has 4 cpu and 8Gi."""

import pytest

from tests.autoscalers.pools import MACHINES, TYPE, status, web
from tests.support import kube_object, node, priority_class, report, run

PROSE = """Cluster-autoscaler status at 2026-12-01 10:00:00 +0000 UTC:
NodeGroups:
  Name:        eks-web-1a2b
  Health:      Healthy (ready=1 unready=0 registered=1 cloudProviderTarget=1 (minSize=1, maxSize=2))
  ScaleUp:     {} (ready=1 cloudProviderTarget=1)
"""
EKS_NODE = node(labels={"eks.amazonaws.com/nodegroup": "web"})
API = "openshift-machine-api"


def fit(subject, *state, options=()):
    return report("fit", [subject], "--state", list(state), *options)["workloads"][0]


@pytest.mark.parametrize(
    ("member", "group"),
    [
        (EKS_NODE, "eks-web-1a2b"),
        (node("aks-web-123-vmss000001"), "aks-web-123-vmss"),
        (node("gke-prod-web-9f-x1z2"), "https://example.invalid/zones/a/instanceGroups/gke-prod-web-9f-grp"),
    ],
)
def test_a_group_grows_to_its_maximum(member, group):
    outcome = fit(web(13), member, status((group, 1, 3), ("eks-web-spot-3c4d", 0, 0)))
    assert (outcome["placed"], outcome["pending"]) == (12, 1)
    assert "is at the maximum of 3 nodes" in outcome["reason"]


def test_a_groups_nodes_are_all_alike():
    state = EKS_NODE, status(("eks-web-1a2b", 1, 3))
    assert "leaves 4 cpu, and the Pod needs 5" in fit(web(1, "5"), *state)["reason"]
    assert "no machine that meets disk=ssd" in fit(web(1, nodeSelector={"disk": "ssd"}), *state)["reason"]


def test_an_expendable_pod_gets_no_node():
    outcome = fit(web(5, priorityClassName="low"), EKS_NODE, status(("eks-web-1a2b", 1, 3)), priority_class("low", -11))
    assert "grows only for a priority of -10 or more" in outcome["reason"]


def test_an_empty_group_is_assumed_to_suit_and_stated():
    answer = report("fit", [web(1, "6", nodeSelector={"gpu": "yes"})], "--state", [node(), status(("gpus", 0, 2))])
    assert (answer["workloads"][0]["pending"], answer["complete"]) == (0, False)


@pytest.mark.parametrize(("scale_up", "placed"), [("NoActivity", 8), ("Backoff", 4)])
def test_the_older_prose_is_read(scale_up, placed):
    assert fit(web(9), EKS_NODE, status() | {"data": {"status": PROSE.format(scale_up)}})["placed"] == placed


@pytest.mark.parametrize("text", ["{", "nodeGroups: 3", "hello", ""])
def test_a_status_that_cannot_be_read_is_named(text):
    assert not report("fit", [web(5)], "--state", [EKS_NODE, status() | {"data": {"status": text}}])["complete"]


def test_a_snapshot_keeps_the_groups_and_not_the_text(tmp_path):
    saved = run("snapshot", "--state", [EKS_NODE, status(("eks-web-1a2b", 1, 3))]).out
    (tmp_path / "saved.json").write_text(saved)
    assert "autoscalerStatus" not in saved
    assert report("fit", [web(13)], "--state", tmp_path / "saved.json")["workloads"][0]["placed"] == 12


def machine_autoscaler(most):
    spec = {"maxReplicas": most, "scaleTargetRef": {"kind": "MachineSet", "name": "worker-a"}}
    return kube_object("autoscaling.openshift.io/v1beta1", "MachineAutoscaler", "worker-a", API, spec=spec)


def test_openshift_keeps_to_both_maximums():
    worker = node()
    worker["metadata"]["annotations"] = {"machine.openshift.io/machine": f"{API}/worker-a-x7k2p"}
    outcome = fit(web(13), worker, machine_autoscaler(3))
    assert (outcome["placed"], outcome["remedies"][0]["edits"][0]["to"]) == (12, 4)
    limits = {"resourceLimits": {"cores": {"max": 8}}}
    cluster = kube_object("autoscaling.openshift.io/v1", "ClusterAutoscaler", "default", spec=limits)
    outcome = fit(web(13), worker, machine_autoscaler(3), cluster)
    edits = {edit["field"]: edit["to"] for edit in outcome["remedies"][0]["edits"]}
    assert (outcome["placed"], edits) == (8, {"spec.maxReplicas": 4, "spec.resourceLimits.cores.max": 16})


def test_an_empty_machine_set_is_sized_by_its_annotations():
    size = {"machine.openshift.io/vCPU": "8", "machine.openshift.io/memoryMb": "32768"}
    empty = kube_object("machine.openshift.io/v1beta1", "MachineSet", "worker-a", API, None, size, spec={"replicas": 0})
    state = node(), machine_autoscaler(1), empty
    assert fit(web(2, "6"), *state)["placed"] == 1
    assert "no machine that is large enough" in fit(web(1, "9"), *state)["reason"]


def test_gke_taints_arm_machines_and_lets_their_own_pods_on():
    arm = ["--platform", "gke", "--node", "4cpu,16Gi,label:kubernetes.io/arch=arm64"]
    assert "untolerated taint" in report("fit", [web(1)], *arm)["workloads"][0]["reason"]
    assert report("fit", [web(1, nodeSelector={"kubernetes.io/arch": "arm64"})], *arm)["workloads"][0]["placed"] == 1


def test_plan_sets_its_cost_beside_that_of_todays_nodes(tmp_path):
    (tmp_path / "machines.csv").write_text(MACHINES)
    state = [node("n1", labels={TYPE: "m5.2xlarge"}), node("n2", labels={TYPE: "m5.2xlarge"}), node("n3")]
    answer = report("plan", [web(2)], "--state", state, "--machines", tmp_path / "machines.csv")
    assert (answer["cost"], answer["today"]) == (0.10, {"nodes": 3, "cost": 0.76, "unpriced": 1})
