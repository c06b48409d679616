import copy
import csv
import io

import pytest

from tests.rollout.changes import app, retagged, running
from tests.support import (
    by_name,
    container,
    kube_object,
    limit_range,
    node,
    pod,
    pod_spec,
    report,
    resource_quota,
    run,
    runtime_class,
    sidecar,
    workload,
)

SANDBOXED = app(spec={"runtimeClassName": "sandboxed"})


def only(*args):
    [change] = report("diff", *args)["changes"]
    return change


def stored(found):
    return found | {"metadata": found["metadata"] | {"uid": "1"}}


def test_each_workload_is_added_removed_changed_or_unchanged():
    old = [app(name="same"), app(name="gone"), app(name="grows")]
    new = [app(name="same"), app("1", name="grows"), app("100m", 2, name="fresh")]
    found = report("diff", old, new)
    changes = by_name(found["changes"])
    kinds = {name: change["change"] for name, change in changes.items()}
    assert kinds == {"same": "unchanged", "grows": "changed", "fresh": "added", "gone": "removed"}
    assert [name for name, change in changes.items() if change["rollout"]] == ["grows"]
    assert (changes["fresh"]["before"], changes["gone"]["after"]) == (None, None)
    assert changes["grows"]["after"].keys() == report("show", new)["workloads"][0].keys()
    [namespace] = found["namespaces"]
    assert [namespace[side]["steady"]["requests"]["cpu"] for side in ("before", "after")] == [4.5, 4.7]


@pytest.mark.parametrize(
    ("old", "new", "causes"),
    [
        (app(), app(spec={"initContainers": [sidecar()]}), ["new sidecar proxy"]),
        (app(spec={"initContainers": [container("setup")]}), app(), ["init container setup removed"]),
        (
            app(spec={"initContainers": [container("proxy")]}),
            app(spec={"initContainers": [sidecar()]}),
            ["proxy: init container to sidecar"],
        ),
        (
            app(spec={"initContainers": [sidecar(), container("setup")]}),
            app(spec={"initContainers": [container("setup"), sidecar()]}),
            ["init containers reordered"],
        ),
        (app(), app("750m", 5), ["app: cpu request 500m to 750m", "replicas 3 to 5"]),
        (app(), app(spec={"resources": {"requests": {"cpu": "1"}}}), ["pod level: cpu request none to 1"]),
        (app(), app(rolling=(3, 0)), ["surge 1 to 3"]),
        (app(), retagged(app()), ["new image for app"]),
        (app(), app(spec={"nodeSelector": {"disk": "ssd"}}), ["nodeSelector changed"]),
        (app(), SANDBOXED, ["new RuntimeClass sandboxed: overhead none to 250m"]),
        (app("0.5"), app("500m", spec={"dnsPolicy": "ClusterFirst", "volumes": None}), []),
    ],
)
def test_causes(old, new, causes):
    assert only(old, new, "--state", runtime_class(overhead={"cpu": "250m"}))["causes"] == causes


@pytest.mark.parametrize("field", [{"runAsUser": 0}, {"allowPrivilegeEscalation": False}])
def test_a_zero_that_the_server_keeps_is_a_change(field):
    old, new = (workload(spec=pod_spec(containers=[container(**more)])) for more in ({}, {"securityContext": field}))
    assert only(old, new)["causes"] == ["securityContext changed"]


def test_a_value_from_the_environment_is_never_printed():
    old, new = (workload(spec=pod_spec(containers=[container(env=[{"name": "K", "value": v}])])) for v in ("s3", "s4"))
    result = run("diff", old, new, "-o", "json")
    assert "env changed" in result.out
    assert "s4" not in result.out


def test_scaling_alone_rolls_nothing():
    change = only([app(), resource_quota({"cpu": "3"})], [app(replicas=5), resource_quota({"cpu": "3"})])
    assert (change["change"], change["rollout"]) == ("changed", None)


