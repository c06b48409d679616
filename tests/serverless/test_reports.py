"""How a bill reaches quota, prices, each format and the library."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import podledger
from podledger.platforms.names import SERVERLESS
from tests.serverless.reading import On, both
from tests.support import (
    GI,
    MI,
    container,
    limit_range,
    pod,
    pod_spec,
    report,
    resource_quota,
    run,
    runtime_class,
    workload,
)

ACS, FARGATE = On("acs"), On("fargate")
WEB = workload(spec=pod_spec(both(2, "3.5Gi")), replicas=3)
PRICES = ("--price", "cpu=0.04,memory=0.005")


def test_quota_and_totals_see_what_a_webhook_adjusts_and_not_what_fargate_provisions():
    objects = [WEB, resource_quota({"requests.memory": "3.75Gi"})]
    assert "requested: requests.memory=4Gi" in ACS.refusal(objects)
    assert ACS.shown(objects)["steady"]["requests"]["memory"] == 12 * GI
    assert FARGATE.shown(objects)["admitted"]
    assert FARGATE.shown(objects)["steady"]["requests"]["memory"] == 10.5 * GI


def test_a_limit_range_judges_the_adjusted_pod():
    subject = pod("web", both(1, "1Gi"), both(2, "3.5Gi"))
    assert "maximum memory usage per Container" in ACS.refusal([subject, limit_range({"max": {"memory": "3.75Gi"}})])
    assert ACS.shown([WEB, limit_range({"min": {"memory": "3.75Gi"}, "defaultRequest": {"memory": "4Gi"}})])["admitted"]


def test_asked_waste_trim_and_cost():
    found = ACS.report(WEB, *PRICES)
    (web,) = found["workloads"]
    assert web["billing"] == {
        "asked": both(2, 3584 * MI),
        "waste": both(0, 512 * MI),
        "alsoBilled": {},
        "trim": {"memory": 512 * MI},
        "trimmedSize": both(2, 3 * GI),
    }
    # 3 Pods at 0.10 an hour, for 730 hours.
    assert web["monthlyCost"] == found["total"]["monthlyCost"] == found["namespaces"][0]["monthlyCost"] == 219
    assert found["assumptions"] == []


def test_on_nodes_the_requests_are_priced_and_nothing_is_billed():
    (web,) = report("show", WEB, *PRICES)["workloads"]
    assert web["monthlyCost"] == 213.525 and "billed" not in web


def test_what_a_cost_rests_on():
    labels = {"alibabacloud.com/compute-class": "gpu", "alibabacloud.com/gpu-model-series": "T4"}
    assert ACS.assumed(pod(labels=labels), *PRICES) == {"price-missing", "price-class"}
    assert ACS.shown(pod(labels=labels), *PRICES, "--price", "gpu=1")["monthlyCost"] == 795.7
    assert ACS.assumed(workload(kind="Job"), *PRICES) == {"price-whole-month"}
    assert ACS.shown(pod(annotations={"helm.sh/hook": "pre-install"}), *PRICES)["monthlyCost"] == 0


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("cpu=0.04", "no price for memory"),
        ("cpu=$0.04,memory=1", "is not a price"),
        ("cpu=-1,memory=1", "is not a price"),
        ("cpu=nan,memory=1", "is not a price"),
        ("cpu=1,mem=1", "did you mean memory?"),
        ("cpu=1,cpu=2,memory=1", "two prices"),
    ],
)
def test_bad_prices(text, said):
    result = run("show", WEB, "--price", text)
    assert (result.code, result.out) == (2, "")
    assert said in result.err


def test_a_version_is_an_error_where_a_platform_has_none():
    result = run("show", WEB, *FARGATE.flags, "--platform-version", "1.4")
    assert result.code == 2 and "leave --platform-version out" in result.err


def test_csv():
    (row,) = csv.DictReader(io.StringIO(run("show", WEB, *ACS.flags, *PRICES, "-o", "csv").out))
    keys = ("asked.memory", "billed.cpu", "billed.memory", "waste.memory", "trim.cpu", "monthlyCost")
    assert [row[key] for key in keys] == [str(3584 * MI), "2", str(4 * GI), str(512 * MI), "", "219.0"]


def test_explain_says_the_trim_what_it_saves_and_the_source():
    text = " ".join(run("explain", WEB, *ACS.flags, *PRICES).out.split())
    assert "512Mi memory less drops it to 2 cpu and 3Gi memory, and saves 10.95 a month" in text
    assert "From ACS, app gets a memory request of 4Gi." in text
    assert "Rules as of early 2026: https://www.alibabacloud.com/" in text


@pytest.mark.parametrize("platform", SERVERLESS)
@pytest.mark.parametrize("command", ["show", "explain"])
def test_every_format_holds_sized_and_refused_pods_side_by_side(platform, command):
    objects = [WEB, pod("huge", both(500, "1Gi"), namespace="other"), pod("stored", {"ephemeral-storage": "40Gi"})]
    for output in ("table", "wide", "markdown", "html"):
        result = run(command, objects, "--platform", platform, *PRICES, "-o", output)
        assert result.code == 0 and "Asked against billed" in result.out and "huge" in result.out
        assert output != "table" or max(len(line) for line in result.out.splitlines() if ".json" not in line) <= 80


def test_the_library():
    def billed(platform):
        return podledger.charge(WEB, target=podledger.Target(platform=platform)).workload("web").billed

    assert billed("fargate") == both(podledger.Quantity("2"), podledger.Quantity("4Gi"))
    assert billed("upstream") is None


@st.composite
def containers(draw, name):
    requests, limits = {}, {}
    for resource, unit in (("cpu", "m"), ("memory", "Mi")):
        low, more = draw(st.integers(0, 3000)), draw(st.sampled_from([0, 0, 1, 700]))
        requests |= {resource: f"{low}{unit}"} if draw(st.booleans()) else {}
        limits |= {resource: f"{low + more}{unit}"} if draw(st.booleans()) else {}
    return container(name, requests, limits)


@st.composite
def pods(draw):
    apps = [draw(containers(f"app-{number}")) for number in range(draw(st.integers(1, 3)))]
    inits = [draw(containers(f"init-{number}")) for number in range(draw(st.integers(0, 2)))]
    inits = [found | ({"restartPolicy": "Always"} if draw(st.booleans()) else {}) for found in inits]
    extra = draw(
        st.sampled_from(
            [
                {},
                {"runtimeClassName": "sandboxed"},
                {"resources": {"limits": both(20, "20Gi")}},
                {"annotations": {"alibabacloud.com/pod-required-spec": "24-48Gi"}},
            ]
        )
    )
    return pod(containers=apps, initContainers=inits, **extra)


@pytest.mark.parametrize("platform", SERVERLESS)
@settings(max_examples=40)
@given(pods())
def test_a_platform_never_breaks_a_valid_pod_and_bills_at_least_its_requests(platform, subject):
    def charged(name):
        objects = [subject, runtime_class(overhead=both("250m", "120Mi"))]
        return podledger.charge(objects, target=podledger.Target(platform=name)).workloads[0]

    found = charged(platform)
    if not found.admitted:
        assert "cannot run" in found.rejection or not charged("upstream").admitted
    else:
        assert all(found.billed[name] >= found.requests.get(name, podledger.Quantity(0)) for name in found.billed)
