"""`--cluster` and `snapshot` with the real kubectl and the real API server."""

import json
import os
import re

import pytest
import yaml

from podledger.inputs.cluster import listing
from podledger.inputs.cluster.kubectl import Kubectl
from tests.cluster.places import placeless
from tests.conformance.control_plane import ControlPlane, program, wait_until
from tests.support import (
    ROOT,
    container,
    kube_object,
    limit_range,
    node,
    pod,
    pod_spec,
    priority_class,
    report,
    resource_quota,
    run,
    runtime_class,
    workload,
)

CONTROL_PLANE = {"scheduler": True, "controllers": True, "users": ["reader", "tenant"]}
RBAC = "rbac.authorization.k8s.io"
SECRET = "hunter2"
PODS = 11
"""Three of web, two each of agent and db, one of the Job, one that stays Pending, and two in the other namespace."""


def web(cpu="200m"):
    spec = {"containers": [container(requests={"cpu": cpu}, env=[{"name": "TOKEN", "value": SECRET}])]}
    return workload("web", spec | {"runtimeClassName": "sandboxed"}, namespace="shop", replicas=3)


def binding(kind, user, namespace=None):
    role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "podledger"}
    return kube_object(f"{RBAC}/v1", kind, user, namespace, roleRef=role, subjects=[{"kind": "User", "name": user}])


@pytest.fixture(autouse=True)
def _real_kubectl(monkeypatch):
    monkeypatch.setenv("PATH", str(program("kubectl").parent), prepend=os.pathsep)


@pytest.fixture(scope="module")
def plane(plane):
    api = plane.api
    for name in ("shop", "other"):
        plane.namespace(name, {"istio-injection": "enabled"})
    for name in ("n1", "n2"):
        plane.add_node(node(name))
    api.create(yaml.safe_load((ROOT / "deploy/clusterrole.yaml").read_text()))
    api.create(binding("ClusterRoleBinding", "reader"))
    api.create(binding("RoleBinding", "tenant", "shop"))
    api.create(runtime_class("sandboxed", {"cpu": "250m"}))
    api.create(priority_class("high", 1000))
    api.create(limit_range({"defaultRequest": {"cpu": "100m", "memory": "0.1Gi"}}), "shop")
    plane.add_quota(resource_quota({"requests.cpu": "20", "pods": "20"}), "shop")
    for item in (
        kube_object("v1", "Secret", "token", stringData={"token": SECRET}),
        web(),
        workload("agent", kind="DaemonSet"),
        workload("db", kind="StatefulSet", replicas=2, podManagementPolicy="Parallel"),
        workload("once", kind="Job"),
        workload("nightly", kind="CronJob"),
        pod("huge", {"cpu": "9"}, annotations={"note": SECRET}),
    ):
        api.create(item, "shop")
    api.create(workload("batch", pod_spec({"cpu": "500m"}), replicas=2), "other")
    wait_until(lambda: sum(bool(found["status"].get("conditions")) for found in api.list("Pod")) == PODS)
    wait_until(lambda: api.get("ResourceQuota", "budget", "shop")["status"]["used"]["pods"] == str(PODS - 2))
    plane.make_ready(*(found for found in api.list("Pod") if found["spec"].get("nodeName")))
    wait_until(lambda: api.get("Deployment", "web", "shop")["status"].get("readyReplicas") == 3)
    return plane


def as_user(plane, user="admin", namespace="default"):
    return ["--cluster", "--kubeconfig", plane.kubeconfig_for(user, namespace)]


def assert_whole(found):
    # web 3 x 450m, agent and db 2 x 100m each, the Job 100m, batch 2 x 500m
    assert (found["total"]["pods"], found["total"]["requests"]["cpu"], found["allPodsKnown"]) == (10, 2.85, True)


def test_a_deployment_its_replica_sets_and_their_pods_are_one_workload(plane):
    found = report("show", *as_user(plane))
    assert {entry["name"]: entry["steady"]["pods"] for entry in found["workloads"]} == {
        "web": 3,
        "agent": 2,
        "db": 2,
        "once": 1,
        "nightly": 0,
        "huge": 1,
        "batch": 2,
    }
    assert found["target"]["kubeVersion"] == plane.version


def test_pages(plane, monkeypatch):
    paths, get = [], Kubectl.get
    monkeypatch.setattr(Kubectl, "get", lambda self, path, prompt: paths.append(path) or get(self, path, prompt))
    monkeypatch.setattr(listing, "PAGE", 3)
    assert_whole(report("nodes", *as_user(plane)))
    assert sum(path.startswith("/api/v1/pods?") for path in paths) == 4


NARROWING_KUBERC = """\
apiVersion: kubectl.config.k8s.io/v1beta1
kind: Preference
defaults:
  - command: get
    options:
      - {name: field-selector, default: metadata.name=none}
      - {name: selector, default: app=none}
      - {name: output, default: name}
"""


