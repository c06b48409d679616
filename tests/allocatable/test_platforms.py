"""The vendors' tables and worked examples, and readings of real nodes."""

import pytest

from podledger.model.quantity import number, parse
from podledger.platforms.names import WITH_NODES
from podledger.platforms.node_rules import platform
from tests.support import GI, MI, ROOT, by_name, recorded, report, run

RECORDED = [found for found in recorded("examples-platforms") if found["args"][0] == "allocatable"]


def sized(name, args):
    return report("allocatable", "--platform", name, *args.split())


def assumed(found):
    return {each["id"] for each in found["assumptions"]}


@pytest.mark.parametrize("example", RECORDED, ids=lambda example: example["id"])
def test_recorded_example(example):
    found = report(*example["args"])
    for key, amounts in example["expected"].items():
        for resource, value in amounts.items():
            slack = 0 if resource == "cpu" else example.get("slackBytes", 1)
            assert found[key][resource] == pytest.approx(value, abs=slack, rel=0), (key, resource)


@pytest.mark.parametrize("name", WITH_NODES)
def test_the_examples_in_each_data_file(name):
    assert platform(name).examples
    for example in platform(name).examples:
        found = sized(name, example["args"])
        for key in example.keys() - {"args"}:
            assert {r: found[key][r] for r in example[key]} == {r: number(parse(q)) for r, q in example[key].items()}


@pytest.mark.parametrize("name", WITH_NODES)
def test_every_rule_shows_its_evidence_source_and_date(name):
    for rule in platform(name).rules.values():
        assert rule.evidence in ("documented", "observed", "assumed")
        assert rule.source.startswith("https://")
    text = run("allocatable", "--platform", name, "--cpu", "4", "--memory", "16Gi").out
    used = sized(name, "--cpu 4 --memory 16Gi")["rules"]
    assert used
    assert all(rule["source"] in text and f"({rule['date']})" in text for rule in used)


CORES = dict(zip((1, 2, 4, 8, 16, 32, 48, 64, 96), (60, 70, 80, 90, 110, 150, 190, 230, 310), strict=True))
AKS_CORES = dict(zip((1, 2, 4, 8, 16, 32, 64), (60, 100, 140, 180, 260, 420, 740), strict=True))


@pytest.mark.parametrize(("name", "table"), [("gke", CORES), ("eks", CORES), ("ack", CORES), ("aks", AKS_CORES)])
def test_cpu_brackets(name, table):
    found = {cores: sized(name, f"--cpu {cores} --memory 64Gi")["reserved"]["cpu"] for cores in table}
    assert found == {cores: milli / 1000 for cores, milli in table.items()}


def test_eks_drops_half_a_millicore():
    assert sized("eks", "--cpu 5 --memory 16Gi")["reserved"]["cpu"] == 0.082


@pytest.mark.parametrize(
    ("nominal", "documented", "observed"),
    [
        (4, 1024, 1019),
        (8, 1843, 1819),
        (16, 2662, 2623),
        (32, 3645, 3606),
        (64, 5611, 5572),
        (128, 9543, 9381),
        (256, 12165, 12002),
    ],
)
def test_gke_follows_real_nodes_and_old_aks_the_documented_brackets(nominal, documented, observed):
    args = f"--cpu 4 --nominal-memory {nominal}Gi --platform-version 1.28"
    assert sized("gke", args)["reserved"]["memory"] == observed * MI
    assert sized("aks", args)["reserved"]["memory"] == documented * MI


