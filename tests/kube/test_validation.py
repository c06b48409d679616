"""Pod-level defaults and the validation of resources. The texts are a real API server's."""

import pytest

from tests.kube.helpers import cause, charged
from tests.support import container, pod, sidecar

AT = "spec.containers[0].resources"
GATE = {"PodLevelResources": True}


@pytest.mark.parametrize(
    ("requests", "limits", "said"),
    [
        ({"cpu": "1"}, {"cpu": "0"}, '.requests: Invalid value: "1": must be less than or equal to cpu limit of 0'),
        ({"cpu": "-1"}, None, '.requests[cpu]: Invalid value: "-1": must be greater than or equal to 0'),
        ({"a.io/gpu": 1}, None, ".limits: Required value: Limit must be set for non overcommitable resources"),
        ({"a.io/gpu": 1}, {"a.io/gpu": 2}, '.requests: Invalid value: "1": must be equal to a.io/gpu limit of 2'),
        (None, {"hugepages-2Mi": "2Mi"}, ": Forbidden: HugePages require cpu or memory"),
        (
            {"storage": "1Gi"},
            None,
            '.requests[storage]: Invalid value: "storage": must be a standard resource for containers',
        ),
    ],
)
def test_a_container(requests, limits, said):
    assert cause(pod("web", requests, limits)) == AT + said


@pytest.mark.parametrize(
    ("limits", "said"),
    [
        ({"a.io/gpu": "500m"}, "must be an integer"),
        ({"cpu": 1, "hugepages-2Mi": "3Mi"}, "3Mi is not positive integer multiple of hugepages-2Mi"),
        ({"gpu": 1}, "must be a standard resource type or fully qualified"),
        ({"NVIDIA.com/gpu": 1}, "prefix part a lowercase RFC 1123 subdomain"),
        ({"nvidia.com/": 1}, "name part must be non-empty"),
        ({"nvidia.com/gpu/a100": 1}, "a qualified name must consist of"),
        ({"requests.nvidia.com/gpu": 1}, "doesn't follow extended resource name standard"),
    ],
)
def test_a_name_or_an_amount(limits, said):
    assert said in cause(pod(limits=limits))


def test_before_1_34_a_name_is_not_quoted():
    assert "Invalid value: pods: must be" in cause(pod(requests={"pods": 1}), version="1.33")


def test_a_pod_request_comes_from_the_containers_and_else_from_the_pod_limit():
    subject = pod(limits={"cpu": "500m"}, resources={"limits": {"cpu": "2", "memory": "1Gi"}})
    assert charged(subject).stored_pod()["spec"]["resources"]["requests"] == {"cpu": "500m", "memory": "1Gi"}


def test_a_pod_request_must_cover_the_containers():
    assert cause(pod(requests={"cpu": "2"}, resources={"requests": {"cpu": "1"}})) == (
        'spec.resources.requests[cpu]: Invalid value: "1": '
        "must be greater than or equal to aggregate container requests of 2"
    )


def test_a_negative_sidecar_does_not_hide_the_one_before_it():
    sidecars = [sidecar("first", {"cpu": "100m"}), sidecar("second", {"cpu": "-1"})]
    assert "aggregate container requests of 100m" in cause(
        pod(initContainers=sidecars, resources={"requests": {"cpu": "50m"}})
    )


def test_a_pod_request_is_summed_before_the_containers_are_rounded():
    containers = [container(name, {"cpu": "100u"}) for name in "ab"]
    assert cause(pod(containers=containers, resources={"limits": {"cpu": "1"}})) == (
        'spec.resources.requests[cpu]: Invalid value: "1m": '
        "must be greater than or equal to aggregate container requests of 2m"
    )


def test_before_1_34_a_pod_request_that_is_absent_counts_as_zero():
    subject = pod(requests={"cpu": "1", "memory": "1Gi"}, resources={"requests": {"cpu": "1"}})
    assert cause(subject) is None
    assert 'requests[memory]: Invalid value: "0"' in cause(subject, version="1.33", gates=GATE)


def test_a_pod_limit_binds_app_containers_only():
    level, greedy = {"limits": {"cpu": "1"}}, container("greedy", {"cpu": "1"}, {"cpu": "2"})
    assert cause(pod(resources=level, initContainers=[greedy])) is None
    assert "must be less than or equal to pod limits of 1" in cause(pod(resources=level, containers=[greedy]))


def test_a_negative_amount_reaches_the_pod_level_past_an_init_container_that_sets_none():
    limits = {"cpu": "1", "hugepages-1Gi": "-1"}
    subject = pod(limits=limits, initContainers=[container("setup")], resources={"requests": {"cpu": "8"}})
    assert 'spec.resources.limits[hugepages-1Gi]: Invalid value: "-1"' in cause(subject)
