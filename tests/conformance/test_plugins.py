"""Pod Security, the plugins that platforms turn on, and the validation of workloads, against a real API server."""

import itertools
import json
from pathlib import Path

import pytest
from hypothesis import assume, event, given
from hypothesis import strategies as st

import podledger
from tests.conformance.comparison import admitted_part, attempt, examples, ledger, target_of, within
from tests.conformance.control_plane import wait_until
from tests.kube.security_strategies import secured_pods
from tests.support import kube_object, limit_range, pod, report, resource_quota, workload

PLUGINS = "ExtendedResourceToleration,PodNodeSelector,PodTolerationRestriction"
CONTROL_PLANE = {
    "api_server_flags": [
        f"--enable-admission-plugins={PLUGINS}",
        f"--admission-control-config-file={Path(__file__).with_name('limited-classes.yaml')}",
    ]
}
ENFORCE = "pod-security.kubernetes.io/enforce"
VERSIONS = ["latest", "latest", "latest", "v1.7", "v1.18", "v1.22", "v1.24", "v1.28", "v1.31", "v1.99"]
NAMES = (f"plugins-{number}" for number in itertools.count())


def new_namespace(plane, labels=None, annotations=None):
    return plane.api.create(kube_object("v1", "Namespace", next(NAMES), None, labels, annotations))


def ours_on(platform, plane, subject, state):
    target = podledger.Target(kube_version=plane.version, platform=platform)
    return podledger.charge([subject], state=state, target=target).workloads[0]


@pytest.fixture(scope="module")
def enforcing(plane):
    return {
        (level, version): new_namespace(plane, {ENFORCE: level, f"{ENFORCE}-version": version})
        for level in ("baseline", "restricted")
        for version in set(VERSIONS)
    }


@examples(300)
@given(subject=secured_pods(), level=st.sampled_from(["baseline", "restricted"]), version=st.sampled_from(VERSIONS))
def test_pod_security(plane, enforcing, subject, level, version):
    namespace = enforcing[level, version]
    subject = within(namespace["metadata"]["name"], subject)
    refusal = attempt(plane, subject, dryRun="All")[1]
    assume("is invalid" not in (refusal or ""))
    event("refused" if refusal else "admitted")
    assert ledger(plane, [subject], [namespace]).workloads[0].rejection == refusal


GPU = {"key": "example.com/gpu", "operator": "Exists", "effect": "NoSchedule"}
SPOT = {"key": "pool", "operator": "Equal", "value": "spot", "effect": "NoSchedule"}
NODE_LIFE = [{"key": f"node.kubernetes.io/{key}", "operator": "Exists"} for key in ("not-ready", "unreachable")]
PRESSURE = {"key": "node.kubernetes.io/memory-pressure", "operator": "Exists"}
TOLERATIONS = st.lists(st.sampled_from([GPU, SPOT, PRESSURE, {"key": "pool", "operator": "Exists"}]), max_size=3)
PREFIX = "scheduler.alpha.kubernetes.io/"
ANNOTATIONS = st.fixed_dictionaries(
    {},
    optional={
        f"{PREFIX}node-selector": st.sampled_from(["", "pool=a", "pool = b, zone=z"]),
        f"{PREFIX}defaultTolerations": TOLERATIONS.map(json.dumps),
        f"{PREFIX}tolerationsWhitelist": TOLERATIONS.map(lambda some: json.dumps([*some, *NODE_LIFE])),
    },
)
PLACED_PODS = st.builds(
    pod,
    limits=st.sampled_from([None, {"cpu": "1"}, {"example.com/gpu": "1"}, {"b.io/fpga": "0", "a.io/nic": "2"}]),
    tolerations=TOLERATIONS,
    nodeSelector=st.sampled_from([{}, {"pool": "a"}, {"disk": "ssd"}]),
)


@examples(40)
@given(annotations=ANNOTATIONS, subjects=st.lists(PLACED_PODS, min_size=3, max_size=3))
def test_the_plugins_that_aks_turns_on(plane, annotations, subjects):
    namespace = new_namespace(plane, annotations=annotations)
    for subject in subjects:
        subject = within(namespace["metadata"]["name"], subject)
        stored, refusal = attempt(plane, subject, dryRun="All")
        event("admitted" if stored else "refused")
        ours = ours_on("aks", plane, subject, [namespace])
        if stored:
            assert admitted_part(ours.stored_pod()) == admitted_part(stored)
        else:
            assert ours.rejection == refusal


def scoped(*expressions):
    keys = ("scopeName", "operator", "values")
    selector = {"matchExpressions": [dict(zip(keys, each, strict=False)) for each in expressions]}
    return resource_quota({"pods": "9"}, scopeSelector=selector)


