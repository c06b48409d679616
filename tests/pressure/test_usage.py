"""The sources of usage, and the distance to each threshold."""

import csv
import io
import json
import subprocess
import sys

import pytest

from tests.pressure.support import metrics, names, on_node, running
from tests.support import GI, MI, container, kube_object, node, report, run

PODS = [
    node(),
    running("web", "100Mi", namespace="shop", containers=[container("app"), container("proxy")]),
    running("db", "1Gi", namespace="shop"),
]
TOP = {
    "plain": ("NAME CPU(cores) MEMORY(bytes)", "db 1m 900Mi", "web 12m 300Mi"),
    "all": ("NAMESPACE NAME CPU(cores) MEMORY(bytes)", "shop db 1m 900Mi", "shop web 12m 300Mi"),
    "containers": ("POD NAME CPU(cores) MEMORY(bytes)", "db app 1m 900Mi", "web app 9m 250Mi", "web proxy 0m 50Mi"),
    "both": (
        "NAMESPACE POD NAME CPU(cores) MEMORY(bytes)",
        "shop db app 1m 900Mi",
        "shop web app 9m 250Mi",
        "shop web proxy 0m 50Mi",
    ),
    "swap": ("NAME CPU(cores) MEMORY(bytes) SWAP(bytes)", "db 1m 900Mi 0Mi", "web 12m 300Mi 7Mi"),
    "sum": ("NAME CPU(cores) MEMORY(bytes)", "db 1m 900Mi", "web 12m 300Mi", "  ________ ________", "  13m 1200Mi"),
}


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        file = tmp_path / "usage.txt"
        file.write_bytes((text if isinstance(text, str) else json.dumps(text, indent=1)).encode(encoding))
        return file

    return save


def used(found):
    return {row["name"]: row["usage"] for row in found["evictionOrder"]}


def distances(found):
    return {(row["signal"], row["hard"]): row["distance"] for row in found["thresholds"]}


@pytest.mark.parametrize("has_header", [True, False])
@pytest.mark.parametrize("layout", TOP)
def test_every_layout_of_kubectl_top(layout, has_header, saved):
    text = "".join(line.replace(" ", "   ") + "   \n" for line in TOP[layout][not has_header :])
    for args in ((saved(text),), ("--usage", saved(text)), ("--state", saved(text))):
        assert used(on_node(PODS, *args)) == {"web": 300 * MI, "db": 900 * MI}


@pytest.mark.parametrize("ending", ["\r", "\r\n", "\r\r\n", "\x1b[0m\n\x1b[1;37m"])
@pytest.mark.parametrize("has_header", [True, False])
def test_every_line_end_of_kubectl_top(ending, has_header, saved):
    text = ending.join(TOP["all"][not has_header :]) + ending
    assert used(on_node(PODS, saved(text))) == {"web": 300 * MI, "db": 900 * MI}


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-8-sig"])
def test_top_as_powershell_saves_it(encoding, saved):
    assert used(on_node(PODS, saved("\r\n".join(TOP["all"]), encoding))) == {"web": 300 * MI, "db": 900 * MI}


@pytest.mark.parametrize("args", [("-",), ("--usage", "-")])
def test_top_on_standard_input(args):
    assert used(on_node("--state", PODS, *args, stdin="\n".join(TOP["all"])))["db"] == 900 * MI


