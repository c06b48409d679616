"""Karpenter's algorithm where no recording has it. Expected values are derived by hand from its source.

The one Node takes no Pod. The types are those of the recordings, and a Pod has 1Gi unless it says otherwise.
"""

import copy
import random

import pytest

from tests.autoscalers.pools import TYPE, ZONE, node_pool, requirement
from tests.support import ROOT, by_name, kube_object, node, pod_spec, priority_class, report, run, workload

MACHINES = ["--machines", ROOT / "tests/data/karpenter/machines.csv"]
FAMILY = "karpenter.kwok.sh/instance-family"
HOSTNAME = "kubernetes.io/hostname"
SYSTEM = node("system", labels={ZONE: "zone-a"}, taints=[{"key": "CriticalAddonsOnly", "effect": "NoSchedule"}])


def pool(*requirements, name="general", **fields):
    return node_pool(name, requirement(FAMILY, "In", "c", "m", "r"), *requirements, **fields)


def app(name, replicas, cpu, memory="1Gi", *, kind="Deployment", own=None, **fields):
    spec = pod_spec({"cpu": cpu, "memory": memory}, **fields)
    return workload(name, spec, kind=kind, replicas=replicas, **(own or {}))


def term(name, key):
    return {"topologyKey": key, "labelSelector": {"matchLabels": {"app": name}}}


def apart(name, key):
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term(name, key)]}}


def spread(name, key=ZONE, when="DoNotSchedule"):
    return [term(name, key) | {"maxSkew": 1, "whenUnsatisfiable": when}]


def fit(subject, *state, options=MACHINES):
    return report("fit", subject, "--state", [SYSTEM, *state], *options)


def machines(answer):
    return sorted(nodes["machine"] for nodes in answer["newNodes"] for _ in range(nodes["count"]))


def pending(answer):
    return {outcome["name"]: outcome["pending"] for outcome in answer["workloads"]}


def test_workloads_share_a_node_and_price_comes_last():
    # Two c.xlarge and a c.large would hold them for 0.43, and this costs 0.775.
    answer = fit([app("a", 2, "3500m"), app("b", 1, "1500m")], pool())
    assert machines(answer) == ["m.4xlarge"]
    assert any("consolidation may lower the cost" in note["message"] for note in answer["assumptions"])


def test_an_ordered_stateful_set_shows_one_pod_at_a_time():
    assert machines(fit([app("db", 3, "1500m", kind="StatefulSet")], pool())) == ["c.large"] * 3
    parallel = app("db", 3, "1500m", kind="StatefulSet", own={"podManagementPolicy": "Parallel"})
    assert machines(fit([parallel], pool())) == ["c.2xlarge"]


def test_a_higher_priority_takes_the_node_that_was_launched_for_a_larger_pod():
    subject = [app("large", 1, "7"), app("urgent", 1, "6", priorityClassName="high")]
    answer = fit(subject, pool(limits={"cpu": "8"}), priority_class("high", 100))
    assert pending(answer) == {"large": 1, "urgent": 0}


def test_a_spread_opens_a_node_that_exists():
    """The second Pod for zone-a waits for the other zones, and then needs no new node."""
    present = [node("a", labels={ZONE: "zone-a"}), node("b", cpu="0", labels={ZONE: "zone-b"})]
    answer = fit([app("web", 4, "1", topologySpreadConstraints=spread("web"))], pool(), *present)
    assert by_name(answer["workloads"])["web"]["perNode"]["a"] == 2
    assert machines(answer) == ["c.large"] * 2


def test_a_spread_that_a_pools_empty_zone_stops_is_explained():
    web = app("web", 3, "1", nodeSelector={FAMILY: "g"}, topologySpreadConstraints=spread("web"))
    web["spec"]["template"]["spec"]["affinity"] = apart("web", HOSTNAME)
    [outcome] = fit([web], node_pool("general"))["workloads"]
    assert outcome["pending"] == 1
    assert "has no machine for the Pod in zone-c, where its spread" in outcome["reason"]


def test_a_running_pods_anti_affinity_closes_its_zone():
    guard = app("guard", 1, "0", affinity=apart("web", ZONE), tolerations=[{"operator": "Exists"}])
    only_a = requirement(ZONE, "In", "zone-a")
    assert pending(fit([app("web", 1, "1")], pool(only_a), guard)) == {"web": 1}
    assert pending(fit([app("web", 1, "1")], pool(), guard)) == {"web": 0}


