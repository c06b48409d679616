"""A team's own rules: they go through what was loaded, and return findings at the line to edit."""

import shutil

import pytest

import podledger
from tests.support import ROOT, kube_object, pod

MANIFESTS = """\
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  labels:
    app.kubernetes.io/name: web
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: app
          image: web:latest
          resources:
            requests:
              cpu: 3
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "app.yaml").write_text(MANIFESTS)
    return tmp_path / "app.yaml"


def test_objects_are_gone_through_in_input_order(file):
    objects = podledger.load(file)
    assert [(each.kind, each.namespace, each.name, each.source.line) for each in objects] == [
        ("Namespace", None, "shop", 1),
        ("Deployment", "shop", "web", 6),
    ]
    list(objects)[1].to_dict()["spec"]["replicas"] = 9
    assert list(objects)[1].to_dict()["spec"]["replicas"] == 1


def test_each_environment_has_its_own_objects():
    objects = podledger.load(ROOT / "examples/fleet")
    replicas = {each.environment: each.to_dict()["spec"]["replicas"] for each in objects if each.kind == "Deployment"}
    assert (replicas, len(list(objects))) == ({"production": 6, "staging": 1}, len(objects))


@pytest.mark.parametrize(
    ("field", "line"),
    [
        ((), 6),
        ("spec.replicas", 14),
        ("spec.template.spec.containers[0].image", 21),
        (("metadata", "labels", "app.kubernetes.io/name"), 12),
        ("spec.template.spec.containers[0].resources.limits.cpu", 22),
    ],
)
def test_a_finding_is_at_its_field_or_the_nearest_parent_that_is_written(file, field, line):
    _, web = podledger.load(file)
    finding = web.finding("ours", "it is wrong", at=field, fix="change it")
    assert isinstance(finding, podledger.Finding)
    assert (str(finding.source), str(finding.object)) == (f"{file}:{line}", "Deployment shop/web")
    assert (finding.rule, finding.severity, finding.message, finding.fix) == (
        "ours",
        "error",
        "it is wrong",
        "change it",
    )


def test_a_finding_about_a_charge_is_at_a_field_of_the_pod(file):
    (web,) = podledger.charge(file).workloads
    assert web.finding("big", "too big", at="containers[0].resources.requests.cpu").source.line == 24
    assert web.finding("big", "too big", severity="note").source.line == 6
    with pytest.raises(podledger.InputError, match="warning"):
        web.finding("big", "too big", severity="warn")


@pytest.mark.skipif(not shutil.which("helm"), reason="needs helm")
def test_a_finding_in_a_chart_is_at_the_entry_of_its_values(tmp_path):
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("apiVersion: v2\nname: web\nversion: 1.0.0\n")
    (tmp_path / "values.yaml").write_text("unused: true\nresources:\n  requests:\n    cpu: 3\n")
    template = MANIFESTS.partition("resources:")[0] + "resources: {{ toJson .Values.resources }}\n"
    (tmp_path / "templates/web.yaml").write_text(template)
    (web,) = podledger.charge(tmp_path).workloads
    finding = web.finding("big", "too big", at="containers[0].resources.requests.cpu")
    assert str(finding.source) == f"{tmp_path / 'values.yaml'}:4"


def test_a_secret_keeps_its_data():
    applied = {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}
    secret = kube_object("v1", "Secret", "key", annotations=applied, data={"a": "hunter2"}, stringData={"b": "hunter2"})
    (read,) = podledger.load(secret)
    assert read.to_dict() == {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}}


def test_objects_are_not_taken_apart_as_a_list_of_sources(file):
    with pytest.raises(podledger.InputError, match="cannot be loaded again"):
        podledger.check([podledger.load(file), pod()])
