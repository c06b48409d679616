"""`plan` from the outside. Expected values are worked out by hand; k3s reserves no cpu."""

import csv
import io
import json
import signal
from collections import Counter

import pytest

from podledger.analysis.plan import formulation, layout
from podledger.analysis.plan.solver import search
from tests.fit.clusters import HOST, ZONE
from tests.plan.support import apart, app, beside, fleet, loads, per_zone, plan, run_plan, spread, with_port
from tests.support import GI, MI, limit_range, node, pod, report, run, runtime_class

FOUR = "four,4,16Gi,4\n"
LADDER = "two,2,8Gi,2.2\nfour,4,16Gi,4\neight,8,32Gi,7.5\n"


def assumed(answer):
    return {found["id"] for found in answer["assumptions"]}


@pytest.mark.parametrize(
    ("objects", "args", "nodes"),
    [
        ([app("web", 12)], (), 3),
        ([app("web", 12)], ("--platform", "openshift", "--platform-version", "4.20"), 4),
        ([app("web", 12), app("agent", cpu="100m", kind="DaemonSet")], (), 4),
        ([app("web", 12, runtimeClassName="sandboxed"), runtime_class(overhead={"cpu": "250m"})], (), 4),
        ([app("web", 111, "1m", "1Mi")], (), 2),
        ([app("web", 4, "2100m")], (), 4),
        ([app("web", 12)], ("--size", "peak"), 4),
        ([app("web", 4, memory="4Gi")], (), 2),
    ],
    ids=["totals", "reservations", "daemons", "overhead", "pod limit", "fragments", "surge", "eviction threshold"],
)
def test_what_dividing_totals_forgets(objects, args, nodes):
    answer = plan(objects, FOUR, *args)
    assert (fleet(answer), answer["cost"], answer["lowerBound"]) == ({"four": nodes}, 4 * nodes, 4 * nodes)


def test_a_mix_beats_each_single_type():
    answer = plan([app("web", 10)], LADDER)
    assert (fleet(answer), answer["cost"], answer["gap"]) == ({"eight": 1, "two": 1}, 9.7, 0)
    ranking = [(found["name"], found["count"], found["cost"]) for found in answer["singleTypes"]]
    assert ranking == [("two", 5, 11), ("four", 3, 12), ("eight", 2, 15)]


def test_where_the_money_goes():
    objects = [
        app("web", 2, "1", "2Gi", runtimeClassName="sandboxed"),
        app("agent", 1, "500m", "1Gi", kind="DaemonSet"),
    ]
    answer = plan([*objects, runtime_class(overhead={"cpu": "250m"})], "m,4,16Gi,32")
    # Half of the price buys 4 cores at 4 each, and half buys 16Gi at 1 each.
    expected = {"workloads": 12, "overhead": 2, "daemonSets": 3, "reservations": 100 / 1024, "spare": 0}
    assert {part: found["cost"] for part, found in answer["spending"].items()} == expected | {
        "stranded": 15 - 100 / 1024
    }
    assert [found["name"] for found in answer["nodes"][0]["daemonSets"]] == ["agent"]


def test_selectors_taints_and_devices():
    table = "name,cpu,memory,price,nvidia.com/gpu,labels,taints\ng,8,32Gi,9,2,,gpu:NoSchedule\nc,4,16Gi,1,,,\n"
    gpu = {"tolerations": [{"key": "gpu", "operator": "Exists"}]}
    objects = [
        app("train", 3, more={"nvidia.com/gpu": 1}, **gpu),
        app("web", 4),
        app("db", nodeSelector={"disk": "ssd"}),
    ]
    answer = plan(
        [*objects, app("driver", kind="DaemonSet", nodeSelector={"disk": "ssd"})], table + "s,2,8Gi,3,,disk=ssd,"
    )
    assert (fleet(answer), answer["singleTypes"]) == ({"g": 2, "s": 1, "c": 1}, [])
    assert [found["machine"] for found in answer["nodes"] if found["daemonSets"]] == ["s"]