def test_a_volume_sets_the_zone():
    in_c = {"nodeSelectorTerms": [{"matchExpressions": [requirement("topology.ebs.csi.aws.com/zone", "In", "zone-c")]}]}
    volume = kube_object(
        "v1", "PersistentVolume", "disk", spec={"capacity": {"storage": "1Gi"}, "nodeAffinity": {"required": in_c}}
    )
    claim = kube_object("v1", "PersistentVolumeClaim", "data", spec={"volumeName": "disk"}, status={"phase": "Bound"})
    db = app("db", 1, "1", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    assert pending(fit([db], pool(), volume, claim)) == {"db": 0}
    [outcome] = fit([db], pool(requirement(ZONE, "In", "zone-a")), volume, claim)["workloads"]
    assert f"has no machine that meets {ZONE}=zone-c" in outcome["reason"]


def test_a_host_port_takes_a_node_for_each_pod():
    web = app("web", 2, "100m")
    web["spec"]["template"]["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    assert machines(fit([web], pool())) == ["c.large"] * 2
    agent = workload("agent", web["spec"]["template"]["spec"], kind="DaemonSet")
    assert "takes the Pod's host port" in fit([web], pool(), agent)["workloads"][0]["reason"]


def test_daemon_sets_count_by_pool_and_from_1_14_by_type():
    agent = workload("agent", pod_spec({"cpu": "1"}, nodeSelector={FAMILY: "r"}), kind="DaemonSet")
    assert machines(fit([app("web", 1, "1500m")], pool(), agent)) == ["c.xlarge"]
    controller = workload("karpenter", replicas=0)
    controller["metadata"]["labels"] = {"app.kubernetes.io/name": "karpenter", "app.kubernetes.io/version": "1.14.1"}
    assert machines(fit([app("web", 1, "1500m")], pool(), agent, controller)) == ["c.large"]


def test_a_pod_that_karpenter_ignores_gets_no_node():
    named = {"nodeSelectorTerms": [{"matchFields": [requirement("metadata.name", "NotIn", "system")]}]}
    web = app("web", 1, "1", affinity={"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": named}})
    assert "does not grow for a Pod with matchFields" in fit([web], pool())["workloads"][0]["reason"]


def test_readiness_survives_a_snapshot_and_a_new_node_class_mends_it(tmp_path):
    waiting = pool(node_class="main")
    waiting["status"] = {
        "conditions": [
            {"type": "Ready", "status": "False", "reason": "UnhealthyDependents"},
            {"type": "NodeClassReady", "status": "False", "reason": "NodeClassNotFound"},
        ]
    }
    saved = tmp_path / "saved.json"
    saved.write_text(run("snapshot", "--state", [SYSTEM, waiting]).out)
    [outcome] = report("fit", [app("web", 1, "1")], "--state", saved, *MACHINES)["workloads"]
    assert "pool general is not Ready (NodeClassNotFound)" in outcome["reason"]
    node_class = kube_object("karpenter.k8s.aws/v1", "EC2NodeClass", "main", spec={})
    assert pending(report("fit", [app("web", 1, "1"), node_class], "--state", saved, *MACHINES)) == {"web": 0}


def test_a_drains_replacements_are_planned_together():
    state = [SYSTEM, node("old", cpu="8"), app("a", 2, "1500m"), app("b", 2, "1500m"), pool()]
    [drained] = report("drain", "--name", "old", "--state", state, *MACHINES)["nodes"]
    assert machines(drained) == ["c.2xlarge"]


def test_a_billion_replicas_stop_at_the_limit():
    [outcome] = fit([app("web", 10**9, "7")], pool(limits={"cpu": "32"}))["workloads"]
    assert outcome["placed"] == 4
    assert "is limited to 32 cpu" in outcome["reason"]


def random_case(seed):
    chance = random.Random(seed)
    subject = []
    for name in ("a", "b", "c")[: chance.randint(1, 3)]:
        rules = chance.choice(
            [
                {},
                {"affinity": apart(name, HOSTNAME)},
                {"topologySpreadConstraints": spread(name)},
                {"topologySpreadConstraints": spread(name, when="ScheduleAnyway")},
                {"nodeSelector": {FAMILY: chance.choice("cm")}},
            ]
        )
        cpu, memory = chance.choice(["250m", "1", "1500m", "3"]), chance.choice(["1Gi", "3Gi", "7Gi"])
        subject.append(app(name, chance.randint(1, 8), cpu, memory, **rules))
    varied = [requirement(TYPE, "Exists", minValues=2)] if chance.random() < 0.3 else []
    return subject, pool(*varied, limits={"cpu": str(chance.choice([4, 8, 12, 16, 24]))})


@pytest.mark.parametrize("seed", range(40))
def test_a_limit_holds_and_its_fix_places_every_pod(seed):
    subject, limited = random_case(seed)
    answer = fit(subject, limited)
    cores = {"large": 2, "xlarge": 4, "2xlarge": 8, "4xlarge": 16}
    assert sum(cores[name.partition(".")[2]] for name in machines(answer)) <= int(limited["spec"]["limits"]["cpu"])
    errors = [
        note
        for note in report("check", subject, "--state", [SYSTEM, limited], *MACHINES)["findings"]
        if note["rule"] == "no-node-fits"
    ]
    assert bool(errors) == any(pending(answer).values())
    for outcome in answer["workloads"]:
        if outcome["pending"]:
            raised = copy.deepcopy(limited)
            raised["spec"]["limits"]["cpu"] = outcome["remedies"][0]["edits"][0]["to"]
            assert not any(pending(fit(subject, raised)).values())
