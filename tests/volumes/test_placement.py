"""Expected values follow upstream's volume plugins by hand; tests/conformance holds us to the real ones."""

import json

import pytest

from tests.support import by_name, kube_object, pod, pod_spec, priority_class, report, run, workload
from tests.volumes import objects as make
from tests.volumes.objects import HOST, MANY, ONE_POD, STATIC, ZONE, bound, deployment, stateful_set, zoned_nodes

AB = zoned_nodes("a", "b")
DUMPED_AB = [make.stored(each) for each in AB]


def fit(subject, state, *flags):
    return next(iter(by_name(report("fit", subject, "--state", state, *flags)["workloads"]).values()))


def running(name, on, *claims, **fields):
    return pod(name, {"cpu": "1"}, phase="Running", nodeName=on, volumes=make.mounts(*claims), **fields)


def listed(tmp_path, items, *kinds, gaps=None):
    """A snapshot of a cluster that listed these kinds in full."""
    header = {"formatVersion": 1, "complete": ["Node", "Pod", *kinds], "gaps": gaps or {}}
    path = tmp_path / "snapshot.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "podledger": header, "items": items}))
    return path


def test_a_shared_claim_is_provisioned_in_the_zone_of_its_first_pod():
    state = [*zoned_nodes("a", "b", "a"), make.storage_class()]
    assert fit([deployment(12), make.claim()], state)["perNode"] == {"n0": 4, "n2": 4}
    assert fit([deployment(12), make.claim(mode=MANY)], state)["placed"] == 12
    by_host = [*state, make.csi_node("n0", keys=[HOST])]
    assert fit([deployment(12), make.claim()], by_host)["perNode"] == {"n0": 4}


@pytest.mark.parametrize("mode", ["Immediate", "WaitForFirstConsumer"])
def test_allowed_topologies_of_the_default_class(mode):
    state = [*AB, make.storage_class(zones=["b"], mode=mode, is_default=True)]
    got = fit(stateful_set(5, spec=make.claim_spec(storage_class=None)), state)
    assert got["perNode"] == {"n1": 4}
    assert got["claims"][0]["message"] == "claim data-db-4 has class disk, whose allowedTopologies leave nodes out"


def test_storage_capacity_is_checked_claim_by_claim():
    state = [*AB, make.storage_class(), make.csi_driver(storageCapacity=True), make.capacity("a", "a", "10Gi")]
    state.append(make.capacity("b", "b", "100Gi", maximumVolumeSize="5Gi"))
    got = fit(stateful_set(5, spec=make.claim_spec("8Gi")), state)
    assert got["perNode"] == {"n0": 4}
    assert got["reason"] == "0/2 nodes are available: 1 Insufficient cpu, 1 node(s) did not have enough free storage."


def test_an_attach_limit_counts_distinct_volumes_and_those_left_behind():
    state = [AB[0], make.storage_class(), make.csi_node("n0", 3), *bound("x"), *bound("y")]
    state += [running("one", "n0", "x"), running("two", "n0", "x"), make.attachment("pv-x", "n0")]
    assert fit(stateful_set(3, "100m"), state)["placed"] == 2
    state.append(make.attachment("pv-y", "n0"))
    got = fit(stateful_set(3, "100m"), state)
    assert (got["placed"], got["reason"]) == (1, "0/1 nodes are available: 1 node(s) exceed max volume count.")
    assert fit(stateful_set(3, "100m"), state, "--kube-version", "1.31")["placed"] == 2


def test_an_in_tree_disk_counts_for_its_csi_driver():
    state = [AB[0], make.csi_node("n0", 1, "ebs.csi.aws.com"), running("one", "n0", "x")]
    for name in ("x", "data"):
        state += bound(name, awsElasticBlockStore={"volumeID": name})
    assert fit(deployment(), state)["placed"] == 0


def test_preemption_frees_a_claim_for_one_pod_and_moves_no_volume():
    urgent = pod("urgent", priorityClassName="high", volumes=make.mounts("data"))
    state = [*AB, priority_class("high", 10), running("old", "n1", "data"), *bound(mode=ONE_POD)]
    assert fit(urgent, state)["preemption"] == {"node": "n1", "victims": ["Pod default/old"]}
    assert fit(urgent, [*state[:-2], *bound(reach=(ZONE, "c"))])["preemption"] is None


