import json

import pytest

from tests.kube.helpers import cause, charged
from tests.kube.security_strategies import RESTRICTED
from tests.support import container, kube_object, pod, pod_spec, recorded, report, run, workload

ENFORCE = "pod-security.kubernetes.io/enforce"
SECURE = pod_spec(containers=[container(securityContext=RESTRICTED)])


def enforcing(level="restricted", **labels):
    return kube_object("v1", "Namespace", "default", labels={ENFORCE: level, **labels})


def ids(answer):
    return [assumption["id"] for assumption in answer["assumptions"]]


def in_format_1(*objects):
    """As the first release saved them: without security contexts."""
    saved = json.loads(run("snapshot", list(objects)).out)
    for item in saved["items"]:
        item.get("spec", {}).get("template", {}).get("spec", {}).pop("podledger/security", None)
    return json.dumps(saved)


def test_the_recorded_answers_of_a_real_server():
    for case in recorded("pod-security-1.34"):
        namespace = kube_object("v1", "Namespace", "default", labels=case["labels"])
        assert charged(case["pod"], namespace).rejection == case["refusal"]


def test_only_enforce_refuses():
    warning = kube_object("v1", "Namespace", "default", labels={"pod-security.kubernetes.io/warn": "restricted"})
    assert cause(pod(), warning) is cause(pod(), enforcing("privileged")) is None
    assert cause(pod(), enforcing("strict")).startswith('violates PodSecurity "restricted:latest"')


@pytest.mark.parametrize(
    ("version", "pinned", "admitted"), [("1.34", "latest", False), ("1.35", "latest", True), ("1.35", "v1.34", False)]
)
def test_a_user_namespace_may_run_as_root_from_1_35(version, pinned, admitted):
    root = container(securityContext=RESTRICTED | {"runAsNonRoot": False, "runAsUser": 0})
    namespace = enforcing(**{f"{ENFORCE}-version": pinned})
    assert charged(pod(containers=[root], hostUsers=False), namespace, version=version).admitted == admitted


def test_the_finding_points_at_the_field():
    text = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  containers: [{name: app}]\n  hostPID: true\n"
    [finding] = [
        each
        for each in report("check", "-", "--state", enforcing("baseline"), stdin=text)["findings"]
        if each["rule"] == "pod-refused"
    ]
    assert finding["source"]["line"] == 6 and "host namespaces (hostPID=true)" in finding["message"]


def test_a_field_of_the_wrong_type_is_an_error_at_its_place():
    result = run("show", pod(containers=[container(securityContext={"privileged": "yes"})]))
    assert result.code == 2 and "spec.containers[0].securityContext.privileged" in result.err


def test_a_snapshot_keeps_what_is_judged_and_no_more():
    volumes = [{"name": "logs", "hostPath": {"path": "/hunter2"}}]
    probe = {"exec": {"command": ["hunter2"]}}
    objects = [enforcing(), workload("good", SECURE), workload("bad", SECURE | {"volumes": volumes})]
    objects.append(workload("probed", pod_spec(containers=[container(livenessProbe=probe)])))
    saved = run("snapshot", objects).out
    rejections = [each["rejection"] for each in report("show", "--state", "-", stdin=saved)["workloads"]]
    assert rejections == [each["rejection"] for each in report("show", objects)["workloads"]]
    assert rejections[0] is None and '"hostPath"' in rejections[1] and "hunter2" not in saved


def test_what_format_1_did_not_keep_refuses_nothing_even_when_saved_again():
    old = in_format_1(enforcing(), workload(spec=SECURE))
    for saved in (old, run("snapshot", stdin=old).out):
        answer = report("show", "--state", "-", stdin=saved)
        assert answer["workloads"][0]["admitted"] and not answer["complete"]
        assert ids(answer) == ["pod-security-unchecked"]


def test_a_security_context_is_a_change_only_if_the_snapshot_kept_one():
    def change(new, saved):
        return report("diff", new, "--state", "-", stdin=saved)["changes"][0]["change"]

    secure = workload(spec=SECURE)
    assert change(secure, in_format_1(secure)) == change(secure, run("snapshot", secure).out) == "unchanged"
    assert change(secure, run("snapshot", workload()).out) == "changed"
    assert change(workload(), in_format_1(enforcing(), workload())) == "unchanged"


def test_what_an_operator_or_openshift_fills_in_is_not_judged():
    custom = kube_object("example.com/v1", "Thing", "thing", spec={"template": {"spec": pod_spec()}})
    for args in ([[enforcing(), custom]], [[enforcing(), workload()], "--platform", "openshift"]):
        answer = report("show", *args)
        assert answer["workloads"][0]["admitted"] and "pod-security-unchecked" in ids(answer)


def test_an_added_container_is_named_and_not_judged():
    stored = workload(spec=SECURE)
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "controller": True}
    running = pod("web-1", phase="Running", labels={"app": "web"}, containers=[container(), container("agent")])
    running["metadata"]["ownerReferences"] = [owner]
    answer = report("show", stored, "--state", [enforcing(), stored, running])
    assert answer["workloads"][0]["admitted"] and not answer["complete"]
    assert any("added containers (agent)" in each["message"] for each in answer["assumptions"])