@pytest.mark.parametrize(
    ("args", "resource", "reserved"),
    [
        ("--cpu 1 --memory 600Mi", "memory", 255 * MI),
        ("--cpu 2 --memory 4Gi --variant shared-core", "cpu", 1.06),
        ("--cpu 2 --memory 4Gi --variant shared-core --platform-version 1.37", "cpu", 1.06),
        ("--cpu 416 --memory 64Gi --platform-version 1.36", "cpu", 1.11),
        ("--cpu 416 --memory 64Gi --platform-version 1.37", "cpu", 1),
        ("--cpu 8 --memory 64Gi --platform-version 1.37", "memory", 2150 * MI),
        ("--cpu 8 --memory 64Gi --platform-version 1.37 --variant ubuntu --max-pods 32", "memory", 1180 * MI),
        ("--cpu 2 --memory 4Gi --platform-version 1.37", "memory", 1019 * MI),
        # 40 + 32 + 32 + 0.24% of 384 is 104.9.
        ("--cpu 4 --memory 16Gi --variant image-streaming", "memory", (2623 + 104) * MI),
        ("--cpu 1 --memory 600Mi --variant image-streaming", "memory", 255 * MI),
        ("--cpu 4 --memory 16Gi --ephemeral-storage 20Gi", "ephemeral-storage", 10 * GI),
        ("--cpu 4 --memory 16Gi --ephemeral-storage 100Gi", "ephemeral-storage", 41 * GI),
        ("--cpu 4 --memory 16Gi --ephemeral-storage 500Gi", "ephemeral-storage", 100 * GI),
        ("--cpu 4 --memory 16Gi --ephemeral-storage 368Gi --variant local-ssd", "ephemeral-storage", 50 * GI),
        ("--cpu 4 --memory 16Gi --ephemeral-storage 737Gi --variant local-ssd", "ephemeral-storage", 75 * GI),
        ("--cpu 4 --memory 16Gi --ephemeral-storage 1500Gi --variant local-ssd", "ephemeral-storage", 100 * GI),
    ],
)
def test_gke(args, resource, reserved):
    assert sized("gke", args)["reserved"][resource] == reserved


def test_gke_takes_its_storage_threshold_of_the_capacity_and_not_of_the_disk():
    found = sized("gke", "--cpu 4 --memory 16Gi --ephemeral-storage 100Gi --disk-size 110Gi")
    assert found["evictionHard"]["ephemeral-storage"] == 10737418400
    assert "disk-size" not in assumed(found)


def test_gke_estimates_capacity_as_the_autoscaler_does():
    # 8Gi less 128Mi, 16Mi, 0.175% of 8Gi (15032385.5 bytes), 64Mi and 8Mi.
    found = sized("gke", "--cpu 2 --nominal-memory 8Gi")
    assert found["capacity"]["memory"] == 8 * GI - 216 * MI - 15032386
    ubuntu = sized("gke", "--cpu 2 --nominal-memory 8Gi --variant ubuntu")
    assert found["capacity"]["memory"] - ubuntu["capacity"]["memory"] == 4 * MI


@pytest.mark.parametrize(
    ("args", "cpu", "memory"),
    [
        pytest.param("--cpu 2 --nominal-memory 4Gi --eni-pods 17", 1.93, 3246, id="t3.medium"),
        pytest.param("--cpu 2 --nominal-memory 8Gi --eni-pods 29", 1.93, 6903, id="m5.large"),
        pytest.param("--cpu 2 --nominal-memory 8Gi --eni-pods 29 --variant arm64", 1.93, 6844, id="m6g.large"),
        pytest.param("--cpu 8 --nominal-memory 16Gi --eni-pods 58", 7.91, 14162, id="c5.2xlarge"),
        pytest.param("--cpu 16 --nominal-memory 64Gi --eni-pods 234", 15.89, 57691, id="m5.4xlarge"),
    ],
)
def test_eks_estimates_what_karpenter_publishes(args, cpu, memory):
    left = sized("eks", args)["allocatable"]
    assert (left["cpu"], left["memory"]) == (cpu, memory * MI)


@pytest.mark.parametrize(
    ("args", "counted", "pods"),
    [
        ("--cpu 16 --eni-pods 234", 234, 110),
        ("--cpu 64 --eni-pods 737", 737, 250),
        ("--cpu 2 --eni-pods 29 --max-pods 110", 29, 110),
        ("--cpu 2 --eni-pods 29 --max-pods 110 --variant bottlerocket", 110, 110),
        ("--cpu 2 --max-pods 58", 58, 58),
        ("--cpu 2", 110, 110),
    ],
)
def test_eks_reserves_for_the_eni_limit_whatever_max_pods_is(args, counted, pods):
    found = sized("eks", f"{args} --memory 64Gi --ephemeral-storage 20Gi")
    assert found["reserved"]["memory"] == (11 * counted + 255) * MI
    assert (found["reserved"]["ephemeral-storage"], found["allocatable"]["pods"]) == (GI, pods)
    assert ("eni-pods" in assumed(found)) == ("--eni-pods" not in args)