def test_a_daemon_set_surges_on_every_node_at_the_peak():
    agent = app("agent", kind="DaemonSet")
    agent["spec"]["updateStrategy"] = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    objects = [agent, app("db", 6, kind="StatefulSet")]
    assert [len(plan(objects, FOUR, "--size", size)["nodes"]) for size in ("steady", "peak")] == [2, 3]


def test_spread_over_hosts_needs_no_node_for_each_pod():
    answer = plan([app("web", 40, "500m", topologySpreadConstraints=[spread("web")]), app("db", 5, "2")], LADDER)
    counts = [load["web"] for load in loads(answer)]
    # Four eights would have 10 web Pods and room for one db Pod each, so it takes three eights and two fours.
    assert (counts, answer["cost"]) == ([8] * 5, 30.5)


def test_spread_uses_every_zone_on_offer():
    objects = [app("web", 18, topologySpreadConstraints=[spread("web", ZONE), spread("web")])]
    answer = plan(objects, LADDER, "--zones", "a,b,c", "--spare-nodes", 1)
    assert per_zone(answer, "web") == {"a": 6, "b": 6, "c": 6}
    assert sorted(found["zone"] for found in answer["nodes"] if found["spare"]) == ["a", "b", "c"]
    counts = [load["web"] for load in loads(answer)]
    assert max(counts) - min(counts) <= 1


def test_a_zone_in_which_a_pod_cannot_run_is_not_bought_in():
    table = "name,cpu,memory,price,zone\nbig,16,64Gi,4,a b\nsmall,2,8Gi,1,a b c"
    answer = plan([app("db", 4, "8", topologySpreadConstraints=[spread("db", ZONE)]), app("web")], table)
    assert (per_zone(answer, "db"), answer["unplaced"]) == ({"a": 2, "b": 2}, [])


def test_pod_affinity_keeps_pods_beside_their_anchor():
    answer = plan([app("web", 4, affinity=beside("cache")), app("cache", 2, affinity=apart("cache"))], FOUR)
    assert all(load["cache"] == 1 for load in loads(answer))
    assert sum(loads(answer), Counter()) == {"web": 4, "cache": 2}


def test_spare_nodes_favour_smaller_machines():
    # Without a spare one eight is cheapest at 7.5. With one: 2 x 7.5, 3 x 4, or 5 x 2.2.
    answer = plan([app("web", 8)], LADDER, "--spare-nodes", 1)
    assert (fleet(answer), answer["cost"], answer["lowerBound"]) == ({"two": 5}, 11, 11)
    assert [found["spare"] for found in answer["nodes"]] == [False] * 4 + [True]


def test_a_spare_stands_in_the_zone_where_it_would_be_needed():
    answer = plan([app("db", 2, "3", affinity=apart("db", ZONE))], FOUR, "--zones", "a,b", "--spare-nodes", 1)
    assert sorted((found["zone"], found["spare"]) for found in answer["nodes"]) == [
        (zone, spare) for zone in "ab" for spare in (False, True)
    ]


def test_a_pod_that_no_machine_holds_is_named_with_its_shortfall():
    result = run_plan([app("huge", 2, "9", "32Gi"), app("web")], LADDER, "-o", "json")
    answer = json.loads(result.out)
    (found,) = answer["unplaced"]
    assert (result.code, found["name"], found["count"], found["machine"]) == (1, "huge", 2, "eight")
    assert (found["shortfall"], fleet(answer)) == ({"cpu": 1, "memory": 100 * MI}, {"two": 1})
    assert "needs 1 cpu and 100Mi memory more than eight" in answer["findings"][0]["message"]


