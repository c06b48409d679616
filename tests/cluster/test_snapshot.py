import json
import os
import re
from pathlib import Path

import pytest

from tests.cluster.fake_kubectl import NODES, PODS, page, refusal
from tests.cluster.places import placeless
from tests.support import REPORTS, ROOT, container, kube_object, node, pod, pod_spec, report, run, workload

SECRET = "hunter2"


def taken(*args):
    result = run("snapshot", *args)
    assert result.code == 0, result.err
    return result.out


def answer_of(command, source, stdin=""):
    result = run(command, "--state", source, "-o", "json", stdin=stdin)
    found = placeless(json.loads(result.out))
    # What was wrong with the text, such as a misspelt key, is not saved.
    return {key: value for key, value in found.items() if key != "findings"}


@pytest.mark.parametrize("path", [*sorted(REPORTS.glob("*.yaml")), ROOT / "examples/shop.yaml"], ids=lambda p: p.stem)
def test_a_snapshot_gives_the_same_figures_as_its_input(path):
    result = run("snapshot", "--state", path)
    if result.code:
        assert run("show", path).code == 2
        return
    for command in ("explain", "nodes"):
        assert answer_of(command, "-", result.out) == answer_of(command, path)
    assert run("snapshot", stdin=result.out).out == result.out


def test_custom_resources_keep_their_templates_and_counts():
    template = {"spec": {"containers": [container(requests={"cpu": "1"}, env=[{"name": "A", "value": SECRET}])]}}
    group = {"groupName": "gpu", "replicas": 2, "maxReplicas": 5, "template": template, "password": SECRET}
    spec = {
        "enableInTreeAutoscaling": True,
        "headGroupSpec": {"template": template, "rayStartParams": {"redis-password": SECRET}},
        "workerGroupSpecs": [{"groupName": "none"}, group],
    }
    objects = [
        kube_object("ray.io/v1", "RayCluster", "ray", spec=spec),
        kube_object("example.com/v1", "Bare", "bare", spec={"replicas": 3, **template["spec"]}),
        kube_object("kafka.strimzi.io/v1", "Kafka", "opaque", spec={"password": SECRET}),
    ]
    saved = taken(objects)
    found = answer_of("show", "-", saved)
    assert [(entry["template"], entry["peak"]["pods"]) for entry in found["workloads"]] == [
        ("head", 1),
        ("gpu", 5),
        (None, 3),
    ]
    assert found == answer_of("show", objects) and SECRET not in saved


def test_nothing_that_may_hold_a_secret_is_saved():
    notes = {"kubectl.kubernetes.io/last-applied-configuration": SECRET, "linkerd.io/inject": "enabled"}
    env = [{"name": "TOKEN", "value": SECRET}, {"name": "__IGNORE_RESOURCE__", "value": "true"}]
    spec = {"containers": [container(env=env, args=[SECRET], command=[SECRET])]}
    canary = {"maxSurge": 2, "analysis": {"args": [SECRET]}, "trafficRouting": {"nginx": {"header": SECRET}}}
    rollout = workload("r", spec, kind="Rollout", strategy={"canary": canary}) | {"apiVersion": "argoproj.io/v1alpha1"}
    cron = workload("c", spec, kind="CronJob", annotations=notes)
    cron["spec"]["jobTemplate"]["spec"]["template"]["metadata"]["annotations"] = notes
    objects = [
        kube_object("v1", "Secret", SECRET, stringData={"password": SECRET}),
        kube_object("v1", "ConfigMap", "settings", data={"password": SECRET}),
        pod("live", annotations=notes, phase="Running", **spec),
        pod("planned", annotations=notes, **spec),
        workload("s", spec, kind="StatefulSet", volumeClaimTemplates=[{"metadata": {"annotations": notes}}]),
        rollout,
        cron,
    ]
    saved = taken(objects)
    assert SECRET not in saved and "podledger:" not in saved
    assert saved.count("linkerd.io/inject") == 5 and saved.count("__IGNORE_RESOURCE__") == 5
    assert answer_of("show", "-", saved) == answer_of("show", objects)


def test_a_snapshot_keeps_images_so_that_diff_sees_a_rollout():
    (saved,) = json.loads(taken(workload(spec=pod_spec())))["items"]
    assert saved["spec"]["template"]["spec"]["containers"][0]["image"] == "example.invalid/app:1"


def test_a_snapshot_knows_what_its_cluster_knew(kubectl):
    kubectl.always(NODES, page(node()))
    kubectl.always(PODS, refusal("Forbidden"))
    kubectl.context_namespace("home")
    kubectl.always("/api/v1/namespaces/home/pods?limit=10000", page(pod(phase="Running", nodeName="n1")))
    result = run("snapshot", "--cluster")
    assert "only in namespace home" in result.err
    for command in (["nodes"], ["show", pod("new", namespace="home", runtimeClassName="kata")]):
        offline = report(*command, "--state", "-", stdin=result.out)
        assert placeless(offline) == placeless(report(*command, "--cluster"))
    assert offline["target"]["kubeVersion"] == "1.31" and not offline["workloads"][0]["admitted"]


