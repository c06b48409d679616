"""Operators' kinds on a real API server. No operator runs: the test makes the StatefulSet that one would."""

import json
import os

import pytest
import yaml

from tests.conformance.client import Refused
from tests.conformance.control_plane import program, wait_until
from tests.support import ROOT, container, kube_object, node, report, run, workload

CONTROL_PLANE = {"scheduler": True, "controllers": True, "users": ["reader"]}
RBAC = "rbac.authorization.k8s.io"
SECRET = "hunter2"
RELOADER = {"cpu": "10m", "memory": "50Mi"}
PROMETHEUS = kube_object(
    "monitoring.coreos.com/v1",
    "Prometheus",
    "main",
    spec={"replicas": 2, "resources": {"requests": {"cpu": "1", "memory": "1Gi"}}, "remoteWrite": [{"url": SECRET}]},
)


def define(api, group, version, kind, plural):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
    }
    api.create(kube_object("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec))

    def is_served():
        try:
            listed = api.request("GET", f"/apis/{group}/{version}")["resources"]
        except Refused:
            return False
        return listed and group in [each["name"] for each in api.request("GET", "/apis")["groups"]]

    wait_until(is_served)


def stateful_set():
    """As the Prometheus operator makes it of PROMETHEUS."""
    spec = {
        "initContainers": [container("init-config-reloader", RELOADER, RELOADER)],
        "containers": [
            container("prometheus", PROMETHEUS["spec"]["resources"]["requests"]),
            container("config-reloader", RELOADER, RELOADER),
        ],
    }
    made = workload("prometheus-main", spec, kind="StatefulSet", replicas=2, podManagementPolicy="Parallel")
    made["spec"]["template"]["metadata"]["labels"] |= {
        "app.kubernetes.io/name": "prometheus",
        "app.kubernetes.io/instance": "main",
        "app.kubernetes.io/managed-by": "prometheus-operator",
        "operator.prometheus.io/shard": "0",
    }
    return made


@pytest.fixture(autouse=True)
def _real_kubectl(monkeypatch):
    monkeypatch.setenv("PATH", str(program("kubectl").parent), prepend=os.pathsep)


@pytest.fixture(scope="module")
def plane(plane):
    """The Pods are made under the quota that podledger printed beforehand."""
    api = plane.api
    plane.namespace("data")
    plane.add_node(node(cpu="3"))
    api.create(yaml.safe_load((ROOT / "deploy/clusterrole.yaml").read_text()))
    role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "podledger"}
    subjects = [{"kind": "User", "name": "reader"}]
    api.create(kube_object(f"{RBAC}/v1", "ClusterRoleBinding", "reader", roleRef=role, subjects=subjects))
    define(api, "monitoring.coreos.com", "v1", "Prometheus", "prometheuses")
    define(api, "cache.example.com", "v2", "Goose", "geese")
    api.request(
        "POST",
        "/apis/cache.example.com/v2/namespaces/default/geese",
        kube_object("cache.example.com/v2", "Goose", "g", spec={"size": 4}),
    )

    plane.add_quota(yaml.safe_load(run("quota", PROMETHEUS, "-n", "data", "-o", "resourcequota").out), "data")
    owner = api.create(PROMETHEUS, "data")
    made = stateful_set()
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
    made["metadata"]["ownerReferences"] = [reference | {key: owner["metadata"][key] for key in ("name", "uid")}]
    api.create(made, "data")
    wait_until(lambda: sum(bool(each["spec"].get("nodeName")) for each in api.list("Pod")) == 2)
    return plane


def cluster(plane, user="reader"):
    return ["--cluster", "--kubeconfig", plane.kubeconfig_for(user, "default")]


def test_the_printed_quota_is_exactly_used_up(plane):
    (quota,) = plane.api.list("ResourceQuota", "data")
    assert quota["status"]["used"] == quota["spec"]["hard"] and quota["spec"]["hard"]["requests.cpu"] == "2020m"


def test_the_cluster_role_lists_the_kind_and_its_pods_count_once(plane):
    answer = report("show", *cluster(plane))
    rows = [(row["kind"], row["steady"]["pods"], row["steady"]["requests"]["cpu"]) for row in answer["workloads"]]
    assert (rows, answer["complete"]) == ([("Prometheus", 2, 2.02)], True)
    assert report("check", PROMETHEUS, "-n", "data", *cluster(plane))["findings"] == []
    assert [each["change"] for each in report("diff", PROMETHEUS, "-n", "data", *cluster(plane))["changes"]] == [
        "unchanged"
    ]


def test_a_snapshot_gives_the_same_answer(plane):
    saved = run("snapshot", *cluster(plane)).out
    assert SECRET not in saved and "Prometheus" in [item["kind"] for item in json.loads(saved)["items"]]
    assert report("show", "--state", "-", stdin=saved)["namespaces"] == report("show", *cluster(plane))["namespaces"]


def test_a_described_kind_is_listed_by_its_own_plural(plane, tmp_path, monkeypatch):
    table = '[[custom-pods]]\nkind = "Goose.cache.example.com"\nreplicas = "spec.size"\nresources = "spec.resources"\n'
    (tmp_path / "podledger.toml").write_text(table)
    monkeypatch.chdir(tmp_path)
    rows = report("show", *cluster(plane, "admin"))["workloads"]
    assert {row["kind"]: row["steady"]["pods"] for row in rows} == {"Prometheus": 2, "Goose": 4}
    assert not report("show", *cluster(plane))["complete"]