@pytest.mark.parametrize("user", ["admin", "reader"])
def test_the_small_kinds_come_in_one_call_as_they_do_one_by_one(plane, user, tmp_path, monkeypatch):
    def saved():
        paths.clear()
        snapshot = json.loads(run("snapshot", *as_user(plane, user)).out)
        return snapshot["items"], snapshot["podledger"]["complete"]

    home = tmp_path / "home"
    (home / ".kube").mkdir(parents=True)
    (home / ".kube/kuberc").write_text(NARROWING_KUBERC)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setattr(listing, "PAGE", 2)
    paths, get = [], Kubectl.get
    monkeypatch.setattr(Kubectl, "get", lambda self, path, *more: paths.append(path) or get(self, path, *more))

    together = saved()
    assert not any("limitranges" in path or "statefulsets" in path for path in paths)
    assert [path.name for path in (home / ".kube").iterdir()] == ["kuberc"]
    monkeypatch.setattr(listing, "small_kinds", lambda *_: [])
    assert saved() == together
    assert any("limitranges" in path for path in paths)


def test_the_cluster_role_is_enough(plane):
    header = json.loads(run("snapshot", *as_user(plane, "reader")).out)["podledger"]
    assert header["gaps"].keys() == {"NodeMetrics", "PodMetrics"}
    assert header["complete"] == json.loads(run("snapshot", *as_user(plane, "admin")).out)["podledger"]["complete"]
    assert {"Node", "Pod", "Deployment", "PodDisruptionBudget", "CSINode"} <= set(header["complete"])


@pytest.mark.parametrize("how", ["context", "flag", "impersonation"])
def test_a_user_of_one_namespace_gets_what_is_possible(plane, how):
    flags = {
        "context": as_user(plane, "tenant", "shop"),
        "flag": [*as_user(plane, "tenant"), "-n", "shop"],
        "impersonation": [*as_user(plane, "admin", "shop"), "--as", "tenant"],
    }[how]
    found = report("nodes", *flags)
    assert (found["allPodsKnown"], found["total"]["requests"]["cpu"], found["total"]["free"]) == (False, 1.85, None)
    said = " ".join(assumption["message"] for assumption in found["assumptions"])
    assert "only in namespace shop" in said
    assert re.search(r"may not list these, so none of them counts: [\w, ]*\bNode\b", said)


def test_a_user_of_one_namespace_is_admitted_by_its_policies(plane):
    (found,) = report("show", pod("new", namespace="shop"), *as_user(plane, "tenant"))["workloads"]
    assert found["pod"]["requests"]["cpu"] == 0.1


def test_an_exec_plugin_in_a_list_of_kubeconfigs(plane, tmp_path, monkeypatch):
    version = "client.authentication.k8s.io/v1"
    credential = {"apiVersion": version, "kind": "ExecCredential", "status": {"token": plane.tokens["reader"]}}
    plugin = tmp_path / "login"
    plugin.write_text(f"#!/bin/sh\necho ran >> {tmp_path}/runs\necho '{json.dumps(credential)}'\n")
    plugin.chmod(0o755)
    user = {"exec": {"apiVersion": version, "command": str(plugin), "interactiveMode": "IfAvailable"}}
    contexts = [{"name": "sso", "context": {"cluster": "test", "user": "sso"}}]
    second = tmp_path / "second"
    second.write_text(json.dumps({"users": [{"name": "sso", "user": user}], "contexts": contexts}))
    monkeypatch.setenv("KUBECONFIG", f"{plane.kubeconfig_for('tenant')}{os.pathsep}{second}")
    assert_whole(report("nodes", "--cluster", "--context", "sso"))
    # Discovery, the version, Nodes and Pods; and the four kinds of DRA, where they are served.
    assert (tmp_path / "runs").read_text().count("ran") == (8 if plane.version >= "1.34" else 4)


def test_a_wrong_token_is_said_plainly(plane, tmp_path):
    stale = tmp_path / "stale"
    stale.write_text(plane.kubeconfig.read_text().replace(plane.tokens["admin"], "expired"))
    result = run("nodes", "--cluster", "--kubeconfig", stale)
    assert result.code == 2 and "log in again" in result.err


NODES = ["nodes", "--containers", "--group-by", "workload"]


@pytest.mark.parametrize(
    ("user", "commands"),
    [
        ("reader", [NODES, ["explain"], ["quota"], ["check"], ["fit"], ["pressure"], ["diff", web("6")]]),
        ("tenant", [NODES, ["show"]]),
    ],
)
def test_a_snapshot_gives_the_same_reports_as_its_cluster(plane, tmp_path, user, commands):
    flags, file = as_user(plane, user, "shop"), tmp_path / "snapshot.json"
    assert run("snapshot", *flags, "--to", file).code == 0
    assert SECRET not in file.read_text()
    for command in commands:
        assert placeless(report(*command, "--state", file)) == placeless(report(*command, *flags)), command


def test_a_server_that_dies_midway_gives_no_total(tmp_path, monkeypatch):
    with ControlPlane() as dying:
        dying.add_node(node())
        for name in "abc":
            dying.api.create(pod(name, {"cpu": "1"}, nodeName="n1"))
        get = Kubectl.get

        def get_after_death(self, path, prompt):
            if "continue=" in path:
                dying.kill_api_server()
            return get(self, path, prompt)

        monkeypatch.setattr(Kubectl, "get", get_after_death)
        monkeypatch.setattr(listing, "PAGE", 2)
        file = tmp_path / "snapshot.json"
        for command in (["nodes"], ["snapshot", "--to", file]):  # the second finds it dead from the start
            result = run(*command, *as_user(dying))
            assert (result.code, result.out) == (2, "") and "nothing is reported" in result.err
        assert not file.exists()
