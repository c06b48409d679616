"""A terminal gives the answer first, and totals as people say them."""

import json
import re
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from podledger.model.quantity import parse, spoken
from podledger.model.report import Headline
from podledger.model.target import Target
from podledger.reports.base import BaseReport
from podledger.reports.environments import JoinedReport
from tests.html.answers import ANSWERS, UNCOUNTED
from tests.html.commands import COMMANDS
from tests.support import ROOT, kube_object, node, pod, pod_spec, report, resource_quota, run, workload


def opening(*args):
    """The first paragraph, on one line."""
    return " ".join(run(*args).out.partition("\n\n")[0].split())


@pytest.mark.parametrize("name", [name for name in ANSWERS if name != "check"])
def test_the_first_paragraph_is_the_answer(name):
    command, words = ANSWERS[name]
    text = opening(*command)
    assert [each for each in words if each not in text] == []


def test_check_does_not_say_its_first_finding_twice():
    assert run(*ANSWERS["check"][0]).out.count("write 512Mi") == 1


@pytest.mark.parametrize(
    ("resource", "written", "said"),
    [
        ("cpu", "450m", "450m"),
        ("cpu", "1", "1 core"),
        ("cpu", "4350m", "4.35 cores"),
        ("requests.cpu", "2996m", "2.996 cores"),
        ("cpu", "1234567m", "1,234.6 cores"),
        ("cpu", "11999m", "~12 cores"),
        ("cpu", "-1500m", "-1.5 cores"),
        ("memory", "696Mi", "696Mi"),
        ("memory", "4392Mi", "4.29Gi"),
        ("memory", "4Gi", "4Gi"),
        ("memory", "4095Mi", "~4Gi"),
        ("memory", "100Gi", "100Gi"),
        ("memory", "1536Gi", "1.5Ti"),
        ("pods", "1200", "1200"),
    ],
)
def test_totals_read_as_people_say_them(resource, written, said):
    assert spoken(resource, parse(written)) == said


@given(st.integers(1000, 10**9), st.integers(2**30, 2**55))
def test_a_spoken_total_is_within_half_a_percent(millicores, size):
    for resource, milli in (("cpu", millicores), ("memory", size * 1000)):
        number, unit = re.fullmatch(r"~?([\d,.]+)(?: cores?|(\wi))", spoken(resource, milli)).groups()
        said = Fraction(number.replace(",", "")) * parse(f"1{unit or ''}")
        assert abs(said - milli) * 200 <= milli


def test_wide_and_the_data_formats_keep_totals_exact():
    assert re.search(r"total .* 4350m +4392Mi", run(*COMMANDS["show"], "-o", "wide").out)
    many = workload("web", pod_spec({"memory": "1001Mi"}), replicas=123)
    assert "120.2Gi" in run("show", many).out
    assert "123123Mi" in run("show", many, "-o", "wide").out
    assert report("show", many)["total"]["steady"]["requests"]["memory"] == 123123 * 2**20


def test_show_marks_a_unit_slip_and_nothing_else():
    text = run("show", [pod("slip", {"memory": "512m"}), pod("fine", {"cpu": "512m", "memory": "512Mi"})]).out
    assert re.findall(r"(\S+) \(unit mistake\)", text) == ["pod/slip"]


def test_show_lists_what_it_did_not_count_and_leads_with_a_refusal():
    assert "workflow/nightly (not counted)" in run("show", UNCOUNTED).out
    objects = [workload("web", pod_spec({"cpu": "2"})), resource_quota({"requests.cpu": "1"})]
    assert opening("show", objects).startswith("1 workload is refused.")
    assert "deploy/web (refused)" in run("show", objects).out


def test_a_deferred_change_needs_no_footnote():
    assert re.search("deploy/runner +for new Pods .* stalls at the next rollout", run(*COMMANDS["diff"]).out)


def test_a_quota_that_is_not_in_the_input_is_not_called_large_enough():
    objects = [workload("web", pod_spec({"cpu": "1"}), namespace=name) for name in "ab"]
    assert opening("quota", objects) == "2 namespaces need requests of 4 cores at the peak."
    text = opening("quota", [*objects, resource_quota({"requests.cpu": "2"}, namespace="a")])
    assert "large enough in namespace a" in text and "no ResourceQuota for 1 other namespace" in text


@pytest.mark.parametrize("form", ["table", "html"])
def test_metrics_that_were_given_are_not_said_to_be_missing(tmp_path, form):
    header = {"formatVersion": 1, "gaps": {kind: {"reason": "unavailable"} for kind in ("NodeMetrics", "PodMetrics")}}
    items = [node(), pod("web", {"cpu": "1"}, phase="Running", nodeName="n1")]
    path = tmp_path / "snapshot.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "podledger": header, "items": items}))
    usage = [{"name": "app", "usage": {"cpu": "321m", "memory": "10Mi"}}]
    metrics = kube_object("metrics.k8s.io/v1beta1", "PodMetrics", "web", "default", containers=usage)
    assert "PodMetrics" in run("nodes", "--state", path, "-o", form).out
    text = run("nodes", "--state", path, "--state", [metrics], "-o", form).out
    assert "321m" in text and "PodMetrics" not in text and "no usage" not in text


def test_a_quota_that_refuses_a_pod_without_limits_is_not_called_large_enough():
    text = opening("quota", [workload("web", pod_spec({"cpu": "1"})), resource_quota({"limits.cpu": "100"})])
    assert text.startswith("A workload is refused") and "must specify limits.cpu" in text


def test_among_environments_the_worst_is_named():
    class Said(BaseReport):
        title, data, records, sections = "", None, None, None

        def __init__(self, headline):
            super().__init__(Target(), (), ())
            self.verdict = lambda: headline

    headlines = {
        "dev": Headline("Tight", "warn", "a is near"),
        "prod": Headline("Short", "bad", "b is short", "raise it"),
    }
    joined = JoinedReport({name: Said(headline) for name, headline in headlines.items()}).headline()
    assert (joined.worst, joined.fix) == ("In prod: b is short", "raise it")


def test_a_namespace_without_requests_needs_no_quota_for_them():
    assert opening("quota", workload()).startswith("Namespace default needs no quota for cpu or memory")


def test_a_larger_node_is_not_the_fix_for_a_missing_gpu():
    trainer = pod("train", {"cpu": "1"}, {"nvidia.com/gpu": 1})
    assert opening("fit", trainer, "--state", [node()]).endswith("Fix: add a node that has nvidia.com/gpu.")


def test_a_plan_of_several_environments_is_not_said_to_pass():
    assert opening("plan", ROOT / "examples/fleet").startswith("There is a plan in each of 2 environments")
