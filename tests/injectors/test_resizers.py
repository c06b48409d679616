"""The VerticalPodAutoscaler and OpenShift's ClusterResourceOverride. Expected values are derived by hand."""

import pytest

from tests.injectors.pods import assumed, namespace, resources, sized, web
from tests.support import container, kube_object, limit_range, report

OVERRIDDEN = {"clusterresourceoverrides.admission.autoscaling.openshift.io/enabled": "true"}


def app(requests=None, limits=None, annotations=None, others=(), **fields):
    return web(annotations, containers=[container() | {"resources": sized(requests, limits)}, *others], **fields)


def vpa(target=None, policy=None, name="web", mode="Recreate", of="app", created=None):
    spec = {
        "targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
        "updatePolicy": {"updateMode": mode},
        "resourcePolicy": {"containerPolicies": [{"containerName": "*"} | (policy or {})]},
    }
    scaler = kube_object("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", name, spec=spec)
    scaler["metadata"]["creationTimestamp"] = created
    if target:
        recommendation = {"containerName": of, "target": sized(target)["requests"]}
        scaler["status"] = {"recommendation": {"containerRecommendations": [recommendation]}}
    return scaler


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        # 1000m x 100 / 300 is 333.3m.
        ([app("300m/100Mi", "1/200Mi"), vpa("100m/300Mi")], sized("100m/300Mi", "333m/600Mi")),
        ([app("300m/100Mi"), vpa("1/1Gi", {"minAllowed": {"cpu": "2"}})], sized("2/1Gi")),
        ([app("1/1Gi", "2/2Gi"), vpa("3/512Mi", {"controlledValues": "RequestsOnly"})], sized("2/512Mi", "2/2Gi")),
        ([app("1/1Gi"), vpa("3/3Gi", {"controlledResources": ["memory"]})], sized("1/3Gi")),
        ([app("1/1Gi"), vpa("3/3Gi", {"mode": "Off"})], sized("1/1Gi")),
        ([app("1/1Gi"), vpa()], sized("1/1Gi")),
        # The limit is twice the request, so a max of 4 leaves a request of 2.
        ([app("1/-", "2/-"), vpa("3/-"), limit_range({"max": {"cpu": "4"}})], sized("2/-", "4/-")),
        # The limits would be 6 and 2, and are halved to fit 4.
        (
            [
                app("1/-", "2/-", others=[container("log", limits={"cpu": "2"})]),
                vpa("3/-"),
                limit_range({"type": "Pod", "max": {"cpu": "4"}}),
            ],
            sized("1500m/-", "3/-"),
        ),
        (
            [
                app("1/-"),
                vpa("2/-", name="a", created="2026-03-01T00:00:00Z"),
                vpa("3/-", name="b", created="2026-02-01T00:00:00Z"),
                vpa("4/-", name="c", created="2026-01-01T00:00:00Z", mode="Off"),
            ],
            sized("3/-"),
        ),
    ],
)
def test_a_recommendation_sizes_new_pods(objects, expected):
    assert resources("app", objects) == expected


def test_applying_an_autoscaler_keeps_the_stored_recommendation():
    subject = [app("1/-"), vpa(policy={"maxAllowed": {"cpu": "2"}})]
    assert resources("app", subject, "--state", [vpa("3/-")]) == sized("2/-")


def test_the_autoscaler_sizes_a_classic_sidecar_that_was_injected_before_it():
    asking = {"dapr.io/enabled": "true", "dapr.io/sidecar-cpu-limit": "1"}
    assert resources("daprd", [app("1/-", annotations=asking), vpa("50m/-", of="daprd")]) == sized("50m/-", "50m/-")


def test_an_autoscaler_is_an_assumption_unless_it_is_off():
    assert assumed([app("1/-"), vpa("2/-")]) == assumed([app("1/-"), vpa()]) == ["vertical-autoscaler"]
    assert assumed([app("1/-"), vpa("2/-", mode="Off")]) == []


def override(**percents):
    spec = {"podResourceOverride": {"spec": percents}}
    return kube_object("operator.autoscaling.openshift.io/v1", "ClusterResourceOverride", "cluster", spec=spec)


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        # Half a Gi at 200% is one core, of which a quarter is requested.
        (
            [
                app("2/512Mi", "2/512Mi"),
                override(memoryRequestToLimitPercent=50, cpuRequestToLimitPercent=25, limitCPUToMemoryPercent=200),
            ],
            sized("250m/256Mi", "1/512Mi"),
        ),
        ([app(None, "-/100Mi"), override(memoryRequestToLimitPercent=29)], sized("-/28Mi", "-/100Mi")),
        ([app(None, "-/301M"), override(memoryRequestToLimitPercent=50)], sized("-/150M", "-/301M")),
        ([app("1/1Gi"), override(memoryRequestToLimitPercent=50, cpuRequestToRequestPercent=25)], sized("250m/1Gi")),
        (
            [app(None, "1/-"), override(cpuRequestToLimitPercent=10), limit_range({"min": {"cpu": "300m"}})],
            sized("300m/-", "1/-"),
        ),
    ],
)
def test_an_override_replaces_stated_figures(objects, expected):
    assert resources("app", [namespace(OVERRIDDEN), *objects]) == expected


def test_an_override_is_called_again_for_a_sidecar_and_changes_nothing_twice():
    asking = {"vault.hashicorp.com/agent-inject": "true"}
    objects = [namespace(OVERRIDDEN), app("1/-", annotations=asking), override(cpuRequestToRequestPercent=50)]
    assert resources("app", objects) == sized("500m/-")
    assert resources("vault-agent", objects) == sized("125m/64Mi", "500m/128Mi")


def test_an_override_needs_its_label_its_object_and_an_ordinary_namespace():
    halving = override(cpuRequestToLimitPercent=50)
    assert resources("app", [app(None, "1/-"), halving]) == sized("1/-", "1/-")
    system = [namespace(OVERRIDDEN, name="openshift-x"), app(None, "1/-", namespace="openshift-x"), halving]
    assert resources("app", system) == sized("1/-", "1/-")
    assert not report([namespace(OVERRIDDEN), app(None, "1/-")])["complete"]
