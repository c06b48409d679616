"""Explaining real Nodes, and inventing them."""

import random

import pytest

from podledger import InputError, Target
from podledger.kube.releases import features
from podledger.model import quantity
from podledger.model.node import Taint
from podledger.platforms.machines import Machine, invent_node
from tests.support import GI, MI, by_name, kube_object, node, recorded, report, run

GKE = {"cloud.google.com/gke-nodepool": "default"}
READINGS = [each for each in recorded("examples-platforms") if each["id"].startswith("observed")]


def real(capacity, allocatable, labels=None, name="n1", **status):
    return kube_object(
        "v1", "Node", name, labels=labels, status={"capacity": capacity, "allocatable": allocatable} | status
    )


def n2_highmem_4(name="n1", labels=GKE, memory="29085900Ki"):
    capacity = {"cpu": "4", "memory": "32880844Ki", "pods": "110"}
    return real(capacity, capacity | {"cpu": "3920m", "memory": memory}, labels, name)


@pytest.mark.parametrize("reading", [r for r in READINGS if r["slackBytes"] == 1], ids=lambda reading: reading["id"])
def test_a_real_node_is_recognised_from_its_figures_alone(reading):
    options = dict(zip(reading["args"][1::2], reading["args"][2::2], strict=True))
    left = {name: f"{round(value * 1000)}m" for name, value in reading["expected"]["allocatable"].items()}
    pods = {"pods": options.get("--max-pods", "110")}
    found = report("allocatable", real({name: options[f"--{name}"] for name in left} | pods, left | pods))
    assert (found["platform"], found["findings"]) == (options["--platform"], [])
    assert found["reserved"] == report(*reading["args"])["reserved"]


def test_what_had_to_be_inferred_is_said():
    assert "GKE 1.20 to 1.36 (with 32Gi of nominal memory)" in " ".join(run("allocatable", n2_highmem_4()).out.split())


def test_a_gap_that_no_formula_matches_is_unexplained_and_the_node_stands():
    found = report("allocatable", n2_highmem_4(memory="29000000Ki"))
    assert found["allocatable"]["memory"] == 29000000 * 1024
    assert (found["platform"], found["reserved"], found["evictionHard"]) == (None, {}, {})
    assert {step["resource"]: step["value"] for step in found["steps"]} == {"cpu": 0.08, "memory": 3880844 * 1024}
    assert "no known formula matches" in found["findings"][0]["message"]


def test_the_node_outranks_the_platform_and_the_configuration_that_are_named():
    config = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "kubeReserved": {"cpu": 1}}
    found = report("allocatable", n2_highmem_4(), "--platform", "aks", "--kubelet-config", config)
    assert found["allocatable"] == {"cpu": 3.92, "memory": 29085900 * 1024, "pods": 110}
    assert [each["rule"] for each in found["findings"]] == ["allocatable-unexplained"] * 2


def test_a_configuration_explains_its_node():
    config = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "kubeReserved": {"cpu": 1}}
    found = report("allocatable", [real({"cpu": 4, "memory": "8Gi"}, {"cpu": 3, "memory": "8092Mi"}), config])
    assert (found["reserved"], found["findings"]) == ({"cpu": 1, "memory": 0}, [])


def test_the_eni_limit_behind_a_capped_eks_node_is_inferred():
    # An m5.4xlarge in a managed node group: 11 x 234 + 255 + 100 is 2929.
    capacity = {"cpu": 16, "memory": "63000Mi", "pods": 110}
    node = real(
        capacity, capacity | {"cpu": "15890m", "memory": "60071Mi"}, nodeInfo={"kubeletVersion": "v1.31.2-eks-1"}
    )
    assert "EKS (with 234 ENI Pods)" in run("allocatable", node).out


def test_a_gke_boot_disk_is_inferred():
    node = n2_highmem_4()
    node["status"]["capacity"]["ephemeral-storage"] = "98831908Ki"
    node["status"]["allocatable"]["ephemeral-storage"] = "47060071478"
    found = report("allocatable", node)
    assert (found["reserved"]["ephemeral-storage"], found["findings"]) == (41 * GI, [])


def test_huge_pages_are_explained_and_a_lost_device_is_not():
    capacity = {"cpu": 4, "memory": "8Gi", "hugepages-2Mi": "1Gi", "nvidia.com/gpu": 2}
    found = report("allocatable", real(capacity, capacity | {"memory": "7068Mi", "nvidia.com/gpu": 1}))
    assert [(step["cause"], step["value"]) for step in found["steps"]] == [
        ("evictionHard", 100 * MI),
        ("hugepages", GI),
        ("unexplained", 1),
    ]