def test_a_runtime_class_reaches_its_workloads_at_their_next_rollout():
    old, new = (runtime_class(overhead={"cpu": cpu}) for cpu in ("250m", "400m"))
    budget = resource_quota({"requests.cpu": "3"})
    pods = [running(SANDBOXED, n, overhead={"cpu": "250m"}) for n in range(3)]
    for args in (
        ([old, budget, SANDBOXED], [new, budget, SANDBOXED]),
        (new, "--state", [old, budget, SANDBOXED, app("0", name="plain")]),
        (new, "--state", [old, budget, stored(SANDBOXED), *pods]),
        (old, new, "--state", [old, budget, stored(SANDBOXED), *pods]),
    ):
        change = only(*args)
        assert (change["causes"], change["deferred"]) == (["RuntimeClass sandboxed: overhead 250m to 400m"], True)
        assert [change[side]["pod"]["requests"]["cpu"] for side in ("before", "after")] == [0.75, 0.9]
        assert change["rollout"]["fixes"][0] == "raise requests.cpu of ResourceQuota budget from 3 to 3600m"
        assert run("diff", *args).code == 1


def test_a_limit_range_is_named_as_the_cause():
    old, new = ([workload(), limit_range({"defaultRequest": {"cpu": cpu}})] for cpu in ("100m", "200m"))
    change = only(old, new)
    assert change["causes"] == ["LimitRange limits: cpu request 100m to 200m for app"]
    assert (change["deferred"], change["rollout"]["verdict"]) == (True, "completes")


def test_an_autoscaler_resizes_a_workload_of_the_state():
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "minReplicas": 5, "maxReplicas": 9}
    scaler = kube_object("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec=spec)
    assert only(scaler, "--state", app())["causes"] == ["replicas 3 to 5"]


def test_applying_removes_nothing_from_the_state():
    assert only(app(), "--state", [app(), app(name="other")])["change"] == "unchanged"


def test_a_restart_annotation_is_no_change():
    live = copy.deepcopy(app())
    live["spec"]["template"]["metadata"]["annotations"] = {"kubectl.kubernetes.io/restartedAt": "2025-01-01"}
    assert only(app(), "--state", stored(live))["change"] == "unchanged"


def test_an_injected_sidecar_is_no_change_and_new_pods_get_it_too():
    web = app(replicas=1)
    state = [
        stored(web),
        running(web, 0, initContainers=[sidecar(requests={"cpu": "100m"})]),
        resource_quota({"cpu": "1150m"}),
    ]
    assert only(web, "--state", state)["change"] == "unchanged"
    for sides in ([retagged(web)], [web, retagged(web)]):
        change = only(*sides, "--state", state)
        assert (change["causes"], change["rollout"]["fixes"][0]) == (
            ["new image for app"],
            "raise cpu of ResourceQuota budget from 1150m to 1200m",
        )


def test_a_running_bare_pod_keeps_what_was_injected():
    live = pod(requests={"cpu": "1"}, phase="Running", initContainers=[sidecar()])
    assert only(pod(requests={"cpu": "1"}), "--state", live)["change"] == "unchanged"


def test_a_snapshot_shows_a_new_image_and_says_what_it_hides(tmp_path):
    file = tmp_path / "state.json"
    assert run("snapshot", "--state", [stored(app()), resource_quota({"cpu": "1700m"})], "--to", file).code == 0
    assert only(app(), "--state", file)["change"] == "unchanged"
    assert only(app("400m"), "--state", file)["causes"] == ["app: cpu request 500m to 400m"]
    assert only(retagged(app()), "--state", file)["causes"] == ["new image for app"]
    assumed = {found["id"]: found["message"] for found in report("diff", app(), "--state", file)["assumptions"]}
    assert "would stall" in assumed["snapshot-template"]


def test_pods_without_their_workload_are_taken_to_roll():
    found = report("diff", app(replicas=1), "--state", running(app(), 0))
    assert found["changes"][0]["rollout"]["verdict"] == "completes"
    assert "template-unknown" in [assumption["id"] for assumption in found["assumptions"]]


def test_filters_select_rows_while_every_pod_counts():
    around = [resource_quota({"cpu": "3"}), app("1100m", 1, name="other")]
    change = only([app(), *around], [retagged(app()), *around], "-l", "app=web")
    assert change["rollout"]["verdict"] == "stalls"


def test_qos_and_billed_size_are_shown():
    sizes = ({"cpu": "200m", "memory": "200Mi"}, {"cpu": "900m", "memory": "1500Mi"})
    old, new = workload(spec=pod_spec(sizes[0], sizes[0])), workload(spec=pod_spec(sizes[1]))
    assert "Guaranteed to Burstable" in run("diff", old, new).out
    # Fargate adds 256MB, and rounds up to 0.25 vCPU with 0.5GB and to 1 vCPU with 2GB.
    assert "Billed size   cpu 250m to 1, memory 512Mi to 2Gi" in run("diff", old, new, "--platform", "fargate").out


def test_csv_has_a_row_for_each_workload():
    rows = list(csv.DictReader(io.StringIO(run("diff", [app(), app(name="gone")], app("1"), "-o", "csv").out)))
    picked = [(r["name"], r["change"], r["before.pod.requests.cpu"], r["after.pod.requests.cpu"]) for r in rows]
    assert picked == [("web", "changed", "0.5", "1"), ("gone", "removed", "0.5", "")]


def test_a_comment_stays_within_githubs_limit_and_leads_with_what_stalls():
    def side(cpu):
        many = [app(cpu, 40, name=f"w{n}", rolling=(1, 0), namespace=f"n{n}") for n in range(120)]
        return [*many, *(resource_quota({"cpu": "30"}, namespace=f"n{n}") for n in range(60, 120))]

    text = run("diff", side("500m"), side("1"), "-o", "markdown").out
    assert len(text) < 65_536
    assert "60 rollouts stall and 60 rollouts complete" in text
    assert text.split("| deploy/")[1].startswith("w60 ")
    assert "For 105 more workloads" in text


@pytest.mark.parametrize("form", ["markdown", "html"])
def test_names_stay_text(form):
    evil = app(spec={"initContainers": [sidecar("<img src=x>")]})
    assert "<img" not in run("diff", app(), evil, "-o", form).out


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ((), "nothing to compare"),
        ((app(),), "nothing to compare with"),
        ((app(), app(), app()), "one OLD and one NEW"),
        (("-", "-"), "only once"),
        (("--base", "HEAD"), "--base needs files"),
    ],
)
def test_bad_usage(args, said):
    result = run("diff", *args)
    assert (result.code, result.out, said in result.err) == (2, "", True)


