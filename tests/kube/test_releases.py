import pytest

from podledger.kube.releases import VERSIONS, features
from podledger.model.errors import InputError
from tests.kube.helpers import judged
from tests.support import pod, sidecar


@pytest.mark.parametrize("text", ["1.31", "v1.31", "1.31.4", "v1.31.4-eks-2d5f260", "v1.31.4+k3s1", "1.31+"])
def test_a_version_as_clusters_print_it(text):
    assert features(text).version == "1.31"


@pytest.mark.parametrize(
    ("version", "gates", "said"),
    [
        ("1.27", {}, "known: 1.28"),
        ("1.38", {}, "unknown Kubernetes version"),
        ("1.3", {}, "unknown Kubernetes version"),
        ("latest", {}, "unknown Kubernetes version"),
        ("1.31", {"PodLevelResources": True}, "use --kube-version 1.32 or later"),
        ("1.33", {"SidecarContainers": False}, "locked on since 1.33"),
        ("1.34", {"PodLevelResource": True}, "did you mean PodLevelResources"),
    ],
)
def test_a_cluster_that_cannot_exist(version, gates, said):
    with pytest.raises(InputError, match=said):
        features(version, gates)


def test_a_gate_that_bears_on_no_figure_changes_nothing():
    assert features("1.34", {"RotateKubeletServerCertificate": True}) == features("1.34")


@pytest.mark.parametrize(
    ("feature", "first"), [("sidecars", "1.29"), ("pod_level", "1.34"), ("pod_level_resize", "1.36"), ("swap", "1.30")]
)
def test_on_by_default_from(feature, first):
    assert tuple(v for v in VERSIONS if getattr(features(v), feature)) == VERSIONS[VERSIONS.index(first) :]


WITH_SIDECAR = pod(requests={"cpu": "300m"}, initContainers=[sidecar(requests={"cpu": "200m"})])
WITH_POD_LEVEL = pod(requests={"cpu": "300m"}, resources={"requests": {"cpu": "500m"}})


@pytest.mark.parametrize(
    ("subject", "version", "gates", "dropped"),
    [
        (WITH_SIDECAR, "1.28", {}, True),
        (WITH_SIDECAR, "1.28", {"SidecarContainers": True}, False),
        (WITH_SIDECAR, "1.32", {"SidecarContainers": False}, True),
        (WITH_POD_LEVEL, "1.31", {}, True),
        (WITH_POD_LEVEL, "1.33", {}, True),
        (WITH_POD_LEVEL, "1.32", {"PodLevelResources": True}, False),
        (WITH_POD_LEVEL, "1.34", {"PodLevelResources": False}, True),
    ],
)
def test_a_dropped_field_is_not_charged_and_gets_a_warning(subject, version, gates, dropped):
    ledger = judged(subject, version=version, gates=gates)
    assert ledger.workloads[0].requests["cpu"].milli == (300 if dropped else 500)
    assert [(f["rule"], f["severity"]) for f in ledger.findings] == [("dropped-field", "warning")] * dropped
