"""`quota` against the real quota controller, and the quota that it prints against real rollouts."""

import random
from contextlib import suppress

import pytest
import yaml

from tests.conformance.comparison import attempt, in_thousandths, scaled, within
from tests.conformance.control_plane import wait_until
from tests.support import (
    container,
    kube_object,
    limit_range,
    pod_spec,
    priority_class,
    report,
    resource_quota,
    run,
    runtime_class,
    sidecar,
    workload,
)

CONTROL_PLANE = {"controllers": True}
CLASSES = [runtime_class(overhead={"cpu": "250m", "memory": "120Mi"}), priority_class("high", 100)]
DEFAULTS = limit_range({"default": {"cpu": "1", "memory": "1Gi"}, "defaultRequest": {"cpu": "50m", "memory": "64Mi"}})
POD_KEYS = ("pods", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory")
KEYS = (
    *POD_KEYS,
    *("requests.ephemeral-storage", "requests.example.com/gpu", "count/pods", "configmaps", "resourcequotas"),
    *("requests.storage", "persistentvolumeclaims", "fast.storageclass.storage.k8s.io/requests.storage"),
    *("services", "services.loadbalancers", "services.nodeports", "count/jobs.batch", "count/deployments.apps"),
    *("count/statefulsets.apps", "count/replicasets.apps", "count/controllerrevisions.apps"),
)
HIGH = {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["high"]}]}


@pytest.fixture(scope="module", autouse=True)
def _classes(plane):
    for found in CLASSES:
        plane.api.create(found)


def drawn_spec(draw):
    def amounts():
        return {"cpu": f"{draw.randint(1, 9) * 100}m", "memory": draw.choice(["128Mi", "300M", "0.1Gi"])}

    inits = [draw.choice([container, sidecar])(f"init-{n}", amounts()) for n in range(draw.randint(0, 2))]
    limits = draw.choice([None, None, {"example.com/gpu": 1}, {"ephemeral-storage": "2Gi"}])
    classes = draw.choice([{}, {"runtimeClassName": "sandboxed"}, {"priorityClassName": "high"}])
    return pod_spec(draw.choice([None, amounts()]), limits, initContainers=inits, **classes)


def drawn_chart(seed):
    draw = random.Random(seed)
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": f"{draw.randint(1, 9)}Gi"}}}
    templates = [{"metadata": {"name": "data"}, "spec": claim | {"storageClassName": "fast"}}]
    surge = draw.choice([1, 2, "25%", "60%"])
    strategy = draw.choice([{"rollingUpdate": {"maxSurge": surge, "maxUnavailable": 0}}, {}, {"type": "Recreate"}])
    ports = [{"name": f"p{n}", "port": 80 + n} for n in range(draw.randint(1, 3))]
    return [
        DEFAULTS,
        workload("web", drawn_spec(draw), replicas=draw.randint(1, 4), strategy=strategy),
        workload("api", drawn_spec(draw), replicas=draw.randint(1, 3)),
        workload("db", drawn_spec(draw), kind="StatefulSet", replicas=2, volumeClaimTemplates=templates),
        workload("batch", drawn_spec(draw) | {"activeDeadlineSeconds": 9999}, kind="Job", parallelism=2),
        kube_object("v1", "Service", "web", spec={"type": draw.choice(["NodePort", "LoadBalancer"]), "ports": ports}),
        kube_object("v1", "PersistentVolumeClaim", "uploads", spec=claim),
        kube_object("v1", "ConfigMap", "settings"),
    ]


def ours(plane, namespace, objects, *args):
    return [[*CLASSES, *objects], "-n", namespace, "--kube-version", plane.version, *args]


def printed_quota(plane, namespace, objects, *args):
    result = run("quota", *ours(plane, namespace, objects, *args), "-o", "resourcequota")
    (found,) = yaml.safe_load_all(result.out)
    return found


def act_as_kubelet(plane, namespace):
    """Makes new Pods Ready and ends those that are terminating. Returns the images of the Ready ones."""
    ready = []
    for pod in plane.api.list("Pod", namespace):
        if "deletionTimestamp" in pod["metadata"]:
            plane.api.delete(pod)
        elif pod["status"]["phase"] != "Running":
            plane.make_ready(pod)
        else:
            ready.append(pod["spec"]["containers"][0]["image"])
    return ready


def await_recounting(plane, namespace, probe, what):
    """Admission also charges a request that then fails, until the controller counts again in five minutes.

    A change to a key that nothing here uses makes it count at once.
    """
    for number in range(1, 36):
        with suppress(TimeoutError):
            return wait_until(probe, timeout=5)
        for found in plane.api.list("ResourceQuota", namespace):
            plane.api.patch(found, {"spec": {"hard": {"count/secrets": str(number)}}})
    return wait_until(probe, what, timeout=5)


def await_pods(plane, namespace, **counts):
    """Until exactly so many Pods are Ready with each image tag."""
    wanted = sorted(f"example.invalid/app:{tag[1:]}" for tag, count in counts.items() for _ in range(count))
    await_recounting(plane, namespace, lambda: sorted(act_as_kubelet(plane, namespace)) == wanted, f"the Pods {counts}")


