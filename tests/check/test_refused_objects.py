"""What `kubectl apply` refuses is an error. `tests/conformance/test_live_faults.py` asks a real API server the same."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from podledger.inputs.objects import api_schema
from tests.check.refused_objects import CHANGES, VALID, WRITTEN, edited
from tests.support import kube_object, pod, priority_class, report, resource_quota, run, workload


def found(*args):
    return [(finding["rule"], finding["severity"]) for finding in report("check", *args)["findings"]]


def snapshot(tmp_path, *objects, complete=("Namespace",)):
    path = tmp_path / "state.json"
    path.write_text(run("snapshot", list(objects)).out)
    whole = json.loads(path.read_text())
    whole["podledger"]["complete"] = list(complete)
    path.write_text(json.dumps(whole))
    return path


def namespace(name, **metadata):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, **metadata}}


@pytest.mark.parametrize("kind", VALID)
def test_a_valid_object_passes(kind):
    assert "error" not in [severity for _, severity in found(VALID[kind])]


@pytest.mark.parametrize(("kind", "path", "value", "rule"), WRITTEN)
def test_what_is_refused_as_written(kind, path, value, rule):
    assert (rule, "error") in found(edited(VALID[kind], path, value))


@pytest.mark.parametrize(("kind", "path", "value", "is_refused"), CHANGES)
def test_what_an_update_may_not_change(kind, path, value, is_refused):
    errors = found(edited(VALID[kind], path, value), "--state", VALID[kind])
    assert (("update-refused", "error") in errors) == is_refused


def test_diff_fails_for_a_changed_class():
    assert run("diff", [priority_class("a", 1), workload()], [priority_class("a", 2), workload()]).code == 1


def test_a_field_that_a_snapshot_does_not_keep_causes_no_refusal(tmp_path):
    fast = VALID["StorageClass"]
    state = snapshot(tmp_path, fast)
    assert found(fast, "--state", state) == []
    waiting = fast | {"volumeBindingMode": "WaitForFirstConsumer"}
    assert found(waiting, "--state", state) == [("update-refused", "error")]


def test_a_field_that_someone_else_set_stays():
    stored = resource_quota({"pods": "1"}, scopes=["BestEffort"])
    stored["metadata"]["uid"] = "1"
    assert found(resource_quota({"pods": "2"}), "--state", stored) == []


@pytest.mark.parametrize(("allows", "expected"), [(True, []), (False, [("update-refused", "error")])])
def test_a_claim_grows_only_if_its_class_allows_it(allows, expected):
    state = [VALID["PersistentVolumeClaim"], VALID["StorageClass"] | {"allowVolumeExpansion": allows}]
    assert found(edited(state[0], "spec.resources.requests.storage", "3Gi"), "--state", state) == expected


def test_an_unknown_key_that_stands_for_nothing_counted_is_left_to_a_linter():
    assert found(edited(VALID["Deployment"], "spec.progressDeadlineSecond", 5)) == []


def test_nobody_applies_the_state():
    misspelt = edited(VALID["ResourceQuota"], "spec.scope", ["BestEffort"])
    assert found(workload(), "--state", misspelt) == [("unknown-field", "warning")]


def test_a_custom_kind_may_have_fields_of_its_own():
    rollout = edited(VALID["Deployment"], "spec.replica", 2) | {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}
    assert found(rollout) == [("unknown-field", "warning")]


def test_a_variable_in_a_numbers_place_is_no_error():
    assert found(edited(VALID["Deployment"], "spec.minReadySeconds", "${WAIT}")) == []


def test_no_part_of_a_secret_is_shown():
    secret = kube_object("v1", "Secret", "s", stringData={"hunter2": 424242})
    shown = run("check", secret).out
    assert "wrong-type" in shown and "hunter2" not in shown and "424242" not in shown


@pytest.mark.parametrize(
    ("api_version", "kind", "options", "is_error"),
    [
        ("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", (), True),
        ("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", ("--kube-version", "1.31"), False),
        ("flowcontrol.apiserver.k8s.io/v1", "FlowSchema", ("--kube-version", "1.28"), True),
        ("policy/v1beta1", "PodSecurityPolicy", (), True),
        ("resource.k8s.io/v1beta1", "DeviceClass", (), False),
        ("example.com/v1beta1", "Ingress", (), False),
    ],
)
def test_a_version_that_depends_on_the_release(api_version, kind, options, is_error):
    assert (("api-version", "error") in found(kube_object(api_version, kind, "a"), *options)) == is_error


def test_a_namespace_that_the_cluster_lacks(tmp_path):
    state = snapshot(tmp_path, namespace("shop"))
    apps = [workload(name, namespace="new") for name in "ab"]
    assert found(apps, "--state", state) == [("namespace-missing", "error")]
    assert found([*apps, namespace("new")], "--state", state) == []
    assert found([workload(namespace="shop"), pod()], "--state", state) == []
    assert found(apps, "--state", namespace("shop")) == [], "a manifest does not say that there are no others"


def test_a_custom_kind_may_have_no_namespace(tmp_path):
    unscoped = kube_object("example.com/v1", "Region", "west")
    assert found(unscoped, "-n", "new", "--state", snapshot(tmp_path, namespace("shop"))) == []


def test_a_namespace_that_is_being_deleted(tmp_path):
    state = snapshot(tmp_path, namespace("shop", deletionTimestamp="2026-01-01T00:00:00Z"))
    assert found(workload(namespace="shop"), "--state", state) == [("namespace-missing", "error")]


def string_paths(value, path=()):
    if isinstance(value, str):
        yield path
    elif isinstance(value, dict | list):
        for step, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from string_paths(part, (*path, step))


@given(st.data())
def test_a_number_in_place_of_any_string_is_found_there_and_nowhere_else(data):
    item = json.loads(json.dumps(VALID["Deployment"]))
    path = data.draw(st.sampled_from([path for path in string_paths(item) if "resources" not in path]))
    holder = item
    for step in path[:-1]:
        holder = holder[step]
    holder[path[-1]] = data.draw(st.integers() | st.booleans())
    assert [fault.path for fault in api_schema.mismatches(item, "apps.Deployment")] == [path]