@pytest.mark.parametrize(
    ("objects", "args", "count", "said"),
    [
        ([app("web", 2, nodeSelector={"a": "b"})], (), 2, "node selector"),
        ([app("web", 2, topologySpreadConstraints=[spread("web", ZONE)])], (), 2, f"needs the node label {ZONE}"),
        ([app("web", 3, affinity=apart("web", ZONE))], ("--zones", "a,b"), 1, "anti-affinity"),
        ([app("web", 5, affinity=beside("web"))], (), 1, "pod affinity"),
        ([with_port(app("web"), 80), with_port(app("agent", kind="DaemonSet"), 80)], (), 1, "has its host port"),
        ([app("web", 2), limit_range({"max": {"cpu": "500m"}})], (), 2, "the API server refuses"),
        ([app("web"), app("agent", cpu="5", kind="DaemonSet")], (), 1, "no machine type can be used"),
        ([app("web", cpu="1e18", memory="7Ei")], (), 1, "more than four has room for"),
    ],
)
def test_other_reasons_for_no_plan(objects, args, count, said):
    result = run_plan(objects, FOUR, *args, "-o", "json")
    (found,) = json.loads(result.out)["unplaced"]
    assert (result.code, found["name"], found["count"]) == (1, "web", count)
    assert said in found["reason"]
    assert "cannot be placed" in run_plan(objects, FOUR, *args).out


def test_a_placement_that_the_scheduler_refuses_is_never_printed(monkeypatch):
    class Blind(formulation.Formulation):
        def __init__(self, rules, *args):
            rules.rooms[:, 0] = 8000
            super().__init__(rules, *args)

    monkeypatch.setattr(layout, "Formulation", Blind)
    answer = plan([app("web", 6)], FOUR)
    assert loads(answer) == [{"web": 4}]
    assert "Insufficient cpu" in answer["unplaced"][0]["reason"]


def test_without_prices_it_buys_the_least_and_says_so():
    answer = report("plan", [app("web", 4, "2", "3Gi")])
    assert (answer["unit"], answer["cost"], answer["lowerBound"]) == ("cores", 8 + 16 / 4, 12)
    assert {"no-prices", "generic-machines"} <= assumed(answer)
    (row,) = csv.DictReader(io.StringIO(run_plan([app("web")], "name,cpu,memory\nm,2,8Gi", "-o", "csv").out))
    assert (row["name"], row["count"], row["price"], row["cost"]) == ("m", "1", "", "")


def test_without_prices_no_gpu_is_bought_for_nothing():
    answer = plan([app("web", 4)], "name,cpu,memory,gpu\ng,4,8Gi,1\nm,4,16Gi,0")
    assert (fleet(answer), answer["leftOut"][0]["name"]) == ({"m": 1}, "g")


def test_the_states_nodes_give_the_types_and_its_daemon_sets_count():
    kind = {"node.kubernetes.io/instance-type": "m5"}
    cordon = [{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}]
    state = [node("a", "3900m", labels=kind), node("b", "3920m", labels=kind, taints=cordon), app("old", 50)]
    answer = report("plan", [app("web", 6)], "--state", [*state, app("agent", kind="DaemonSet")])
    assert (fleet(answer), answer["machines"][0]["room"]["cpu"]) == ({"m5": 3}, 2.9)


def test_running_pods_count_as_they_stand_and_static_pods_are_left_out():
    def owned(name, cpu, kind, owner):
        found = pod(name, {"cpu": cpu}, phase="Running", nodeName="a")
        found["metadata"]["ownerReferences"] = [
            {"apiVersion": "apps/v1", "kind": kind, "name": owner, "controller": True}
        ]
        return found

    pods = [owned(f"db-{cpu}", cpu, "StatefulSet", "db") for cpu in "13"]
    answer = report("plan", "--state", [node("a"), *pods, owned("etcd", "2", "Node", "a")])
    assert (loads(answer), answer["spending"]["workloads"]["amounts"]["cpu"]) == ([{"db": 2}], 4)
    assert "pinned-to-node" in assumed(answer)


