"""`--machines CLOUD:REGION` and `machines`, against made-up records on a loopback server."""

import csv
import json
from datetime import date, timedelta

import pytest

from tests.autoscalers.pools import node_pool, requirement
from tests.price_mirror import AWS, aws, price_mirror
from tests.support import GI, MI, node, pod_spec, report, run, workload

INSTANCE_TYPE, REGION, ZONE = (
    "node.kubernetes.io/instance-type",
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
)
WEB = workload("web", pod_spec({"cpu": "1", "memory": "1Gi"}), replicas=6)


@pytest.fixture
def mirror(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    with price_mirror() as server:
        monkeypatch.setenv("PODLEDGER_MACHINES_URL", f"http://127.0.0.1:{server.server_port}/")
        yield server


def rows(*args):
    result = run("machines", *args)
    assert result.code == 0, result.err
    return {row["name"]: row for row in csv.DictReader(result.out.splitlines()[1:])}


def assumed(answer, name):
    return " ".join(each["message"] for each in answer["assumptions"] if each["id"] == name)


def bought(answer):
    return {machine["name"]: machine["count"] for machine in answer["machines"]}


def eks_node(name, machine="m7i.4xlarge", **labels):
    own = {INSTANCE_TYPE: machine, REGION: "eu-west-1", "eks.amazonaws.com/nodegroup": "main"}
    return node(name, "16", "64Gi", labels=own | labels)


def test_nothing_is_downloaded_without_fetch(mirror):
    result = run("plan", WEB, "--machines", "aws:eu-west-1")
    assert (result.code, mirror.requests) == (2, [])
    assert "add --fetch" in result.err


def test_one_download_serves_every_region_offline(mirror):
    assert rows("aws:eu-west-1", "--fetch")["m7i.xlarge"]["price (USD per hour)"] == "0.2"
    assert rows("aws:us-west-2")["m7i.xlarge"]["price (USD per hour)"] == "0.4"
    assert rows("aws:eu-west-1:spot")["m7i.xlarge"]["price (USD per hour)"] == "0.05"
    assert len(mirror.requests) == 1


def test_a_zero_price_means_not_sold(mirror):
    result = run("machines", "aws:us-east-1", "--fetch")
    assert result.code == 2
    assert "known: eu-west-1, us-west-2" in result.err


def test_the_columns_of_aws(mirror):
    table = rows("aws:eu-west-1", "--fetch")
    assert [table[name]["eni pods"] for name in ("m7i.xlarge", "m7i.4xlarge")] == ["58", "234"]
    assert [table[name]["nvidia.com/gpu"] for name in ("g5.xlarge", "inf2.xlarge")] == ["1", ""]
    assert table["m7g.xlarge"]["arch"] == "arm64"
    assert {name: row["left out"] for name, row in table.items() if row["left out"]} == {
        "t3.xlarge": "burstable",
        "m1.xlarge": "older generation",
        "m7i.metal-24xl": "metal",
        "mac2.metal": "macOS",
    }


def test_azure_takes_both_names_of_a_region_and_names_sizes_as_nodes_do(mirror):
    table = rows("azure:us-east", "--fetch")
    assert table == rows("azure:eastus")
    assert table["Standard_D4s_v5"]["region"] == "eastus"
    assert (table["d4psv5"]["arch"], table["Standard_NC6s_v3"]["nvidia.com/gpu"]) == ("arm64", "1")
    assert (table["b4ms"]["left out"], table["ds3v2"]["left out"]) == ("burstable", "older generation")


def test_gcp_has_its_architecture_from_the_family(mirror):
    table = rows("gcp:europe-west1", "--fetch")
    assert [row["arch"] for row in table.values()] == ["arm64", "amd64", "amd64"]
    assert table["e2-medium"]["left out"] == "shared core"


def test_a_plan_has_the_clouds_reservations_and_says_what_it_left_out(mirror):
    answer = report("plan", WEB, "--machines", "aws:eu-west-1", "--fetch")
    # EKS leaves 3,920m of 4 cores, so a node holds three Pods.
    assert (bought(answer), answer["monthlyCost"]) == ({"m7g.xlarge": 2}, pytest.approx(2 * 0.16 * 730))
    assert answer["machines"][0]["allocatable"]["pods"] == 58
    assert "1 burstable" in assumed(answer, "machines-left-out")
    assert "aws:eu-west-1 for Linux, on demand, in USD per hour, from http://127.0.0.1" in assumed(
        answer, "machine-prices"
    )
    assert str(date.today()) in assumed(answer, "machine-prices")
    plain = report("plan", WEB, "--machines", "aws:eu-west-1", "--platform", "upstream")
    assert plain["machines"][0]["allocatable"] == {"cpu": 4, "memory": 16 * GI - 100 * MI, "pods": 110}


def test_a_filter_overrides_what_is_left_out(mirror):
    assert bought(report("plan", WEB, "--machines", "aws:eu-west-1/t3,m7*", "--fetch")).keys() == {"t3.xlarge"}
    assert {name: row["left out"] for name, row in rows("aws:eu-west-1/t3*").items()} == {"t3.xlarge": ""}
    assert "did you mean m7i?" in run("machines", "aws:eu-west-1/m7ii").err


def test_the_printed_file_gives_the_same_answer(mirror, tmp_path):
    (tmp_path / "prices.csv").write_text(run("machines", "aws:eu-west-1", "--fetch").out)
    by_name, by_file = (report("plan", WEB, "--machines", name) for name in ("aws:eu-west-1", "prices.csv"))
    assert by_name == by_file


def test_the_nodes_give_region_and_architecture_and_are_priced_though_left_out(mirror, tmp_path):
    (tmp_path / "aws").mkdir()
    nodes = [eks_node("a"), eks_node("b", "t3.xlarge")]
    answer = report("plan", [WEB, *nodes], "--machines", "aws", "--fetch")
    assert bought(answer) == {"m7i.xlarge": 2}
    assert answer["saving"]["summary"] == "1 m7i.4xlarge + 1 t3.xlarge to 2 m7i.xlarge, $438 a month less"
    assert "no Node shows one" in run("plan", WEB, "--machines", "aws").err


def test_listed_machines_join_the_pools_and_zones_that_pods_select(mirror):
    spread = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
    spread["labelSelector"] = {"matchLabels": {"app": "web"}}
    spec = pod_spec({"cpu": "1"}, nodeSelector={"pool": "web"}, topologySpreadConstraints=[spread])
    nodes = [eks_node(zone, pool="web", **{ZONE: zone}) for zone in "ab"] + [eks_node("c", pool="batch", **{ZONE: "c"})]
    answer = report("plan", [workload("web", spec, replicas=2), *nodes], "--machines", "aws", "--fetch")
    assert sorted((each["zone"], each["labels"]["pool"]) for each in answer["nodes"]) == [("a", "web"), ("b", "web")]


@pytest.mark.parametrize(
    ("body", "cuts", "message"),
    [
        (None, False, "the server answers 404"),
        (json.dumps(AWS).encode(), True, "cut short"),
        (json.dumps(AWS).encode()[:-50], False, "cut short, or is not JSON"),
        (b"<html>Sign in</html>", False, "cut short, or is not JSON"),
        (b'{"instances": []}', False, "it is no list of machines"),
        (b"[]", False, "0 of its 0 records"),
        (json.dumps(AWS).replace("vCPU", "cpus").encode(), False, "0 of its 9 records"),
        (json.dumps(AWS).replace("linux", "Linux").encode(), False, "no machine in it has a price"),
    ],
)
def test_a_bad_download_is_an_error_and_keeps_the_last_good_copy(mirror, body, cuts, message):
    good = rows("aws:eu-west-1", "--fetch")
    mirror.bodies["/instances.json"], mirror.cuts = body, cuts
    result = run("machines", "aws:eu-west-1", "--fetch")
    assert (result.code, result.out) == (2, "")
    assert message in result.err
    assert "without --fetch, the last good copy is used" in result.err
    assert rows("aws:eu-west-1") == good


def test_odd_records_are_counted_and_write_no_file_elsewhere(mirror, tmp_path):
    escaping = aws("m8i.large", 2, 8, 0.1, pricing={"../../x": {"linux": {"ondemand": "1"}}})
    mirror.bodies["/instances.json"] = json.dumps([*AWS, escaping, aws("=cmd()", 2, 8, 0.1), {"vCPU": "N/A"}]).encode()
    answer = report("plan", WEB, "--machines", "aws:eu-west-1", "--fetch")
    assert "describe no machine are left out: 2" in assumed(answer, "machines-left-out")
    assert {file.name for file in tmp_path.rglob("*.csv")} == {"eu-west-1.csv", "us-west-2.csv"}


def test_old_prices_are_said_to_be_so_first(mirror):
    then = date.today() - timedelta(days=91)
    mirror.extra_headers["Last-Modified"] = then.strftime("%a, %d %b %Y 12:00:00 GMT")
    answer = report("plan", WEB, "--machines", "aws:eu-west-1", "--fetch")
    assert assumed(answer, "machine-prices").startswith("the prices are 91 days old")


def test_a_mirrors_password_is_sent_and_never_shown(mirror, monkeypatch):
    monkeypatch.setenv("PODLEDGER_MACHINES_URL", f"http://me:hunter2@127.0.0.1:{mirror.server_port}")
    result = run("machines", "aws:eu-west-1", "--fetch")
    assert mirror.requests == [("/instances.json", "Basic bWU6aHVudGVyMg==")]
    assert "hunter2" not in result.out + result.err


def test_no_cache_keeps_nothing(mirror, tmp_path):
    assert rows("aws:eu-west-1", "--fetch", "--no-cache")
    assert not (tmp_path / "cache").exists()


def test_the_list_itself_may_be_the_file(mirror, tmp_path):
    (tmp_path / "instances.json").write_text(json.dumps(AWS, indent=1))
    assert report("plan", WEB, "--machines", "instances.json:us-west-2")["cost"] == pytest.approx(0.64)
    assert report("plan", [WEB, eks_node("a")], "--machines", "instances.json")["cost"] == pytest.approx(0.4)
    assert "write instances.json:eu-west-1" in run("plan", WEB, "--machines", "instances.json").err
    assert mirror.requests == []


def test_a_file_of_the_same_name_wins(mirror, tmp_path):
    (tmp_path / "aws:eu-west-1").write_text("name,cpu,memory,price\nmine,8,32Gi,1\n")
    assert bought(report("plan", WEB, "--machines", "aws:eu-west-1")) == {"mine": 1}


def test_the_settings_name_machines_for_the_questions_that_use_them(mirror, tmp_path):
    (tmp_path / "podledger.toml").write_text('machines = "aws:eu-west-1"\n')
    assert run("show", WEB).code == 0
    assert bought(report("plan", WEB, "--fetch")) == {"m7g.xlarge": 2}


def test_alibabas_list_gives_shapes(tmp_path):
    listed = {"InstanceTypeId": "ecs.g8y.2xlarge", "CpuCoreCount": 8, "MemorySize": 32.0, "CpuArchitecture": "ARM"}
    (tmp_path / "types.json").write_text(json.dumps({"InstanceTypes": {"InstanceType": [listed]}, "NextToken": ""}))
    assert bought(report("plan", WEB, "--machines", tmp_path / "types.json")) == {"ecs.g8y.2xlarge": 1}


def test_without_prices_a_saving_is_a_share_and_no_more():
    nodes = [node(name, "8", "32Gi", labels={INSTANCE_TYPE: "big"}) for name in "abcd"]
    text = " ".join(run("plan", [WEB, *nodes]).out.split())
    assert text.startswith("The cheapest plan is 1 node of type big. Against today's 4 big, that is 75% less.")
    assert "cost" not in text.lower()


def test_a_node_pool_launches_what_its_requirements_allow_and_names_the_prices(mirror):
    pool = node_pool("default", requirement(INSTANCE_TYPE, "In", "t3.xlarge"))
    answer = report("fit", WEB, "--state", [pool, node("full", "100m")], "--machines", "aws:eu-west-1", "--fetch")
    assert answer["workloads"][0]["pending"] == 0
    assert "list prices of aws:eu-west-1" in assumed(answer, "machine-prices")


def test_a_missing_file_in_a_folder_named_for_a_cloud_is_no_download(mirror):
    result = run("plan", WEB, "--machines", "aws/machines.csv", "--fetch")
    assert ("aws/machines.csv: cannot be read" in result.err, mirror.requests) == (True, [])
