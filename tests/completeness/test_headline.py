"""An incomplete report says so first, in every format."""

import json

import pytest

from tests.support import kube_object, node, pod_spec, report, run, workload

WEB = workload("web", pod_spec({"cpu": "1"}))
UNKNOWN = kube_object("argoproj.io/v1alpha1", "Workflow", "nightly", spec={"entrypoint": "main"})


def snapshot(tmp_path, *forbidden):
    header = {"formatVersion": 1, "gaps": {kind: {"reason": "forbidden"} for kind in forbidden}}
    path = tmp_path / "snapshot.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "podledger": header, "items": [node()]}))
    return path


@pytest.mark.parametrize("command", ["show", "explain", "check", "quota", "fit", "diff", "plan"])
@pytest.mark.parametrize("form", ["table", "wide", "markdown", "html", "csv"])
def test_the_headline_names_what_was_left_out(command, form):
    result = run(command, [WEB, UNKNOWN], "--state", [node()], "-o", form)
    text = result.err if form == "csv" else result.out.partition("<main")[2] or result.out
    assert "1 object was not evaluated" in " ".join(text.split())[: 1500 if form == "html" else 250]
    assert result.code == 0


@pytest.mark.parametrize("form", ["sarif", "github"])
def test_so_do_the_formats_of_ci(form):
    assert "No finding in 1 workload, but 1 object was not evaluated" in run("check", [WEB, UNKNOWN], "-o", form).out


@pytest.mark.parametrize("command", ["check", "fit", "diff"])
def test_strict_fails_only_what_is_incomplete(command, tmp_path, monkeypatch):
    state = ("--state", [node()])
    assert run(command, [WEB], *state, "--strict").code == 0
    assert run(command, [WEB, UNKNOWN], *state, "--strict").code == 1
    monkeypatch.chdir(tmp_path)
    (tmp_path / "podledger.toml").write_text("strict = true\n")
    assert run(command, [WEB, UNKNOWN], *state).code == 1
    assert run(command, [WEB, UNKNOWN], *state, "--no-strict").code == 0


def test_passed_is_said_only_of_a_whole_check_of_some_workload():
    assert run("check", [WEB]).out.startswith("Passed: no finding in 1 workload.")
    assert "Passed" not in run("check", [WEB, UNKNOWN]).out
    assert run("check", [kube_object("v1", "ConfigMap", "settings")]).out.startswith("No workload was checked")


def test_totals_are_marked_as_lower_bounds():
    assert "steady, at least" in run("show", [WEB, UNKNOWN]).out
    assert "at least" not in run("show", [WEB]).out


def test_a_kind_that_may_not_be_listed_is_not_said_to_be_absent(tmp_path):
    planned = run("plan", "--state", snapshot(tmp_path, "Pod")).out
    assert "Pods could not be listed" in planned and "No node is needed" not in planned
    needed = run("quota", [WEB], "--state", snapshot(tmp_path, "ResourceQuota")).out
    assert "ResourceQuotas could not be listed" in needed and "there is no ResourceQuota" not in needed
    assert not report("check", [WEB], "--state", snapshot(tmp_path, "LimitRange"))["complete"]