@pytest.mark.parametrize(
    ("args", "reserved", "threshold"),
    [
        ("--platform-version 1.28", 1843, 750),
        ("--kube-version 1.28", 1843, 750),
        ("--platform-version 1.29 --max-pods 30", 650, 100),
        ("--platform-version 1.29", 2048, 100),
        ("--platform-version 1.29 --max-pods 30 --variant windows", 650 + 2048, 100),
    ],
)
def test_aks_changed_its_memory_rule_in_1_29(args, reserved, threshold):
    found = sized("aks", f"--cpu 2 --memory 7900Mi --nominal-memory 8Gi {args}")
    assert (found["reserved"]["memory"], found["evictionHard"]["memory"]) == (reserved * MI, threshold * MI)


@pytest.mark.parametrize(
    ("cores", "gi", "pods", "new", "old"),
    [
        (2, 4, 15, (70, 420), (100, 1024)),
        (8, 16, 48, (90, 783), (200, 2662)),
        (32, 64, 213, (150, 2598), (800, 5611)),
        (128, 256, 423, (390, 4908), (2400, 12164)),
        (256, 512, 453, (710, 5238), (3040, 17407)),
    ],
)
def test_ack_table(cores, gi, pods, new, old):
    for version, (cpu, memory) in (("1.28", new), ("1.27", old)):
        found = sized("ack", f"--cpu {cores} --memory {gi}Gi --max-pods {pods} --platform-version {version}")
        assert found["reserved"] == {"cpu": cpu / 1000, "memory": memory * MI}
        halves = [step["value"] for step in found["steps"] if step["resource"] == "memory"]
        assert halves == [memory * MI / 2, memory * MI / 2, 300 * MI]


def test_ack_reserves_at_most_a_quarter():
    assert sized("ack", "--cpu 2 --memory 4Gi --max-pods 110")["reserved"]["memory"] == GI


@pytest.mark.parametrize("name", WITH_NODES)
def test_an_advertised_size_alone_gives_an_estimate_that_says_so(name):
    found = sized(name, "--cpu 4 --nominal-memory 16Gi")
    assert found["estimated"]
    assert "capacity-estimated" in assumed(found)
    assert 0.92 < found["capacity"]["memory"] / (16 * GI) < 0.985
    assert "(estimated)" in run("allocatable", "--platform", name, "--cpu", "4", "--nominal-memory", "16Gi").out
    assert not sized(name, "--cpu 4 --memory 15Gi --nominal-memory 16Gi")["estimated"]


def test_a_capacity_that_stands_in_for_the_advertised_size_is_an_assumption():
    assert "nominal-memory" in assumed(sized("gke", "--cpu 4 --memory 15Gi"))
    assert "nominal-memory" not in assumed(sized("gke", "--cpu 4 --memory 15Gi --nominal-memory 16Gi"))


def compared(args):
    found = sized("all", args)
    return by_name({"name": each["platform"], **each} for each in found["platforms"]), found


def test_all_gives_what_each_platform_gives_alone():
    args = "--cpu 8 --memory 31Gi --nominal-memory 32Gi --max-pods 58"
    platforms, _ = compared(args)
    assert list(platforms) == list(WITH_NODES)
    for name, found in platforms.items():
        assert found["allocatable"] == sized(name, args)["allocatable"]


def test_in_a_comparison_a_version_is_for_the_platforms_that_have_it():
    platforms, _ = compared("--cpu 8 --memory 32Gi --platform-version 4.18")
    assert (platforms["openshift"]["platformVersion"], platforms["aks"]["platformVersion"]) == ("4.18", "1.34")


def test_a_platform_that_cannot_run_the_machine_is_named_and_left_out():
    platforms, found = compared("--cpu 8 --memory 32Gi --max-pods 300")
    assert "aks" not in platforms
    assert [each["message"] for each in found["findings"]] == ["AKS is left out: AKS does not allow maxPods 300"]


@pytest.mark.parametrize("name", WITH_NODES)
def test_the_docs_give_the_source_of_every_rule(name):
    page = (ROOT / "docs/model/platforms.md").read_text()
    for rule in platform(name).rules.values():
        assert f"<{rule.source}> ({rule.date})" in page