def test_format_1_stays_readable():
    """The file is as the first release wrote it. Never change it; add one for each new format."""
    found = report("nodes", "--state", Path(__file__).with_name("format-1.json"))
    assert found["target"]["kubeVersion"] == "1.33" and found["allPodsKnown"] is False
    assert found["nodes"][0]["requests"] == {"cpu": 0.75, "memory": 2**30}


@pytest.mark.parametrize("padding", [0, 3 << 20])
def test_a_newer_format_is_refused_before_its_items_are_read(padding):
    newer = {"apiVersion": "v1", "kind": "List", "podledger": {"formatVersion": 2, "complete": [1]}}
    result = run("nodes", "--state", "-", stdin=json.dumps(newer | {"items": [{"new": "x" * padding}]}))
    assert result.code == 2 and result.err.count("error:") == 1 and "upgrade podledger" in result.err


@pytest.mark.parametrize("header", [{}, "1", {"formatVersion": "1"}, {"formatVersion": 1, "gaps": {"Pod": {}}}])
def test_a_damaged_header_is_an_error(header):
    text = json.dumps({"apiVersion": "v1", "kind": "List", "podledger": header, "items": [node()]})
    result = run("nodes", "--state", "-", stdin=text)
    assert result.code == 2 and "<stdin>:1: podledger" in result.err


def test_it_replaces_a_snapshot_through_a_link_and_keeps_its_mode(tmp_path):
    file, link = tmp_path / "prod.json", tmp_path / "latest.json"
    assert taken(node("old"), "--to", file) == ""
    file.chmod(0o600)
    link.symlink_to(file)
    taken(node("new"), "--to", link)
    assert link.is_symlink() and file.stat().st_mode & 0o777 == 0o600
    assert report("nodes", "--state", file)["nodes"][0]["name"] == "new"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["latest.json", "prod.json"]


@pytest.mark.parametrize("text", ["", "notes", '{"apiVersion": "v1", "kind": "List", "items": []}'])
def test_it_replaces_nothing_else_and_says_so_before_reading(kubectl, tmp_path, text):
    file = tmp_path / "mine.json"
    file.write_text(text)
    for name in (file, tmp_path, tmp_path / "absent/new.json", file / "below"):
        assert run("snapshot", "--cluster", "--to", name).code == 2
    assert file.read_text() == text and kubectl.calls == []


def test_it_does_not_replace_a_more_complete_snapshot(kubectl, tmp_path):
    def refusal_of(*args):
        before = file.read_text()
        result = run("snapshot", *args, "--to", file)
        assert (result.code, file.read_text()) == (2, before)
        return result.err

    file = tmp_path / "prod.json"
    kubectl.always(NODES, page(node()))
    kubectl.always(PODS, page(pod(phase="Running", nodeName="n1")))
    taken("--cluster", "--to", file)
    assert "taken from a cluster" in refusal_of([node(), pod()])
    kubectl.always(PODS, refusal("Forbidden"))
    kubectl.always("/api/v1/namespaces/home/pods?limit=10000", page(pod(phase="Running", nodeName="n1")))
    assert "not every Pod could be listed" in refusal_of("--cluster")
    kubectl.always(PODS, page())
    assert "has no Pod" in refusal_of("--cluster")
    kubectl.always(NODES, page())
    assert "is empty" in refusal_of("--cluster")


def test_a_failure_leaves_the_old_snapshot_whole(kubectl, tmp_path, monkeypatch):
    file = tmp_path / "prod.json"
    taken(node(), "--to", file)
    before = file.read_text()
    kubectl.always(PODS, refusal("InternalError"))
    assert run("snapshot", "--cluster", "--to", file).code == 2

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in run("snapshot", node("new"), "--to", file).err
    assert file.read_text() == before and sorted(path.name for path in tmp_path.iterdir()) == ["bin", "prod.json"]


@pytest.mark.parametrize("odd", ['"\\ud800"', "1e400", "9" * 30, '{"a": [null]}'])
def test_odd_values_never_crash(odd):
    for field in ("name", "image"):
        text = json.dumps(pod(phase="Running", containers=[container() | {field: "ODD"}])).replace('"ODD"', odd)
        assert run("snapshot", stdin=text).code in (0, 2)


def test_the_gate_pages_line_saves_a_snapshot(kubectl, tmp_path, monkeypatch):
    (folder, words), *_ = re.findall(
        r"^mkdir -p (\S+) && podledger (snapshot .*)", (ROOT / "docs/start/gate.md").read_text(), re.M
    )
    monkeypatch.chdir(tmp_path)
    Path(folder).mkdir()
    assert run(*words.split()).code == 0
    assert json.loads(Path("cluster/state.json").read_text())["kind"] == "List"
