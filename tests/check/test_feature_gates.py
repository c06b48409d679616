"""An error is something that we know: what a feature gate would allow is a warning, until the gates are known."""

import pytest

from tests.support import container, kube_object, node, pod_spec, report, resource_quota, run, workload

TO_ZERO = kube_object(
    "autoscaling/v2",
    "HorizontalPodAutoscaler",
    "web",
    spec={
        "minReplicas": 0,
        "maxReplicas": 4,
        "scaleTargetRef": {"kind": "Deployment", "name": "web"},
        "metrics": [{"type": "External"}],
    },
)
QUOTA = resource_quota({"requests.cpu": "4"})
SMALL = {"cpu": "100m"}
APART = {"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": "kubernetes.io/hostname"}
RESTRICTED = kube_object("v1", "Namespace", "default", labels={"pod-security.kubernetes.io/enforce": "restricted"})
LOCKED_DOWN = {
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}
GATED = {
    "HPAScaleToZero": ("1.34", [workload(), TO_ZERO]),
    "PodLevelResources": ("1.33", [QUOTA, workload(spec=pod_spec(resources={"requests": SMALL}))]),
    "TaintTolerationComparisonOperators": (
        "1.35",
        [
            node(taints=[{"key": "sla", "value": "950", "effect": "NoSchedule"}]),
            workload(spec=pod_spec(SMALL, tolerations=[{"key": "sla", "operator": "Gt", "value": "900"}])),
        ],
    ),
    "MatchLabelKeysInPodAffinity": (
        "1.30",
        [
            node(),
            workload(
                spec=pod_spec(
                    SMALL,
                    affinity={
                        "podAntiAffinity": {
                            "requiredDuringSchedulingIgnoredDuringExecution": [
                                APART | {"matchLabelKeys": ["pod-template-hash"]}
                            ]
                        }
                    },
                )
            ),
        ],
    ),
    "UserNamespacesPodSecurityStandards": (
        "1.33",
        [RESTRICTED, workload(spec={"hostUsers": False, "containers": [container(securityContext=LOCKED_DOWN)]})],
    ),
}


def severities(*args):
    return {finding["severity"] for finding in report("check", *args)["findings"]}


@pytest.mark.parametrize("gate", GATED)
def test_what_a_gate_would_allow_is_an_error_only_once_the_gates_are_known(gate):
    version, objects = GATED[gate]
    args = (objects, "--kube-version", version)
    unknown = report("check", *args)["findings"]
    assert {finding["severity"] for finding in unknown} == {"warning"}
    assert any(gate in finding["message"] for finding in unknown)
    assert run("diff", *args, "--state", resource_quota({"secrets": "9"}, "other")).code == 0
    assert severities(*args, "--feature-gates", f"{gate}=true") == set()
    assert "error" in severities(*args, "--feature-gates", f"{gate}=false")
    assert "error" in severities(*args, "--platform", "eks")


def test_a_stateful_set_is_recreated_only_in_a_release_that_has_the_gate():
    recreated = workload(kind="StatefulSet", updateStrategy={"type": "Recreate"})
    assert severities(recreated, "--kube-version", "1.37") == {"warning"}
    assert run("check", recreated, "--kube-version", "1.36").code == 2


def test_a_platform_that_the_nodes_show_settles_the_gates():
    on_gke = node(labels={"cloud.google.com/gke-nodepool": "a"})
    assert "error" in severities([workload(), TO_ZERO], "--state", on_gke)
    assert "error" not in severities([workload(), TO_ZERO], "--state", node())


def test_the_autoscaler_counts_where_its_gate_is_taken_to_be_on():
    (web,) = report("show", [workload(spec=pod_spec(SMALL), strategy={"type": "Recreate"}), TO_ZERO])["workloads"]
    assert web["peak"]["pods"] == 4


@pytest.mark.parametrize("options", [(), ("--platform", "eks")])
def test_an_autoscaler_that_the_cluster_has_at_zero_may_stay_so(options):
    stored = TO_ZERO | {"metadata": {"name": "web", "uid": "1"}}
    assert severities([workload(), TO_ZERO], "--state", stored, *options) == set()


def test_an_error_that_no_gate_lifts_stays_one():
    too_large = workload(spec=pod_spec(resources={"requests": {"cpu": "5"}}))
    assert "error" in severities([QUOTA, too_large], "--kube-version", "1.33")


def with_kubelet(name, version):
    machine = node(name)
    machine["status"]["nodeInfo"] = {"kubeletVersion": version}
    return machine


def test_the_newest_node_gives_the_version_when_nothing_else_does():
    nodes = [with_kubelet("a", "v1.29.4"), with_kubelet("b", "v1.31.2-eks-1"), node("c")]
    answer = report("show", workload(), "--state", nodes)
    assert answer["target"]["kubeVersion"] == "1.31"
    assert "kube-version" in [assumption["id"] for assumption in answer["assumptions"]]
    assert report("show", workload(), "--state", nodes, "--kube-version", "1.33")["target"]["kubeVersion"] == "1.33"