def test_ordinals_keep_their_claims_and_only_parallel_ones_pass_a_pending_pod():
    state = [*AB, *bound("data-db-0", reach=(ZONE, "b")), *bound("data-db-1", reach=(ZONE, "c"))]
    state += bound("data-db-2", reach=(ZONE, "b"))
    assert fit(stateful_set(3), state)["perNode"] == {"n1": 1}
    got = fit(stateful_set(3, podManagementPolicy="Parallel"), state)
    assert got["perNode"] == {"n1": 2}
    message = f"claim data-db-1 has volume pv-data-db-1, which needs {ZONE}=c"
    assert got["claims"] == [{"claim": "data-db-1", "volume": "pv-data-db-1", "nodes": 2, "message": message}]
    assert "pv-data-db-1" in run("fit", stateful_set(3), "--state", state).out
    assert message in report("check", stateful_set(3), "--state", state)["findings"][0]["message"]


def test_losing_a_zone_strands_only_the_ordinal_that_is_there():
    state = [*AB, stateful_set(2), *bound("data-db-0", reach=(ZONE, "a")), *bound("data-db-1", reach=(ZONE, "b"))]
    got = report("fit", "--state", state, "--drain", "n0")["workloads"][0]
    assert (got["perNode"], got["pending"]) == ({"n1": 1}, 1)


def test_a_template_takes_the_place_of_a_volume_of_its_name():
    subject = stateful_set()
    placeholder = {"name": "data", "persistentVolumeClaim": {"claimName": "unused"}}
    subject["spec"]["template"]["spec"]["volumes"] = [placeholder]
    assert fit(subject, AB)["placed"] == 1


def test_a_job_may_mount_the_claim_that_a_stateful_set_makes():
    job = workload("backup", pod_spec(volumes=make.mounts("data-db-0")), kind="Job")
    assert run("fit", [job, stateful_set()], "--state", AB).code == 0


def test_applying_a_claim_again_keeps_its_binding():
    assert fit([deployment(8), make.claim()], [*AB, *bound(reach=(ZONE, "b"))])["perNode"] == {"n1": 4}


def test_headroom_ends_with_the_free_volumes_and_gives_them_back():
    state = [*AB, make.storage_class(provisioner=STATIC)]
    state += [make.volume(f"v{number}", reach=(HOST, "n0")) for number in range(4)]
    other = stateful_set(1, "100m")
    other["metadata"]["name"] = "other"
    answer = report("fit", [stateful_set(1, "100m"), other], "--state", state, "--headroom")
    assert [each["headroom"]["replicas"] for each in answer["workloads"]] == [2, 2]
    assert answer["workloads"][0]["headroom"]["limits"] == {
        "node(s) didn't find available persistent volumes to bind": 2
    }


def test_each_pod_has_its_own_ephemeral_volume_until_it_goes():
    scratch = [{"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": make.claim_spec()}}}]
    state = [*AB, make.storage_class(provisioner=STATIC), make.volume("v0"), make.volume("v1")]
    assert fit(workload("web", pod_spec(volumes=scratch), replicas=3), state)["placed"] == 2
    recreated = workload("web", pod_spec(volumes=scratch), replicas=2, strategy={"type": "Recreate"})
    assert run("check", recreated, "--state", state).code == 0


@pytest.mark.parametrize(
    ("claim", "reason"),
    [
        (None, 'persistentvolumeclaim "data" not found'),
        (make.stored(make.claim(), "Pending"), "pod has unbound immediate PersistentVolumeClaims"),
        (make.claim(storage_class="misspelt"), "pod has unbound immediate PersistentVolumeClaims"),
        (make.claim(storage_class=None), "pod has unbound immediate PersistentVolumeClaims"),
        (
            make.stored(make.claim(volumeName="gone"), "Lost"),
            'persistentvolumeclaim "data" bound to non-existent persistentvolume "gone"',
        ),
        (
            make.claim() | {"metadata": {"name": "data", "deletionTimestamp": "2025-01-01T00:00:00Z"}},
            'persistentvolumeclaim "data" is being deleted',
        ),
    ],
)
def test_claims_that_fail_the_whole_pod(tmp_path, claim, reason):
    items = [*DUMPED_AB, make.stored(make.storage_class(mode="Immediate")), *filter(None, [claim])]
    state = listed(tmp_path, items, "PersistentVolumeClaim", "PersistentVolume", "StorageClass")
    assert fit(deployment(), state)["reason"] == f"0/2 nodes are available: {reason}."


