"""`--dry-run server` and the reading of webhooks and ConfigMaps, on the real API server with a webhook on loopback."""

import json
import os

import pytest
import yaml

from tests.conformance.client import Refused, wait_until
from tests.conformance.control_plane import program
from tests.conformance.webhook import Denied, serving
from tests.injectors.pods import istio_config, proxy_values, web
from tests.injectors.test_resizers import vpa
from tests.support import (
    ROOT,
    by_name,
    container,
    kube_object,
    limit_range,
    pod,
    pod_spec,
    priority_class,
    report,
    resource_quota,
    run,
    runtime_class,
    workload,
)

CONTROL_PLANE = {
    "controllers": ["resourcequota", "serviceaccount"],
    "users": ["reader", "deployer"],
    "disabled_plugins": ["TaintNodesByCondition"],
}
RBAC = "rbac.authorization.k8s.io"
AGENT = container("agent", limits={"cpu": "300m"})
CALLS = []


def mutate(request):
    """Adds a container with a lone limit, which the second round of defaults makes its request."""
    CALLS.append(request)
    labels = request["object"]["metadata"].get("labels", {})
    if "deny" in labels:
        raise Denied("no Pods on Fridays")
    patch = [{"op": "add", "path": "/spec/containers/-", "value": AGENT}]
    if "resize" in labels:
        patch.append({"op": "add", "path": "/spec/containers/0/resources", "value": {"requests": {"cpu": "2"}}})
        patch.append({"op": "add", "path": "/spec/nodeSelector", "value": {"pool": "big"}})
    return patch