def test_filters_choose_the_pods_to_list_and_not_the_plan():
    answer = plan([app("web", 4, namespace="a"), app("db", 4, namespace="b")], FOUR, "-n", "a")
    assert (fleet(answer), sum(loads(answer), Counter())) == ({"four": 2}, {"web": 4})


@pytest.mark.parametrize(("header", "hours"), [("price", 1), ("price per month", 730)])
def test_the_serverless_bill_stands_beside_it(header, hours):
    # Fargate's documented case: 1 vCPU and 8 GB are billed as 2 vCPU and 9 GB.
    objects = [app("web", 3, "1", "8Gi"), app("agent", kind="DaemonSet")]
    answer = plan(objects, f"name,cpu,memory,{header}\n{FOUR}", "--platform", "eks", "--price", "cpu=1,memory=0.5")
    billed = {"cpu": 6, "memory": 27 * GI}
    assert answer["serverless"] == [{"platform": "fargate", "cost": 19.5 * hours, "billed": billed, "unbilledPods": 0}]


def test_ctrl_c_takes_the_best_plan_so_far(monkeypatch):
    def pack_and_interrupt(*args, pack=search.pack):
        monkeypatch.setattr(search, "pack", pack)
        signal.raise_signal(signal.SIGINT)
        return pack(*args)

    before = signal.getsignal(signal.SIGINT)
    monkeypatch.setattr(search, "pack", pack_and_interrupt)
    result = run_plan([app("web", 10)], LADDER)
    assert (result.code, "was interrupted" in result.out, "for 10 Pods" in result.out) == (0, True, True)
    assert signal.getsignal(signal.SIGINT) is before


def test_with_no_time_at_all_there_is_still_a_plan_and_a_bound():
    objects = [app("web", 9, topologySpreadConstraints=[spread("web", HOST)]), app("db")]
    answer = plan(objects, LADDER, "--time-limit", 0)
    assert sum(loads(answer), Counter()) == {"web": 9, "db": 1}
    assert 0 < answer["lowerBound"] <= 9.7 <= answer["cost"]


@pytest.mark.parametrize("form", ["table", "wide", "yaml", "csv", "markdown", "html"])
def test_every_format_keeps_a_machines_name_as_text(form):
    result = run_plan([app("web")], "<b>big,4,16Gi,1", "-o", form, "--price", "cpu=1,memory=1", "--spare-nodes", 1)
    assert (result.code, "big" in result.out) == (0, True)
    assert form not in ("html", "markdown") or "<b>big" not in result.out
    assert form != "table" or max(map(len, result.out.splitlines())) <= 80


def test_daemon_sets_alone_need_no_node():
    answer = plan([app("agent", kind="DaemonSet")], FOUR, "--spare-nodes", 1)
    assert (answer["machines"], answer["cost"], answer["lowerBound"]) == ([], 0, 0)


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (([app("web")], "--platform", "openshift"), "add --platform-version"),
        (([app("web")], "--machines", "no-such.csv"), "no-such.csv: cannot be read"),
        (("--machines", "-"), "standard input cannot hold both"),
        (([app("web", 2**31 - 1)],), "check the replicas of Deployment default/web"),
    ],
)
def test_bad_input(args, said):
    result = run("plan", *args)
    assert (result.code, said in result.err) == (2, True), result.err


def test_with_no_time_a_large_plan_is_checked_and_says_what_it_did_not_try():
    def alone(name):
        term = {"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": name}}}
        return app(name, 2, affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}})

    objects = [alone(f"w{number}") for number in range(120)]
    nodes = loads(plan(objects, LADDER, "--time-limit", 0))
    assert sum(nodes, Counter()) == {f"w{number}": 2 for number in range(120)}
    assert max(count for pods in nodes for count in pods.values()) == 1
    assert "no time left to try each type alone" in run_plan(objects, LADDER, "--time-limit", 0).out