def roll(plane, namespace, item, **fields):
    changed = {"containers": [{"name": "app", "image": "example.invalid/app:2", **fields}]}
    plane.api.patch(within(namespace, item), {"spec": {"template": {"spec": changed}}}, strategic=True)


def await_refusal(plane, namespace):
    """The ReplicaSet controller's own word that quota refused a Pod."""

    def refusal():
        found = (c for each in plane.api.list("ReplicaSet", namespace) for c in each["status"].get("conditions", ()))
        return next((c["message"] for c in found if "exceeded quota" in c["message"]), None)

    return wait_until(refusal, "a refused Pod")


@pytest.mark.parametrize("seed", range(scaled(6)))
def test_steady_needs_are_what_the_quota_controller_counts(plane, namespace, seed):
    roomy = dict.fromkeys(POD_KEYS, "1P")
    quotas = [
        resource_quota(dict.fromkeys(KEYS, "1P"), "all"),
        resource_quota(roomy, "high", scopeSelector=HIGH),
        resource_quota(roomy, "brief", scopes=["Terminating"]),
    ]
    chart = drawn_chart(seed)
    (answer,) = report("quota", *ours(plane, namespace, [*chart, *quotas]))["namespaces"]
    for found in chart:
        plane.api.create(found, namespace)
    await_pods(plane, namespace, v1=answer["needs"]["steady"]["pods"])
    # Made last, so that the count is the controller's own, and owes nothing to admission's running sums.
    for found in quotas:
        plane.add_quota(found, namespace)

    def counted():
        stored = plane.api.list("ResourceQuota", namespace)
        return {found["metadata"]["name"]: in_thousandths(found["status"]["used"]) for found in stored}

    needs = {found["name"]: in_thousandths(found["needs"]["steady"]) for found in answer["quotas"]}
    with suppress(TimeoutError):
        await_recounting(plane, namespace, lambda: counted() == needs, "the same count")
    assert counted() == needs


@pytest.mark.parametrize("seed", range(6, 6 + scaled(4)))
def test_everything_deploys_and_rolls_under_the_printed_quota(plane, namespace, seed):
    chart = drawn_chart(seed)
    plane.add_quota(printed_quota(plane, namespace, chart), namespace)
    for found in chart:
        plane.api.create(found, namespace)
    rolling = [found for found in chart if found["kind"] in ("Deployment", "StatefulSet")]
    replicas = sum(found["spec"]["replicas"] for found in rolling)
    await_pods(plane, namespace, v1=replicas + 2)
    for found in rolling:
        roll(plane, namespace, found)
    await_pods(plane, namespace, v1=2, v2=replicas)


def test_the_printed_quota_has_nothing_to_spare(plane, namespace):
    web = workload("web", pod_spec({"cpu": "500m"}, runtimeClassName="sandboxed"), replicas=3)
    printed = printed_quota(plane, namespace, [web])
    assert printed["spec"]["hard"]["requests.cpu"] == "3"
    stored = plane.add_quota(resource_quota({"requests.cpu": "2999m"}, printed["metadata"]["name"]), namespace)
    plane.api.create(web, namespace)
    await_pods(plane, namespace, v1=3)
    roll(plane, namespace, web)
    assert "requested: requests.cpu=750m, used: requests.cpu=2250m" in await_refusal(plane, namespace)
    plane.api.patch(stored, {"spec": {"hard": {"requests.cpu": printed["spec"]["hard"]["requests.cpu"]}}})
    await_pods(plane, namespace, v2=3)


def test_the_printed_quota_holds_old_pods_that_are_larger(plane, namespace):
    old, new = (workload("web", pod_spec({"cpu": size}), replicas=3) for size in ("1", "100m"))
    plane.api.create(old, namespace)
    await_pods(plane, namespace, v1=3)
    state = [found for kind in ("Deployment", "ReplicaSet", "Pod") for found in plane.api.list(kind, namespace)]
    plane.add_quota(printed_quota(plane, namespace, [new], "--state", state), namespace)
    roll(plane, namespace, old, resources={"requests": {"cpu": "100m"}})
    await_pods(plane, namespace, v2=3)


@pytest.mark.parametrize("seed", range(scaled(5)))
def test_as_many_replicas_get_in_as_we_say_and_the_same_keys_stop_the_next(plane, namespace, seed):
    draw = random.Random(seed)
    hard = {"requests.cpu": f"{draw.randint(20, 40)}00m", "limits.memory": f"{draw.randint(4, 9)}Gi", "pods": 6}
    web, quota = workload("web", drawn_spec(draw), replicas=7), resource_quota(hard)
    (found,) = report("quota", *ours(plane, namespace, [DEFAULTS, quota, web]))["namespaces"][0]["workloads"]
    plane.api.create(DEFAULTS, namespace)
    plane.add_quota(quota, namespace)
    spec, created, refusal = web["spec"]["template"]["spec"], -1, None
    with plane.controllers_paused():
        while refusal is None:
            created += 1
            _, refusal = attempt(plane, kube_object("v1", "Pod", f"web-{created}", spec=spec), namespace)
    keys = [pair.partition("=")[0] for pair in refusal.partition("limited: ")[2].split(",")]
    assert (found["admittedReplicas"], [stop["key"] for stop in found["stoppedBy"]]) == (created, keys)