def test_manifests_in_a_real_pipe_survive_the_look_for_usage():
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": [running(f"p{n}") for n in range(100)]})
    command = [sys.executable, "-m", "podledger", "pressure", "-", "-o", "json"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    assert len(json.loads(done.stdout)["nodes"][0]["evictionOrder"]) == 100


def test_top_with_no_namespace_is_never_matched_by_chance(saved):
    twins = [running("db", namespace="a"), running("db", namespace="b")]
    result = run("pressure", twins, saved("db 1m 900Mi"))
    assert result.code == 2
    assert "add -n NAMESPACE" in result.err
    assert used(on_node(twins, saved("db 1m 900Mi"), "-n", "b")) == {"db": 900 * MI}


def test_a_pods_total_alone_is_split_as_an_assumption(saved):
    for layout, is_assumed in (("plain", True), ("containers", False)):
        found = report("pressure", PODS, saved("\n".join(TOP[layout])))
        assert ("usage-shared-out" in [each["id"] for each in found["assumptions"]]) == is_assumed


def test_usage_of_unknown_pods_is_mentioned():
    found = report("pressure", PODS, "--usage", [metrics("gone", "1Gi")])
    assert [each["rule"] for each in found["findings"]] == ["usage-unused"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("NAME CPU(cores) MEMORY(bytes)\nweb 1m 3Mi\ndb 1m lots", "usage.txt:3: this is no row of kubectl top"),
        ("error: Metrics API not available", "no usage in it"),
        ("", "no usage in it"),
        ('{"node": {"nodeName": "n1"},\n "pods": [', "usage.txt:2: broken JSON"),
        ('{"node": {"memory": {"availableBytes": "1Gi"}}}', "node.memory.availableBytes: expected a whole number"),
        ('{"node": {"fs": {"capacityBytes": -1}}}', "node.fs.capacityBytes"),
        ('{"node": {"fs": {"capacityBytes": 1' + "0" * 400 + "}}}", "node.fs.capacityBytes"),
        ('{"node": {}} []', "expected a mapping"),
    ],
)
def test_bad_usage(text, words, saved):
    result = run("pressure", PODS, "--usage", saved(text))
    assert (result.code, result.out) == (2, "")
    assert words in result.err


def pod_stats(name, memory, disk, layers, inodes=0, processes=1):
    return {
        "podRef": {"name": name, "namespace": "default"},
        "containers": [{"name": "app", "memory": {"workingSetBytes": memory - MI}, "rootfs": {"usedBytes": layers}}],
        "memory": {"workingSetBytes": memory, "usageBytes": 2 * memory},
        "ephemeral-storage": {"usedBytes": disk, "inodesUsed": inodes},
        "process_stats": {"process_count": processes},
    }


def summary(name="n1", image_fs=100 * GI, pods=None):
    stats = [
        pod_stats("logger", 100 * MI, disk=3 * GI, layers=0, inodes=10, processes=50),
        pod_stats("builder", 200 * MI, disk=2 * GI, layers=2 * GI, inodes=9000, processes=2),
        pod_stats("cache", 300 * MI, disk=5 * GI, layers=GI, inodes=20000, processes=900),
    ]
    found = {
        "nodeName": name,
        "systemContainers": [{"name": "pods", "memory": {"availableBytes": 5 * GI, "workingSetBytes": GI}}],
        "memory": {"availableBytes": 4 * GI, "workingSetBytes": 4 * GI},
        "fs": {"availableBytes": 20 * GI, "capacityBytes": 100 * GI},
        "runtime": {"imageFs": {"availableBytes": 20 * GI, "capacityBytes": image_fs}},
    }
    return {"node": found, "pods": stats if pods is None else pods}


WRITERS = [running("logger"), running("builder"), running("cache", {"ephemeral-storage": "6Gi"}, priority=1)]


def test_the_summary_gives_every_order_and_outranks_pod_metrics(saved):
    found = on_node([*WRITERS, metrics("logger", "7Gi")], saved(summary()))
    assert used(found) == {"builder": 200 * MI, "logger": 100 * MI, "cache": 300 * MI}
    assert {signal: names(order) for signal, order in found["otherOrders"].items()} == {
        "nodefs.available": ["logger", "builder", "cache"],
        "nodefs.inodesFree": ["builder", "logger", "cache"],
        "pid.available": ["logger", "builder", "cache"],
    }
    assert distances(found) == {
        ("memory.available", True): 4 * GI - 100 * MI,
        ("allocatableMemory.available", True): 5 * GI - 100 * MI,
        ("nodefs.available", True): 20 * GI - 10737418400,
        ("imagefs.available", True): 20 * GI - 16106128000,
    }
    assert names(found["oomOrder"])[0] == "cache"