def test_every_node_is_listed_and_a_selector_narrows_them():
    nodes = [n2_highmem_4("a"), n2_highmem_4("b"), n2_highmem_4("c", {"pool": "odd"}, "20Gi")]
    found = by_name(report("allocatable", nodes)["nodes"])
    assert {name: each["platform"] for name, each in found.items()} == {"a": "gke", "b": "gke", "c": None}
    assert [each["name"] for each in report("allocatable", nodes, "-l", "pool=odd")["nodes"]] == ["c"]


@pytest.mark.parametrize("output", ["table", "wide", "json", "csv", "markdown"])
@pytest.mark.parametrize(
    "node",
    [
        kube_object("v1", "Node", "n1"),
        real({}, {"cpu": 1}),
        real({"cpu": 0, "memory": 0}, {"cpu": 0, "memory": 0}),
        real({"cpu": 1, "memory": "1Gi", "pods": 0}, {"cpu": 2, "memory": "2Gi"}),
        real({"cpu": 1, "memory": "1Gi"}, {"pods": 1}),
    ],
)
def test_an_odd_node_is_reported_as_unexplained(node, output):
    result = run("allocatable", node, "-o", output)
    assert result.code == 0
    assert "allocatable-unexplained" in result.out + result.err


MACHINE = Machine(cpu=2000, memory=8 * quantity.GI, eni_pods=29, extended={"nvidia.com/gpu": 1000})


def test_an_invented_node():
    taints = [Taint("gpu", "", "NoSchedule")]
    node, assumed = invent_node("m5-1", MACHINE, Target(platform="eks"), features(), {"zone": "a"}, taints)
    assert node.allocatable == {"cpu": 1930, "memory": 6903 * quantity.MI, "nvidia.com/gpu": 1000, "pods": 29_000}
    assert node.metadata.labels == {"kubernetes.io/hostname": "m5-1", "kubernetes.io/os": "linux", "zone": "a"}
    assert node.spec.taints == tuple(taints)
    assert "capacity-estimated" in [each.id for each in assumed]


def test_upstream_takes_an_advertised_size_as_the_capacity():
    node, assumed = invent_node("n", MACHINE, Target(), features())
    assert (node.status.capacity["memory"], assumed) == (8 * quantity.GI, ())


def test_labels_choose_a_variant():
    labels = {"node.kubernetes.io/instance-type": "e2-medium"}
    assert invent_node("n", MACHINE, Target(platform="gke"), features(), labels)[0].allocatable["cpu"] == 940


@pytest.mark.parametrize(("name", "words"), [("openshift", "--platform-version"), ("fargate", "serverless")])
def test_where_no_node_can_be_invented(name, words):
    with pytest.raises(InputError, match=words):
        invent_node("n", MACHINE, Target(platform=name), features())


def test_with_prefix_delegation_the_eni_limit_is_below_max_pods():
    # An m5.large: 11 x 29 + 255 + 100 is 674.
    capacity = {"cpu": 2, "memory": "7800Mi", "pods": 110}
    node = real(capacity, capacity | {"cpu": "1930m", "memory": "7126Mi"}, {"eks.amazonaws.com/nodegroup": "a"})
    assert "EKS (with 29 ENI Pods)" in run("allocatable", node).out


def test_a_node_is_explained_among_others_as_it_is_alone():
    """Searches for a formula share what they have learned of cpu."""
    dice = random.Random(7)
    nodes = []
    for index, platform in enumerate(["gke", "eks", "aks", "ack", "upstream"] * 2):
        cpu, memory = dice.choice(["2", "8"]), f"{dice.randrange(7, 200)}Gi"
        machine = ("--cpu", cpu, "--memory", memory, "--max-pods", "110")
        left = report("allocatable", *machine, "--platform", platform)["allocatable"]
        made = node(f"n{index}", cpu, memory)
        made["status"]["allocatable"] |= {"cpu": str(left["cpu"]), "memory": str(left["memory"])}
        nodes.append(made)

    def rows(given):
        return sorted(run("allocatable", "--state", given, "-o", "csv").out.splitlines()[1:])

    together = rows(nodes)
    assert together == sorted(row for each in nodes for row in rows([each]))
    assert all(name in " ".join(together) for name in ("gke", "eks", "aks"))