@pytest.mark.parametrize(
    "quota",
    [
        resource_quota({"pods": "9"}),
        scoped(("PriorityClass", "In", ["system-node-critical"])),
        scoped(("PriorityClass", "In", ["system-cluster-critical"])),
        scoped(("PriorityClass", "NotIn", ["other"])),
        scoped(("PriorityClass", "Exists"), ("Terminating", "Exists")),
    ],
)
def test_the_classes_that_gke_limits(plane, namespace, quota):
    stored = plane.api.create(quota, namespace)
    plane.api.patch_status(stored, {"hard": {"pods": "9"}, "used": {"pods": "0"}})
    subject = within(namespace, pod(priorityClassName="system-node-critical"))
    ours = ours_on("gke", plane, subject, [within(namespace, quota)]).rejection
    # A quota that is written later, and then seen, proves that the server's cache has the first.
    marker = plane.api.create(resource_quota({"configmaps": "0"}, "marker"), namespace)
    plane.api.patch_status(marker, {"hard": {"configmaps": "0"}, "used": {"configmaps": "0"}})
    wait_until(lambda: "exceeded" in str(attempt(plane, kube_object("v1", "ConfigMap", "m"), namespace, dryRun="All")))
    assert attempt(plane, subject, dryRun="All")[1] == ours


AMOUNTS = st.sampled_from([0, 0, 1, 5, 200, "0%", "25%", "100%", "101%"])
STRATEGIES = st.fixed_dictionaries(
    {},
    optional={
        "type": st.sampled_from(["RollingUpdate", "RollingUpdate", "Recreate", "OnDelete", "Rolling"]),
        "rollingUpdate": st.fixed_dictionaries({}, optional={"maxSurge": AMOUNTS, "maxUnavailable": AMOUNTS}),
    },
)


@examples(200)
@given(kind=st.sampled_from(["Deployment", "DaemonSet", "StatefulSet"]), strategy=STRATEGIES)
def test_a_strategy_is_invalid_when_the_server_says_so(plane, kind, strategy):
    subject = workload(kind=kind, **{"strategy" if kind == "Deployment" else "updateStrategy": strategy})
    refusal = attempt(plane, subject, dryRun="All")[1]
    event("refused" if refusal else "stored")
    if refusal:
        with pytest.raises(podledger.InputError, match=r"spec\.(strategy|updateStrategy)"):
            podledger.charge([subject], target=target_of(plane))
    else:
        assert podledger.charge([subject], target=target_of(plane)).workloads[0].admitted


QUEUE = {"type": "External", "external": {"metric": {"name": "queue"}, "target": {"type": "Value", "value": "1"}}}


def test_an_autoscaler_is_invalid_when_the_server_says_so(plane):
    for least, most, metrics in itertools.product([None, 0, 1, 3], [None, 0, 1, 5], [[], [QUEUE]]):
        spec = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "metrics": metrics}
        spec |= {"minReplicas": least, "maxReplicas": most}
        scaler = kube_object("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec=spec)
        refusal = attempt(plane, scaler, dryRun="All")[1]
        rules = {each["rule"] for each in ledger(plane, [scaler], []).findings}
        # Nothing tells podledger which gates this server has, so what a gate would allow is a warning.
        assert bool(rules & {"invalid-policy", "needs-feature-gate"}) == bool(refusal), spec
        assert "needs-feature-gate" not in rules or least == 0, spec


def test_claims_under_a_limit_range_and_a_quota_of_their_class(plane, namespace):
    sizes = {"type": "PersistentVolumeClaim", "min": {"storage": "1Gi"}, "max": {"storage": "5Gi"}}
    hard = {"gold.storageclass.storage.k8s.io/requests.storage": "1500Mi"}
    policies = [within(namespace, each) for each in (limit_range(sizes), resource_quota(hard))]
    plane.api.create(policies[0])
    plane.api.patch_status(plane.api.create(policies[1]), {"hard": hard, "used": dict.fromkeys(hard, "0")})

    def claim(size, annotated=None, named=None):
        spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": named}
        spec["resources"] = {"requests": {"storage": size}, "limits": {"storage": "9Gi"}}
        notes = {"volume.beta.kubernetes.io/storage-class": annotated} if annotated else None
        return kube_object("v1", "PersistentVolumeClaim", "data", namespace, None, notes, spec=spec)

    wait_until(lambda: "exceeded" in str(attempt(plane, claim("2Gi", named="gold"), dryRun="All")[1]))
    wait_until(lambda: attempt(plane, claim("1G"), dryRun="All")[1])
    classes = [(None, None), ("gold", None), (None, "gold"), ("plain", None), ("gold", "gold")]
    for size, (annotated, named) in itertools.product(["1G", "1Gi", "5Gi", "5121Mi"], classes):
        subject = claim(size, annotated, named)
        refusal = attempt(plane, subject, dryRun="All")[1]
        findings = report("check", subject, "--state", policies)["findings"]
        ours = [each["message"].partition(": ")[2] for each in findings if each["severity"] == "error"]
        assert bool(ours) == bool(refusal), subject
        assert not refusal or "exceeded quota" in refusal or refusal.partition(": ")[2] in ours