def test_a_separate_image_file_system_splits_the_disk_order(saved):
    orders = on_node(WRITERS, saved(summary(image_fs=50 * GI)))["otherOrders"]
    assert [(row["name"], row["usage"] // GI) for row in orders["nodefs.available"]] == [
        ("logger", 3),
        ("builder", 0),
        ("cache", 4),
    ]
    assert names(orders["imagefs.available"]) == ["builder", "logger", "cache"]


def test_pod_level_resources_hide_the_storage_request(saved):
    pods = [running("cache", {"ephemeral-storage": "6Gi"}, resources={"requests": {"cpu": "1"}})]
    assert on_node(pods, saved(summary()))["otherOrders"]["nodefs.available"][0]["request"] == 0


def test_a_pod_over_its_storage_limit_is_evicted_without_pressure(saved):
    pods = [running(name, limits={"ephemeral-storage": "2Gi"}) for name in ("logger", "builder")]
    found = report("pressure", pods, saved(summary()))["findings"]
    assert [each["object"]["name"] for each in found if each["rule"] == "over-storage-limit"] == ["logger"]


def test_summaries_may_follow_one_another_and_a_node_without_one_is_at_its_limits(saved):
    pods = [*WRITERS, running("b", node="n2"), running("c", node="n3")]
    text = json.dumps(summary()) + "\n" + json.dumps(summary("n2", pods=[pod_stats("b", GI, 0, 0)]))
    assert [each["basis"] for each in report("pressure", pods, saved(text))["nodes"]] == ["usage", "usage", "limits"]


LOADED = [node(), running("p"), metrics("p", "6Gi")]
NODE_METRICS = kube_object("metrics.k8s.io/v1beta1", "NodeMetrics", "n1", usage={"memory": "7Gi"})


def test_the_distance_from_node_metrics_or_top_node(saved):
    top = saved("NAME CPU(cores) CPU(%) MEMORY(bytes) MEMORY(%)\nn1 90m 2% 7168Mi 87%\nn2 <unknown> <unknown>\n")
    for source in ([NODE_METRICS], top):
        assert distances(on_node(LOADED, source)) == {
            ("memory.available", True): 924 * MI,
            ("allocatableMemory.available", True): 2 * GI,
        }


def test_thresholds_come_from_the_kubelets_file():
    config = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "evictionHard": {"memory.available": "12.5%"},
        "evictionSoft": {"memory.available": "2Gi"},
    }
    args = ([*LOADED, NODE_METRICS], "--kubelet-config", config)
    found = distances(on_node(*args))
    assert (found["memory.available", True], found["memory.available", False]) == (0, -GI)
    text = run("pressure", *args).out
    assert "below its soft threshold" in text
    assert "below its hard threshold" not in text


def test_thresholds_come_from_the_platform():
    old_aks = on_node([*LOADED, NODE_METRICS], "--platform", "aks", "--platform-version", "1.28")
    assert distances(old_aks)["memory.available", True] == 274 * MI
    assert "no memory threshold" in run("pressure", LOADED, "--platform", "k3s").out


def test_at_their_limits_pods_may_not_fit():
    assert distances(on_node([node(), running("p", "1Gi", "9Gi")])) == {("allocatableMemory.available", True): -GI}


def test_csv_has_a_row_for_each_rank(saved):
    rows = list(csv.DictReader(io.StringIO(run("pressure", WRITERS, saved(summary()), "-o", "csv").out)))
    assert len(rows) == 12
    assert [rows[0][key] for key in ("node", "signal", "rank", "name")] == ["n1", "memory.available", "1", "builder"]


def test_many_nodes_get_an_overview_and_a_name_gets_all_of_one():
    pods = [running(f"pod-{n:02}-{'x' * 30}", "1Gi", "2Gi", node=f"n{n % 5}") for n in range(60)]
    objects = [*(node(f"n{n}") for n in range(5)), *pods]
    text = run("pressure", objects).out
    assert "Nodes, nearest to eviction first" in text
    assert max(map(len, text.splitlines())) <= 80
    assert "pod-59" not in text
    assert "pod-59" in run("pressure", objects, "--name", "n4").out
    assert "known: n0, n1" in run("pressure", objects, "--name", "nine").err