def configuration(name, client, selector, policy="Fail"):
    webhook = {
        "name": name,
        "clientConfig": client,
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
        "namespaceSelector": {"matchLabels": selector},
        "failurePolicy": policy,
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    return kube_object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", name, webhooks=[webhook])


@pytest.fixture(autouse=True)
def _real_kubectl(monkeypatch):
    monkeypatch.setenv("PATH", str(program("kubectl").parent), prepend=os.pathsep)


@pytest.fixture(scope="module")
def plane(plane):
    api = plane.api
    for file, users in (("clusterrole", ["reader", "deployer"]), ("clusterrole-dry-run", ["deployer"])):
        role = api.create(yaml.safe_load((ROOT / f"deploy/{file}.yaml").read_text()))["metadata"]["name"]
        subjects = [{"kind": "User", "name": user} for user in users]
        reference = {"apiGroup": RBAC, "kind": "ClusterRole", "name": role}
        api.create(kube_object(f"{RBAC}/v1", "ClusterRoleBinding", role, roleRef=reference, subjects=subjects))

    # `open` can stand in for the others that have hook=a. Those with hook=b have no stand-in.
    restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
    namespaces = {
        "open": {"hook": "a"},
        "limited": {"hook": "a"},
        "full": {"hook": "a"},
        "secure": {"hook": "a"} | restricted,
        "lone-full": {"hook": "b"},
        "lone-strict": {"hook": "b"},
        "lone-secure": {"hook": "b"} | restricted,
        "broken": {"hook": "broken"},
        "meshed": {"istio-injection": "enabled"},
        "istio-system": {},
    }
    for name, labels in namespaces.items():
        plane.namespace(name, labels)
    api.create(limit_range({"defaultRequest": {"memory": "64Mi"}}), "limited")
    for name in ("full", "lone-full"):
        plane.add_quota(resource_quota({"requests.cpu": "400m"}), name)
    plane.add_quota(resource_quota({"requests.memory": "1Gi"}), "lone-strict")
    api.create(istio_config(proxy_values(requests={"cpu": "7m"}), "policy: enabled\nkey: hunter2"))
    api.create(kube_object("v1", "ConfigMap", "other", data={"key": "hunter2"}))
    wait_until(lambda: len(api.list("ServiceAccount")) >= len(api.list("Namespace")), "default ServiceAccounts")
    api.create(pod("taken"), "default")

    with serving(plane.folder, mutate) as client:
        # The server does not trust this webhook's certificate without the bundle, so calling it fails.
        broken = {"url": client["url"]}
        for item in (
            configuration("broken.example.com", broken, {"hook": "broken"}),
            configuration("sidecar-injector.istio.io", broken, {"istio-injection": "enabled"}, "Ignore"),
            configuration("b.example.com", client, {"hook": "b"}),
            configuration("a.example.com", client, {"hook": "a"}),
        ):
            if "istio" in item["metadata"]["name"]:
                item["metadata"]["labels"] = {"istio.io/rev": "default"}
            api.create(item)
        wait_until(lambda: len(api.create(pod(), "open", dryRun="All")["spec"]["containers"]) == 2, "the webhook")
        yield plane


def cluster(plane, user="deployer"):
    return ["--cluster", "--kubeconfig", plane.kubeconfig_for(user)]


def dry(plane, objects, command="show", user="deployer"):
    return report(command, objects, *cluster(plane, user), "--dry-run", "server")


def named(name, namespace, **fields):
    deployment = web(namespace=namespace, **fields)
    deployment["metadata"]["name"] = name
    return deployment


def said(answer, name):
    return " ".join(each["message"] for each in answer["assumptions"] if (each["object"] or {}).get("name") == name)


def test_without_the_option_nothing_is_sent_and_the_webhook_is_named(plane):
    CALLS.clear()
    answer = report([named("a", "open"), named("b", "default")], *cluster(plane, "reader"))
    assert (answer["complete"], CALLS, said(answer, "b")) == (False, [], "")
    assert "MutatingWebhookConfiguration a.example.com may change" in said(answer, "a")


def test_the_pod_is_the_one_that_the_server_stores_and_nothing_is_stored(plane):
    CALLS.clear()
    subject = [named("one", "limited", labels={"resize": "yes"}), named("twin", "limited", labels={"resize": "yes"})]
    result = run("admit", subject, *cluster(plane), "--dry-run=server", "-o", "json")
    assert (result.code, result.err, [call["dryRun"] for call in CALLS]) == (0, "", [True])
    assert [each["metadata"]["name"] for each in plane.api.list("Pod")] == ["taken"]

    template = subject[0]["spec"]["template"]
    real = plane.api.create(pod("real", labels=template["metadata"]["labels"]) | {"spec": template["spec"]}, "limited")
    plane.api.delete(real)
    for ours in json.loads(result.out)["items"]:
        assert ours["spec"]["nodeSelector"] == real["spec"]["nodeSelector"]
        assert [(c["name"], c["resources"]) for c in ours["spec"]["containers"]] == [
            (c["name"], c["resources"]) for c in real["spec"]["containers"]
        ]


def test_what_the_subject_brings_does_not_hide_the_pod(plane):
    claims = [{"metadata": {"name": "data"}, "spec": {"resources": {"requests": {"storage": "1Gi"}}}}]
    mounting = container("app", {"cpu": "200m"}, volumeMounts=[{"name": "data", "mountPath": "/data"}])
    subject = [
        named("account", "open", serviceAccountName="new"),
        kube_object("v1", "ServiceAccount", "new", "open"),
        named("classes", "open", runtimeClassName="sandboxed", priorityClassName="high"),
        runtime_class("sandboxed", {"cpu": "250m"}),
        priority_class("high", 10),
        named("fresh", "fresh"),
        kube_object("v1", "Namespace", "fresh", labels={"hook": "a"}),
        workload("db", {"containers": [mounting]}, kind="StatefulSet", namespace="open", volumeClaimTemplates=claims),
        pod("taken", {"cpu": "1"}),
        named("web", "open"),
        vpa("1/-") | {"metadata": {"name": "web", "namespace": "open"}},
        named("dapr", "open", annotations={"dapr.io/enabled": "true", "dapr.io/sidecar-cpu-request": "1"}),
    ]
    answer = dry(plane, subject)
    cpu = {each["name"]: each["pod"]["requests"]["cpu"] for each in answer["workloads"] if each["admitted"]}
    assert cpu == {"account": 0.5, "classes": 0.75, "fresh": 0.5, "db": 0.5, "taken": 1, "web": 1.3, "dapr": 1.5}
    assert answer["complete"]
    assert "made in namespace open" in said(answer, "fresh")


@pytest.fixture(scope="module")
def refused(plane):
    names = ("full", "secure", "lone-full", "lone-strict", "lone-secure", "broken", "meshed")
    subject = [
        *(named(name, name) for name in names),
        named("denied", "open", labels={"deny": "yes"}),
        named("no-account", "open", serviceAccountName="gone"),
        named("no-runtime", "open", runtimeClassName="gone"),
        named("no-priority", "open", priorityClassName="gone"),
        named("invalid", "open", containers=[container("app", volumeMounts=[{"name": "x", "mountPath": "/x"}])]),
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(program("kubectl").parent), prepend=os.pathsep)
        return {each["metadata"]["name"]: each for each in subject}, dry(plane, subject)


@pytest.mark.parametrize(
    ("name", "cpu", "note"),
    [
        ("full", 0.5, "made in namespace open"),
        ("secure", 0.5, "made in namespace open"),
        ("lone-full", 0.5, "the difference is shown as a container"),
        ("lone-strict", 0.2, "returned no Pod"),
        ("lone-secure", 0.2, "returned no Pod"),
        ("denied", 0.2, "returned no Pod"),
        ("invalid", 0, "returned no Pod"),
        ("no-account", 0.5, "made with the default one"),
        ("no-runtime", 0.5, ""),
        ("no-priority", 0.5, ""),
    ],
)
def test_a_refusal_is_the_servers_own(plane, refused, name, cpu, note):
    subject, answer = refused
    entry, template = by_name(answer["workloads"])[name], subject[name]["spec"]["template"]
    with pytest.raises(Refused) as real:
        plane.api.create(
            pod(name, labels=template["metadata"]["labels"]) | {"spec": template["spec"]}, entry["namespace"]
        )
    assert entry["rejection"] == real.value.message
    assert entry["pod"]["requests"].get("cpu", 0) == cpu
    assert note in said(answer, name)


def test_a_broken_webhook_is_no_verdict(refused):
    answer = refused[1]
    entries = by_name(answer["workloads"])
    assert (entries["broken"]["admitted"], entries["meshed"]["pod"]["requests"]["cpu"]) == (True, 0.2)
    assert "failed calling webhook" in said(answer, "broken")
    assert "Istio is asked for, but added nothing" in said(answer, "meshed")


def test_without_the_right_the_models_answer(plane):
    answer = dry(plane, [named("meshed", "meshed")], user="reader")
    assert (answer["complete"], answer["workloads"][0]["pod"]["requests"]["cpu"]) == (False, 0.207)
    assert 'cannot create resource "pods"' in said(answer, "meshed")


def test_both_sides_of_a_diff_are_sent(plane):
    old, new = ([workload("web", pod_spec({"cpu": cpu}), namespace="open")] for cpu in ("1", "2"))
    (change,) = report("diff", old, new, *cluster(plane), "--dry-run", "server")["changes"]
    assert [change[side]["pod"]["requests"]["cpu"] for side in ("before", "after")] == [1.3, 2.3]


def test_a_snapshot_keeps_the_settings_and_the_webhooks_selectors(plane, tmp_path):
    file = tmp_path / "snapshot.json"
    assert run("snapshot", *cluster(plane, "reader"), "--to", file).code == 0
    assert not any(word in file.read_text() for word in ("hunter2", "caBundle", "127.0.0.1"))
    vault = {"vault.hashicorp.com/agent-inject": "true"}
    answer = report(
        [named("a", "open"), named("b", "meshed"), named("c", "default", annotations=vault)], "--state", file
    )
    assert [each["pod"]["requests"]["cpu"] for each in answer["workloads"]] == [0.2, 0.207, 0.2]
    assert "a.example.com" in said(answer, "a") and "has no webhook of it" in said(answer, "c")
