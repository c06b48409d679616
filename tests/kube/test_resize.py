"""What a running Pod is charged while a resize is under way, as each release's `PodRequests` has it."""

import pytest

from podledger.kube.releases import features
from podledger.kube.requests import charge
from podledger.kube.resize import resized
from podledger.model.pod import PodStatus
from tests.kube.helpers import record
from tests.support import container, pod_spec, sidecar

INFEASIBLE = {"resize": "Infeasible", "conditions": [{"type": "PodResizePending", "reason": "Infeasible"}]}
DEFERRED = {"resize": "Deferred", "conditions": [{"type": "PodResizePending", "reason": "Deferred"}]}


def block(cores):
    return {"requests": {"cpu": cores}, "limits": {"cpu": 10 * cores}}


def seen(allocated, actual, name="app"):
    return {"name": name, "allocatedResources": {"cpu": allocated}} | ({"resources": block(actual)} if actual else {})


def held(version, spec, status, gate=True, **options):
    """The cpu request and limit, in cores."""
    release = features(version, {"InPlacePodVerticalScaling": True} if gate else {})
    found = charge(resized(record(spec), record(status, PodStatus), release, **options), release)
    return found.requests["cpu"] / 1000, found.limits["cpu"] / 1000


@pytest.mark.parametrize(
    ("wanted", "allocated", "actual", "state", "by_release"),
    [
        (4, 1, 1, {}, [(4, 40), (4, 40), (4, 40)]),
        (1, 3, 2, {}, [(3, 10), (2, 20), (3, 20)]),
        (1, 2, 3, {}, [(2, 10), (3, 30), (3, 30)]),
        (1, 3, None, {}, [(3, 10), (1, 10), (1, 10)]),
        (9, 3, 2, INFEASIBLE, [(3, 90), (2, 20), (3, 20)]),
        (9, 2, 2, INFEASIBLE, [(2, 90), (2, 20), (2, 20)]),
        (9, 3, 2, DEFERRED, [(9, 90), (9, 90), (9, 90)]),
    ],
)
def test_an_app_container(wanted, allocated, actual, state, by_release):
    spec, status = pod_spec(**block(wanted)), {"containerStatuses": [seen(allocated, actual)], **state}
    assert [held(version, spec, status) for version in ("1.31", "1.32", "1.33")] == by_release
    assert held("1.32", spec, status, gate=False) == (wanted, 10 * wanted)
    assert held("1.36", spec, status, gate=False) == by_release[-1]


def test_a_sidecar_counts_from_1_33_and_a_plain_init_container_never():
    spec = pod_spec(**block(1), initContainers=[container("setup", **block(1)), sidecar(**block(1))])
    status = {"initContainerStatuses": [seen(9, 9, "setup"), seen(3, 3, "proxy")]}
    assert held("1.32", spec, status) == (2, 20)
    assert held("1.33", spec, status) == (4, 40)


def test_the_pod_level_counts_from_1_36_but_not_for_quota():
    spec, status = pod_spec(resources=block(1)), {"resources": block(2), "allocatedResources": {"cpu": 3}}
    assert held("1.35", spec, status) == (1, 10)
    assert held("1.36", spec, status) == (3, 20)
    assert held("1.36", spec, status, for_quota=True) == (1, 10)


def test_a_settled_pod_keeps_its_spec_so_that_it_is_charged_once_for_its_shape():
    spec = record(pod_spec(**block(2)))
    assert resized(spec, record({"containerStatuses": [seen(2, 2)]}, PodStatus), features("1.34")) is spec