def test_older_releases_have_other_words():
    got = fit(deployment(), [*AB, *bound(reach=(ZONE, "c"))], "--kube-version", "1.32")
    assert got["reason"] == "0/2 nodes are available: 2 node(s) had volume node affinity conflict."


@pytest.mark.parametrize(
    "subject",
    [
        [deployment()],
        [deployment(), make.claim(mode=MANY)],
        [deployment(), make.claim(mode=MANY, storage_class="")],
        [deployment(), make.claim(mode=MANY, volumeName="elsewhere")],
        [stateful_set(3)],
        [stateful_set(3), make.storage_class(provisioner=STATIC)],
    ],
)
def test_what_a_chart_merely_lacks_is_no_alarm(subject):
    for command, *nodes in (["check"], ["check", "--state", DUMPED_AB], ["fit", "--node", "2x4cpu,8Gi"]):
        assert run(command, subject, *nodes, "--strict").code == 0
    assert "volumes" in [each["id"] for each in report("fit", subject, "--state", DUMPED_AB)["assumptions"]]


@pytest.mark.parametrize("given", [0, 1])
def test_a_running_pods_claim_or_volume_that_is_not_given_makes_a_drain_incomplete(given):
    moved = running("db-0", "n0", "data")
    moved["metadata"]["ownerReferences"] = [
        {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "db", "controller": True}
    ]
    answer = report("fit", "--state", [*DUMPED_AB, moved, *bound(reach=(ZONE, "a"))[:given]], "--drain", "n0")
    assert (answer["workloads"][0]["perNode"], answer["complete"]) == ({"n1": 1}, False)


def test_what_an_older_snapshot_did_not_keep_refuses_nothing(tmp_path):
    claim = make.claim("data-db-0")
    del claim["spec"]["accessModes"]
    bare = [kube_object("storage.k8s.io/v1", "StorageClass", "disk"), kube_object("v1", "PersistentVolume", "v")]
    state = listed(tmp_path, [*DUMPED_AB, *map(make.stored, [claim, *bare])], "PersistentVolumeClaim", "StorageClass")
    for subject in ([stateful_set(2)], [deployment(), make.claim(storage_class="")]):
        answer = report("fit", subject, "--state", state)
        assert (answer["workloads"][0]["pending"], answer["complete"]) == (0, False)
        assert "older snapshot" in answer["assumptions"][0]["message"]


def test_volumes_that_cannot_be_listed_refuse_nothing(tmp_path):
    items = [*DUMPED_AB, make.stored(make.storage_class(provisioner=STATIC))]
    state = listed(tmp_path, items, "StorageClass", gaps={"PersistentVolume": {"reason": "forbidden"}})
    answer = report("fit", stateful_set(), "--state", state)
    assert (answer["workloads"][0]["placed"], answer["complete"]) == (1, False)
    assert report("show", stateful_set(), "--state", state)["complete"]


def test_a_snapshot_keeps_what_the_filters_read_and_no_volume_handle(tmp_path):
    state = [*zoned_nodes("a", "b", "c", "d"), make.storage_class(zones="abc"), make.csi_driver(storageCapacity=True)]
    state += [make.capacity("a", "a", "1Ti"), make.capacity("b", "b", "1Ti"), make.csi_node("n1", 2)]
    state += [*bound("x", csi={"driver": make.DRIVER, "volumeHandle": "private"}), make.attachment("pv-x", "n1")]
    path = tmp_path / "taken.json"
    assert run("snapshot", state, "--to", path).code == 0
    assert "private" not in path.read_text()
    got = fit(stateful_set(9), path)
    assert got["perNode"] == {"n0": 4, "n1": 1}
    assert got["reason"] == fit(stateful_set(9), state)["reason"]


def test_plan_says_that_it_leaves_volumes_out(tmp_path):
    machines = tmp_path / "machines.csv"
    machines.write_text("name,cpu,memory,price\nsmall,4,16Gi,1\n")
    answer = report("plan", [deployment(), *bound(reach=(ZONE, "a"))], "--machines", machines)
    assert answer["machines"][0]["count"] == 1
    assert not answer["complete"]
