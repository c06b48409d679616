import pytest

from podledger.kube.limit_range import faults
from podledger.model.source import field_name
from tests.kube.helpers import cause, charged, judged, loaded
from tests.support import container, limit_range, pod, runtime_class


def cpu(**fields):
    return {field: {"cpu": amount} for field, amount in fields.items()}


@pytest.mark.parametrize(
    ("item", "written", "stored"),
    [
        (cpu(max="2"), {}, cpu(requests="2", limits="2")),
        (cpu(min="100m"), {}, cpu(requests="100m")),
        (cpu(min="100m", default="1"), {}, cpu(requests="1", limits="1")),
        (cpu(defaultRequest="100m", default="1"), cpu(limits="3"), cpu(requests="3", limits="3")),
        (cpu(defaultRequest="100m", default="1"), cpu(requests="0"), cpu(requests="0", limits="1")),
        (cpu(defaultRequest="100m"), cpu(requests=None), cpu(requests="0")),
    ],
)
def test_defaults(item, written, stored):
    assert charged(pod(**written), limit_range(item)).stored_pod()["spec"]["containers"][0]["resources"] == stored


def test_the_annotation_says_what_was_set():
    subject = pod(initContainers=[container("setup", {"cpu": "1", "memory": "1Mi"})])
    item = {"defaultRequest": {"memory": "1Mi", "cpu": "1"}, "default": {"cpu": "2"}}
    assert charged(subject, limit_range(item)).stored_pod()["metadata"]["annotations"] == {
        "kubernetes.io/limit-ranger": "LimitRanger plugin set: cpu, memory request for container app; "
        "cpu limit for container app; cpu limit for init container setup"
    }


def test_another_namespace_has_no_say():
    assert charged(pod(), limit_range(cpu(max="2"), namespace="other")).requests == {}


@pytest.mark.parametrize(
    ("item", "written", "said"),
    [
        (cpu(min="1"), cpu(requests="500m"), "minimum cpu usage per Container is 1, but request is 500m"),
        (cpu(max="1"), cpu(limits="1001m"), "maximum cpu usage per Container is 1, but limit is 1001m"),
        (cpu(min="1", max="1"), cpu(limits="1"), None),
        (cpu(min="1") | {"type": "Pod"}, {}, "minimum cpu usage per Pod is 1.  No request is specified"),
        (cpu(max="1") | {"type": "Pod"}, {}, "maximum cpu usage per Pod is 1.  No limit is specified"),
        (cpu(maxLimitRequestRatio="4"), cpu(requests="1", limits="4"), None),
        (
            cpu(maxLimitRequestRatio="2"),
            cpu(requests="1", limits="4"),
            "cpu max limit to request ratio per Container is 2, but provided ratio is 4.000000",
        ),
        (
            cpu(maxLimitRequestRatio="2"),
            cpu(requests="1"),
            "cpu max limit to request ratio per Container is 2, but no limit is specified or limit is 0",
        ),
        (
            cpu(default="1", max="4"),
            cpu(requests="2"),
            'spec.containers[0].resources.requests: Invalid value: "2": must be less than or equal to cpu limit of 1',
        ),
    ],
)
def test_bounds(item, written, said):
    assert cause(pod(**written), limit_range(item)) == said


def test_the_bound_on_a_pod_leaves_out_overhead():
    subject = pod(limits={"cpu": "1"}, runtimeClassName="sandboxed")
    found = charged(subject, runtime_class(overhead={"cpu": "1"}), limit_range(cpu(max="1") | {"type": "Pod"}))
    assert (found.admitted, found.limits["cpu"].milli) == (True, 2000)


@pytest.mark.parametrize(("second", "exact"), [("1", True), ("2", False)])
def test_rival_defaults_are_an_assumption(second, exact):
    ledger = judged(pod(), limit_range(cpu(default="1"), name="a"), limit_range(cpu(default=second), name="b"))
    assert (ledger.workloads[0].requests["cpu"].milli, ledger.workloads[0].exact) == (1000, exact)
    assert {f["rule"] for f in ledger.findings} == (set() if exact else {"conflicting-limit-ranges"})


@pytest.mark.parametrize(
    ("items", "field"),
    [
        ([cpu(min="2", max="1")], "spec.limits[0].min.cpu"),
        ([cpu(defaultRequest="2", default="1")], "spec.limits[0].defaultRequest.cpu"),
        ([cpu(maxLimitRequestRatio="500m")], "spec.limits[0].maxLimitRequestRatio.cpu"),
        ([cpu(min="1", max="2", maxLimitRequestRatio="3")], "spec.limits[0].maxLimitRequestRatio.cpu"),
        ([cpu(default="1") | {"type": "Pod"}], "spec.limits[0].default"),
        ([{"type": "container"}], "spec.limits[0].type"),
        ([{}, {}], "spec.limits[1].type"),
        ([{"type": "PersistentVolumeClaim"}], "spec.limits[0]"),
        ([{"max": {"storage": "1Gi"}}], "spec.limits[0].max.storage"),
        ([{"default": {"Memory": "1Gi"}}], "spec.limits[0].default.Memory"),
    ],
)
def test_one_that_the_server_refuses(items, field):
    assert field_name(next(faults(loaded(limit_range(*items))))[0]) == field


def test_one_that_the_server_refuses_is_reported_and_not_applied():
    ledger = judged(pod(), limit_range(cpu(min="2", max="1")))
    assert ledger.workloads[0].requests == {}
    assert [f["rule"] for f in ledger.findings] == ["invalid-policy"]


PAGES = {"default": {"memory": "64Mi", "hugepages-2Mi": "64Mi"}}


@pytest.mark.parametrize(
    ("item", "requests"),
    [
        (PAGES, {"hugepages-2Mi": "128Mi", "memory": "1Gi"}),
        (cpu(defaultRequest="100u"), {"cpu": "2m", "memory": "1Gi"}),
    ],
)
def test_a_pod_that_is_read_back_has_pod_level_defaults_for_what_a_limit_range_added(item, requests):
    subject = pod(containers=[container("a"), container("b")], resources={"limits": {"memory": "1Gi"}})
    assert charged(subject, limit_range(item)).stored_pod()["spec"]["resources"]["requests"] == requests


def test_those_defaults_come_too_late_for_the_qos_class():
    assert charged(pod(resources={"requests": {"cpu": "0"}}), limit_range(PAGES)).qos_class == "BestEffort"
