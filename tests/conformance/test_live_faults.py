"""What `check` fails, a real cluster refuses or stalls on. One snapshot is taken of all that is set up beforehand."""

import json
import os
import re
import subprocess

import pytest

from tests.check.refused_objects import CHANGES, VALID, WRITTEN, edited
from tests.conformance.control_plane import Refused, program, wait_until
from tests.conformance.test_updates import kubectl
from tests.support import kube_object, node, pod, pod_spec, report, run, workload

CONTROL_PLANE = {
    "controllers": ["deployment", "replicaset", "horizontalpodautoscaling", "serviceaccount"],
    "disabled_plugins": ["TaintNodesByCondition"],
}
SMALL = {"cpu": "100m"}
HOOK = {"helm.sh/hook": "pre-install,pre-upgrade"}
NAMESPACES = ("failing", "rivals", "scaled", "bare", "budgets", "plain", "by-name", "by-weight", "installed")


def web(namespace, **fields):
    return workload(spec=pod_spec(SMALL, **fields), replicas=2, namespace=namespace)


def autoscaler(name, namespace):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 8}
    return kube_object("autoscaling/v2", "HorizontalPodAutoscaler", name, namespace, spec=spec)


def condition(plane, kind, name, namespace, wanted):
    conditions = plane.api.get(kind, name, namespace)["status"].get("conditions", ())
    return next((each for each in conditions if wanted in (each["type"], each.get("reason"))), None)


def write_chart(folder, objects):
    (folder / "templates").mkdir(parents=True)
    (folder / "Chart.yaml").write_text("apiVersion: v2\nname: shop\nversion: 1.0.0\n")
    (folder / "templates/all.yaml").write_text("\n---\n".join(json.dumps(item, indent=1) for item in objects))
    return folder


def helm(plane, namespace, folder):
    command = [program("helm"), "upgrade", "--install", "shop", folder, "-n", namespace]
    environment = {"HOME": str(plane.folder), "KUBECONFIG": str(plane.kubeconfig)}
    return subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


@pytest.fixture(scope="module")
def found(plane):
    """Sets the cluster up, and returns a function that gives the findings of `check` by rule and severity."""
    api = plane.api
    for name in NAMESPACES:
        plane.namespace(name)
    wait_until(lambda: all(api.get("ServiceAccount", "default", name) for name in NAMESPACES), "default accounts")
    plane.add_node(node(cpu="64"))
    for item in (web("failing", serviceAccountName="absent"), web("rivals"), autoscaler("one", "rivals")):
        api.create(item)
    assert kubectl(plane, "apply", "-f", "-", items=[web("scaled"), pod(requests=SMALL, namespace="bare")]) == ""
    api.create(autoscaler("web", "scaled"))
    api.patch(api.get("Deployment", "web", "scaled"), {"spec": {"replicas": 6}}, "scale")
    plane.make_ready(api.create(pod(requests=SMALL, labels={"app": "web"}, nodeName="n1"), "budgets"))
    for name in ("one", "two"):
        spec = {"selector": {"matchLabels": {"app": "web"}}, "minAvailable": 0}
        api.create(kube_object("policy/v1", "PodDisruptionBudget", name, spec=spec), "budgets")
    assert helm(plane, "installed", write_chart(plane.folder / "first", [workload()])).wait() == 0
    wait_until(lambda: condition(plane, "Deployment", "web", "failing", "ReplicaFailure"))

    state = plane.folder / "state.json"

    def findings(namespace, *subject):
        answer = report("check", *subject, "--state", state, "-n", namespace)
        return {(finding["rule"], finding["severity"]): finding["message"] for finding in answer["findings"]}

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", f"{program('kubectl').parent}{os.pathsep}{os.environ['PATH']}")
        assert run("snapshot", "--cluster", "--kubeconfig", plane.kubeconfig, "--to", state).code == 0
        yield findings


def test_a_namespace_that_is_not_there(plane, found):
    assert list(found("nowhere", workload())) == [("namespace-missing", "error")]
    with pytest.raises(Refused, match='namespaces "nowhere" not found'):
        plane.api.create(workload(), "nowhere")


