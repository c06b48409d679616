"""One answer from `rightsize`: which machines, and how much money. `plan` takes the same history."""

import pytest

import podledger
from tests.support import ROOT, node, report, run
from tests.what_if.clusters import INSTANCE_TYPE

SHOP, HISTORY = (str(ROOT / "examples/rightsize" / name) for name in ("shop.yaml", "history.json"))
NODES = [node(f"n{number}", "16", "64Gi", labels={INSTANCE_TYPE: "m.4xlarge"}) for number in range(3)]


@pytest.fixture(autouse=True)
def _machines(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "machines.csv").write_text(
        "name,cpu,memory,price per hour\nm.2xlarge,8,32Gi,$0.40\nm.4xlarge,16,64Gi,$0.90\n"
    )


def advised(*args):
    return ("rightsize", SHOP, "--load", HISTORY, *args)


@pytest.mark.parametrize("output", ["table", "html", "json"])
def test_the_answer_names_machines_and_money(output):
    """The advice leaves between 8 and 16 cores. From $2.70 to $0.80 an hour is $1,387 in 730 hours."""
    result = run(*advised("--state", NODES, "--machines", "machines.csv", "-o", output))
    assert "3 m.4xlarge to 2 m.2xlarge, $1,387 a month less" in " ".join(result.out.split())


def test_without_prices_it_gives_a_share_and_no_more():
    text = " ".join(run(*advised("--state", NODES)).out.split())
    assert "3 m.4xlarge to 1 m.4xlarge, 67% less" in text
    assert "a month" not in text
    assert "in cores" not in text


def test_nodes_that_run_other_workloads_are_not_counted_as_saved():
    other = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "other"}, "status": {"phase": "Running"}}
    other["spec"] = {"nodeName": "n0", "containers": [{"name": "app"}]}
    planned = report(*advised("--state", [*NODES, other], "--machines", "machines.csv"))["freed"]["plan"]
    assert planned["saving"]["before"]["machines"] == planned["before"]["machines"]
    assert planned["saving"]["before"]["monthlyCost"] < 3 * 0.9 * 730


def test_plan_buys_what_rightsize_names():
    after = podledger.rightsize(SHOP, load=HISTORY, machines="machines.csv").saving.after
    planned = podledger.plan(SHOP, load=HISTORY, machines="machines.csv")
    assert planned.monthly_cost == after.monthly_cost < podledger.plan(SHOP, machines="machines.csv").monthly_cost
    assert run("plan", SHOP, "--load", HISTORY).out.startswith("With rightsize's advice, the cheapest plan is")
