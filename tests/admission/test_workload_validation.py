"""Strategies and autoscalers. tests/conformance compares the same rules with a real API server."""

import pytest

from tests.support import kube_object, report, run, workload

QUEUE = {"type": "External", "external": {"metric": {"name": "queue"}}}


def rolling(kind, type=None, **amounts):
    key = "strategy" if kind == "Deployment" else "updateStrategy"
    return workload(kind=kind, **{key: {"type": type, "rollingUpdate": amounts or None}})


def autoscaled(**spec):
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, **spec}
    return [workload(), kube_object("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec=spec)]


@pytest.mark.parametrize(
    ("subject", "version", "said"),
    [
        (rolling("Deployment", maxUnavailable="150%"), "1.34", "must not be greater than 100%"),
        (rolling("Deployment", maxSurge="150%"), "1.34", None),
        (rolling("Deployment", "Recreate", maxSurge=1), "1.34", "may not be specified"),
        (rolling("DaemonSet", maxSurge=1), "1.34", "may not be set when maxUnavailable is non-zero"),
        (rolling("DaemonSet", maxSurge=1, maxUnavailable="0%"), "1.34", None),
        (rolling("StatefulSet", maxUnavailable=0), "1.36", None),
        (rolling("StatefulSet", maxUnavailable=0), "1.37", "cannot be 0"),
        (rolling("StatefulSet", "Recreate"), "1.37", 'unsupported value "Recreate"'),
    ],
)
def test_a_strategy(subject, version, said):
    result = run("show", subject, "--kube-version", version, "--platform", "eks")  # whose gates are known
    assert result.code == (2 if said else 0) and (said or "") in result.err


def test_what_is_stored_or_is_being_replaced_is_not_refused():
    invalid = rolling("Deployment", maxUnavailable="150%")
    assert run("diff", invalid, workload()).code == 0
    assert run("show", invalid | {"metadata": {"name": "web", "uid": "1"}}).code == 0


@pytest.mark.parametrize(
    ("spec", "version", "said"),
    [
        ({"minReplicas": 0, "maxReplicas": 4, "metrics": [QUEUE]}, "1.36", "greater than or equal to 1"),
        ({"minReplicas": 0, "maxReplicas": 4, "metrics": [QUEUE]}, "1.37", None),
        ({"minReplicas": 0, "maxReplicas": 4}, "1.37", "Object or External metric"),
        ({"minReplicas": 5, "maxReplicas": 4}, "1.34", "`minReplicas`"),
        ({"minReplicas": 2}, "1.34", "greater than 0"),
    ],
)
def test_an_invalid_autoscaler_is_reported_and_scales_nothing(spec, version, said):
    answer = report("show", autoscaled(**spec), "--kube-version", version, "--platform", "eks")
    assert [said in each["message"] for each in answer["findings"]] == ([True] if said else [])
    assert answer["workloads"][0]["peak"]["pods"] == (2 if said else 5)


def test_the_patches_of_1_35_disagree_on_max_unavailable():
    args = ("show", rolling("StatefulSet", maxUnavailable=3), "--kube-version", "1.35")
    assert [each["id"] for each in report(*args)["assumptions"]] == ["unconfirmed-release"]
    assert report(*args, "--feature-gates", "MaxUnavailableStatefulSet=true")["assumptions"] == []
