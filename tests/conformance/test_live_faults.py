"""Faults that only a cluster shows: each is made on a real control plane, and `check --cluster` must name it."""

import json
import os
import subprocess

import pytest

from tests.conformance.control_plane import Refused, program, wait_until
from tests.conformance.test_updates import kubectl
from tests.support import kube_object, node, pod, pod_spec, report, workload

CONTROL_PLANE = {
    "controllers": ["deployment", "replicaset", "job", "horizontalpodautoscaling", "serviceaccount"],
    "disabled_plugins": ["TaintNodesByCondition"],
}
SMALL = {"cpu": "100m"}


@pytest.fixture(autouse=True)
def _real_programs(monkeypatch):
    monkeypatch.setenv("PATH", f"{program('kubectl').parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def namespace(plane):
    name = plane.namespace()
    wait_until(lambda: plane.api.get("ServiceAccount", "default", name), "the default account")
    return name


def found(plane, namespace, *subject):
    answer = report("check", *subject, "--cluster", "--kubeconfig", plane.kubeconfig, "-n", namespace)
    return {(finding["rule"], finding["severity"]): finding["message"] for finding in answer["findings"]}


def condition(plane, kind, name, namespace, wanted):
    conditions = plane.api.get(kind, name, namespace)["status"].get("conditions", ())
    return next((each for each in conditions if wanted in (each["type"], each.get("reason"))), None)


def autoscaler(name, least=2):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": target, "minReplicas": least, "maxReplicas": 8}
    return kube_object("autoscaling/v2", "HorizontalPodAutoscaler", name, spec=spec)


def test_a_namespace_that_is_not_there(plane):
    with pytest.raises(Refused, match='namespaces "nowhere" not found'):
        plane.api.create(workload(), "nowhere")
    assert list(found(plane, "nowhere", workload())) == [("namespace-missing", "error")]


def test_a_controller_that_cannot_create_pods(plane, namespace):
    plane.api.create(workload(spec=pod_spec(SMALL, serviceAccountName="absent")), namespace)
    failure = wait_until(lambda: condition(plane, "Deployment", "web", namespace, "ReplicaFailure"))
    assert 'serviceaccount "absent" not found' in found(plane, namespace)["replica-failure", "error"]
    assert 'serviceaccount "absent" not found' in failure["message"]


def test_two_autoscalers(plane, namespace):
    plane.api.create(workload(spec=pod_spec(SMALL), replicas=2), namespace)
    wait_until(lambda: len(plane.api.list("Pod", namespace)) == 2)
    plane.api.create(autoscaler("one"), namespace)
    assert ("two-autoscalers", "error") in found(plane, namespace, autoscaler("two"))
    plane.api.create(autoscaler("two"), namespace)
    wait_until(lambda: condition(plane, "HorizontalPodAutoscaler", "two", namespace, "AmbiguousSelector"))


def test_an_apply_that_overrides_an_autoscaler(plane, namespace):
    web = workload(spec=pod_spec(SMALL), replicas=2, namespace=namespace)
    assert kubectl(plane, "apply", "-f", "-", items=[web]) == ""
    scaler = plane.api.create(autoscaler("web"), namespace)
    plane.api.patch(plane.api.get("Deployment", "web", namespace), {"spec": {"replicas": 6}}, "scale")
    assert "has it at 6 replicas" in found(plane, namespace, web)["replicas-overridden", "warning"]
    plane.api.delete(scaler)
    assert kubectl(plane, "apply", "-f", "-", items=[web]) == ""
    assert plane.api.get("Deployment", "web", namespace)["spec"]["replicas"] == 2


def test_two_budgets(plane, namespace):
    plane.add_node(node())
    running = plane.api.create(pod(requests=SMALL, labels={"app": "web"}, nodeName="n1"), namespace)
    plane.make_ready(running)
    for name in ("one", "two"):
        spec = {"selector": {"matchLabels": {"app": "web"}}, "minAvailable": 0}
        plane.api.create(kube_object("policy/v1", "PodDisruptionBudget", name, spec=spec), namespace)
    assert ("two-budgets", "warning") in found(plane, namespace)
    eviction = kube_object("policy/v1", "Eviction", "web", namespace)
    with pytest.raises(Refused, match="more than one PodDisruptionBudget"):
        plane.api.request("POST", f"/api/v1/namespaces/{namespace}/pods/web/eviction", eviction)


HOOK = {"helm.sh/hook": "pre-install,pre-upgrade"}


def write_chart(folder, objects):
    (folder / "templates").mkdir(exist_ok=True)
    (folder / "Chart.yaml").write_text("apiVersion: v2\nname: shop\nversion: 1.0.0\n")
    (folder / "templates/all.yaml").write_text("\n---\n".join(json.dumps(item, indent=1) for item in objects))


def helm(plane, namespace, folder):
    command = [program("helm"), "upgrade", "--install", "shop", folder, "-n", namespace, "--timeout", "60s"]
    environment = {"HOME": str(plane.folder), "KUBECONFIG": str(plane.kubeconfig)}
    return subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


@pytest.mark.parametrize(
    ("of_account", "is_installed", "is_refused"),
    [
        (None, False, True),
        (HOOK, False, True),
        (HOOK | {"helm.sh/hook-weight": "-1"}, False, False),
        (None, True, True),
    ],
)
def test_a_hook_and_its_account(plane, namespace, tmp_path, of_account, is_installed, is_refused):
    if is_installed:
        write_chart(tmp_path, [workload()])
        assert helm(plane, namespace, tmp_path).wait() == 0
    job = workload("migrate", pod_spec(SMALL, serviceAccountName="shop"), kind="Job", annotations=HOOK)
    write_chart(tmp_path, [job, kube_object("v1", "ServiceAccount", "shop", annotations=of_account), workload()])
    assert (("pod-refused", "error") in found(plane, namespace, tmp_path, "--release", "shop")) == is_refused

    with helm(plane, namespace, tmp_path) as installing:
        # No kubelet finishes the Job, so Helm stays at this point.
        wait_until(lambda: plane.api.get("Job", "migrate", namespace), "the hook")
        assert (plane.api.get("ServiceAccount", "shop", namespace) is None) == is_refused
        installing.kill()
