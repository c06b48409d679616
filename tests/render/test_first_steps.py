"""What a new user reads first: headlines, hints and help."""

import shutil

import pytest

from podledger.cli import help as layout
from tests.docs.generate import commands, options_of
from tests.support import pod, pod_spec, report, run, runtime_class, workload


def words(result):
    return " ".join(result.out.split())


@pytest.mark.parametrize("command", ["show", "explain"])
def test_a_headline_never_advises_giving_up_a_sandbox(command):
    objects = [runtime_class("kata", {"cpu": "250m"}), pod("web", {"cpu": "1"}, runtimeClassName="kata")]
    headline = run(command, objects).out.partition("\n\n")[0]
    assert "1250m" in headline or "1.25 cores" in headline
    assert "Fix" not in headline


@pytest.mark.parametrize(
    ("sizes", "measure"),
    [
        ([("4", "4Gi"), ("1", "1Gi")], "cpu and memory requests"),
        ([("9", "1Gi"), ("1", "2Gi")], "cpu requests"),
        ([("1", "9Gi"), ("2", "1Gi")], "memory requests"),
        ([("4", "4Gi"), ("5", "1Gi"), ("1", "5Gi")], "its combined share of cpu and memory"),
    ],
)
def test_the_largest_says_by_what(sizes, measure):
    objects = [workload(f"w{n}", pod_spec({"cpu": cpu, "memory": memory})) for n, (cpu, memory) in enumerate(sizes)]
    assert f"The largest by {measure} is Deployment default/w0," in words(run("show", objects))


@pytest.mark.parametrize(
    ("labels", "platform", "is_hinted"),
    [
        ({"alibabacloud.com/compute-class": "general-purpose"}, "upstream", True),
        ({"alibabacloud.com/acs": "true"}, "ack", True),
        ({"alibabacloud.com/acs": "false"}, "ack", False),
        ({"alibabacloud.com/compute-class": "general-purpose"}, "acs", False),
        ({"app": "web"}, "upstream", False),
    ],
)
def test_a_pod_labelled_for_acs_hints_at_the_platform(labels, platform, is_hinted):
    answer = report("show", pod("web", {"cpu": "1", "memory": "2Gi"}, labels=labels), "--platform", platform)
    assert any("--platform acs" in each["message"] for each in answer["assumptions"]) == is_hinted


@pytest.mark.skipif(not shutil.which("helm"), reason="needs helm")
@pytest.mark.parametrize("as_state", [False, True])
def test_a_missing_dependency_is_named_as_the_cause(tmp_path, as_state):
    needs = "dependencies:\n- {name: redis, version: 1.2.3, repository: 'https://charts.invalid'}\n"
    (tmp_path / "Chart.yaml").write_text(f"apiVersion: v2\nname: app\nversion: 1.0.0\n{needs}")
    result = run("show", *([pod(), "--state"] if as_state else []), tmp_path)
    said = result.out + result.err
    assert "the chart redis 1.2.3 is not at hand" in said and "--charts" in said
    assert "no Kubernetes object" not in said and "has a Pod template" not in said


@pytest.mark.parametrize("name", commands())
def test_the_short_help_counts_what_only_the_long_help_has(name):
    brief, whole = (run(name, flag).out.partition("\nOptions:")[2] for flag in ("-h", "--help"))
    terms = [", ".join(sorted(option.opts, key=len)) for option in options_of(commands()[name]).values()]
    assert [term for term in terms if f"\n  {term} " not in whole.replace("\n", " \n")] == []
    left_out = [term for term in terms if f"\n  {term} " not in brief.replace("\n", " \n")]
    assert not left_out or f"there are {len(left_out)} more" in brief


def test_the_short_help_of_check_has_what_a_first_run_needs():
    brief = run("check", "-h").out
    assert len(brief.splitlines()) <= 50
    assert all(option in brief for option in ("--base", "--state", "--fetch", "--fail-on"))
    assert "--as-group" not in brief


def test_the_short_help_names_only_options_that_exist():
    offered = {name for command in commands().values() for name in options_of(command)}
    assert (layout._COMMON | layout._RARE) - offered == set()