def test_the_problems_of_both_sides_come_at_once():
    result = run("diff", "no-old.yaml", "no-new.yaml")
    assert (result.code, result.err.count("no such file")) == (2, 2)


def test_new_may_have_several_sources():
    found = report("diff", [app(), app(name="b")], "-f", app(), "-f", app(name="b"))["changes"]
    assert [change["change"] for change in found] == ["unchanged"] * 2


@pytest.mark.parametrize("kind", ["Job", "CronJob", "Pod"])
def test_what_has_no_rollout_and_fits_no_node_is_an_error_in_the_headline(kind):
    spec = pod_spec({"memory": "20Gi"})
    added = kube_object("v1", "Pod", "big", spec=spec) if kind == "Pod" else workload("big", spec, kind=kind)
    given = [added], "--state", [node(memory="8Gi")]
    assert [each["rule"] for each in report("diff", *given)["findings"]] == ["no-node-fits"]
    result = run("diff", *given)
    assert result.code == 1 and result.out.startswith("Workloads: 1 added. Nothing rolls. 1 error.")


def test_a_claim_that_quota_refuses_is_an_error_only_when_the_change_brings_it():
    claim = kube_object("v1", "PersistentVolumeClaim", "data", spec={"resources": {"requests": {"storage": "2Gi"}}})
    before = [resource_quota({"requests.storage": "1Gi"}), app()]
    assert run("diff", before, [*before, claim]).out.startswith("No workload changes (1 unchanged). 1 error.")
    assert report("diff", [*before, claim], [*before, claim])["findings"] == []
