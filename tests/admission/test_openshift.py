"""ClusterResourceQuota and the deployer Pod. OpenShift was not run: the values are derived by hand."""

import json

import yaml

from tests.support import by_name, case, kube_object, limit_range, pod, pod_spec, report, resource_quota, run, workload

REQUESTER = "openshift.io/requester"
BY_LABEL = {"labels": {"matchLabels": {"team": "a"}}}
PROJECTS = [kube_object("v1", "Namespace", name, labels={"team": team}) for name, team in ("xa", "ya", "zb")]


def shared(cpu, selector=BY_LABEL, **fields):
    spec = {"selector": selector, "quota": {"hard": {"requests.cpu": cpu}}}
    return kube_object("quota.openshift.io/v1", "ClusterResourceQuota", "team", spec=spec, **fields)


def replicas(namespace, count):
    return workload(f"web-{namespace}", pod_spec({"cpu": "1"}), kind="StatefulSet", namespace=namespace, replicas=count)


def config(strategy=None, count=2):
    item = workload(spec=pod_spec({"cpu": "1"}), kind="DeploymentConfig", replicas=count, strategy=strategy)
    return item | {"apiVersion": "apps.openshift.io/v1"}


def errors(*args, **options):
    return [each for each in report("check", *args, **options)["findings"] if each["severity"] == "error"]


def test_the_selected_namespaces_share_one_quota():
    subject = [replicas("x", 2), replicas("y", 2), replicas("z", 9)]
    assert errors(subject, "--state", [shared("4"), *PROJECTS]) == []
    [finding] = errors(subject, "--state", [shared("3"), *PROJECTS])
    assert finding["object"]["name"] == "web-y" and "ClusterResourceQuota team allows 3" in finding["message"]
    [edit] = finding["remedies"][0]["edits"]
    assert edit["field"].startswith("spec.quota.hard") and edit["to"] == "4"


def test_what_runs_in_another_namespace_counts_once():
    running = pod("other", {"cpu": "2"}, namespace="y", phase="Running")
    state = [shared("6"), *PROJECTS, running]
    needs = by_name(report("quota", [replicas("x", 3), replicas("y", 1)], "--state", state)["namespaces"])
    assert [needs[name]["quotas"][0]["others"]["requests.cpu"] for name in "xy"] == [3, 5]
    assert len(errors([replicas("x", 5)], "--state", state)) == 1


def test_its_status_names_namespaces_and_use_that_the_input_lacks():
    status = {"total": {"used": {"requests.cpu": "3500m"}}, "namespaces": [{"namespace": "x"}]}
    [entry] = report("show", replicas("x", 1), "--state", shared("4", status=status))["workloads"]
    assert "exceeded quota: team, requested: requests.cpu=1, used: requests.cpu=3500m" in entry["rejection"]


def test_without_the_namespace_it_is_named():
    answer = report("check", replicas("x", 9), "--state", shared("1"))
    assert not answer["failed"] and not answer["complete"]


def test_a_snapshot_keeps_the_annotation_that_selects():
    project = kube_object("v1", "Namespace", "x", annotations={REQUESTER: "ops", "note": "hunter2"})
    saved = run("snapshot", [shared("1", {"annotations": {REQUESTER: "ops"}}), project]).out
    assert len(errors(replicas("x", 2), "--state", "-", stdin=saved)) == 1 and "hunter2" not in saved


def test_it_is_not_printed_as_a_resource_quota():
    printed = run("quota", replicas("x", 2), "--state", [shared("1"), *PROJECTS], "-o", "resourcequota").out
    assert [each["metadata"]["name"] for each in yaml.safe_load_all(printed)] == ["workloads"]
    assert "# Assumed: ClusterResourceQuota team is too small" in printed


def test_a_deployer_pod_without_resources_is_refused():
    [finding] = errors(case(61))
    assert "its deployer Pod" in finding["message"] and "limits.cpu for: deployment" in finding["message"]
    defaults = limit_range({"default": {"cpu": "100m", "memory": "64Mi"}}, namespace="c61")
    assert errors(case(61), "--state", defaults) == []


def test_the_deployer_pod_holds_quota_during_a_rollout():
    subject = config({"type": "Recreate", "resources": {"requests": {"cpu": "500m"}}})
    [needs] = (each["needs"] for each in report("quota", subject)["namespaces"])
    assert (needs["steady"]["requests.cpu"], needs["peak"]["requests.cpu"]) == (2, 2.5)
    assert errors([subject, resource_quota({"requests.cpu": "2500m"})]) == []
    assert [each["rule"] for each in errors([subject, resource_quota({"requests.cpu": "2"})])] == ["rollout-stalls"]


def test_the_deployer_pod_is_terminating_for_quota():
    assert errors([config(), resource_quota({"requests.cpu": "9"}, scopes=["NotTerminating"])]) == []
    assert len(errors([config(), resource_quota({"requests.cpu": "9"}, scopes=["Terminating"])])) == 1


def test_a_printed_quota_does_not_refuse_the_deployer_pod():
    printed = run("quota", config(), "-o", "resourcequota").out
    assert errors(config(), "--state", "-", stdin=printed) == []


def test_a_strategy_that_format_1_did_not_keep_refuses_nothing():
    saved = json.loads(run("snapshot", case(61)).out)
    assert len(errors("--state", "-", stdin=json.dumps(saved))) == 1
    del saved["items"][-1]["spec"]["strategy"]["resources"]
    assert errors("--state", "-", stdin=json.dumps(saved)) == []
    *_, applied = yaml.safe_load_all(case(61).read_text())
    assert report("diff", applied, "--state", "-", stdin=json.dumps(saved))["changes"][0]["change"] == "unchanged"