def test_a_controller_that_cannot_create_pods(found):
    assert 'serviceaccount "absent" not found' in found("failing")["replica-failure", "error"]


def test_two_autoscalers(plane, found):
    assert ("two-autoscalers", "error") in found("rivals", autoscaler("two", "rivals"))
    plane.api.create(autoscaler("two", "rivals"))
    wait_until(lambda: condition(plane, "HorizontalPodAutoscaler", "two", "rivals", "AmbiguousSelector"))


def test_an_apply_that_overrides_an_autoscaler(plane, found):
    assert "has it at 6 replicas" in found("scaled", web("scaled"))["replicas-overridden", "warning"]
    assert kubectl(plane, "apply", "-f", "-", items=[web("scaled")]) == ""
    assert plane.api.get("Deployment", "web", "scaled")["spec"]["replicas"] == 2


@pytest.mark.parametrize(("cpu", "is_refused"), [("0.1", False), ("200m", True)])
def test_an_apply_to_a_bare_pod(plane, found, cpu, is_refused):
    changed = pod(requests={"cpu": cpu}, namespace="bare")
    assert (("update-refused", "error") in found("bare", changed)) == is_refused
    assert ("pod updates may not" in kubectl(plane, "apply", "-f", "-", items=[changed])) == is_refused


def test_two_budgets(plane, found):
    assert ("two-budgets", "warning") in found("budgets")
    eviction = kube_object("policy/v1", "Eviction", "web", "budgets")
    with pytest.raises(Refused, match="more than one PodDisruptionBudget"):
        plane.api.request("POST", "/api/v1/namespaces/budgets/pods/web/eviction", eviction)


@pytest.mark.parametrize(
    ("namespace", "of_account", "is_refused"),
    [
        ("plain", None, True),
        ("by-name", HOOK, True),
        ("by-weight", HOOK | {"helm.sh/hook-weight": "-1"}, False),
        ("installed", None, True),
    ],
)
def test_a_hook_and_its_account(plane, found, tmp_path, namespace, of_account, is_refused):
    job = workload("migrate", pod_spec(SMALL, serviceAccountName="shop"), kind="Job", annotations=HOOK)
    chart = write_chart(
        tmp_path, [job, kube_object("v1", "ServiceAccount", "shop", annotations=of_account), workload()]
    )
    assert (("pod-refused", "error") in found(namespace, chart, "--release", "shop")) == is_refused

    with helm(plane, namespace, chart) as installing:
        try:
            # Nothing finishes the Job, so Helm stays at this point.
            wait_until(lambda: plane.api.get("Job", "migrate", namespace), "the hook")
            assert (plane.api.get("ServiceAccount", "shop", namespace) is None) == is_refused
        finally:
            installing.kill()


def refused(plane, items, *options):
    """The names of those that it does not take. Each is given a name of its own, by its place."""
    named = [edited(item, "metadata.name", f"case{index}x") for index, item in enumerate(items)]
    folder = plane.folder / f"cases-{len(list(plane.folder.glob('cases-*')))}"
    folder.mkdir()
    for item in named:
        (folder / f"{item['metadata']['name']}.json").write_text(json.dumps(item))
    said = kubectl(plane, "apply", "-f", str(folder), *options)
    errors = [line for line in said.splitlines() if not line.startswith("Warning")]
    return {int(number) for number in re.findall(r"case(\d+)x", "\n".join(errors))}


@pytest.mark.usefixtures("found")
def test_objects_as_written(plane):
    assert refused(plane, VALID.values(), "--dry-run=server") == set()
    items = [edited(VALID[kind], path, value) for kind, path, value, _ in WRITTEN]
    assert refused(plane, items, "--dry-run=server") == set(range(len(items)))


@pytest.mark.usefixtures("found")
def test_updates(plane):
    namespace = plane.namespace()
    assert refused(plane, [VALID[kind] for kind, *_ in CHANGES], "-n", namespace) == set()
    items = [edited(VALID[kind], path, value) for kind, path, value, _ in CHANGES]
    expected = {index for index, (*_, is_refused) in enumerate(CHANGES) if is_refused}
    assert refused(plane, items, "-n", namespace, "--dry-run=server") == expected
