import os
import subprocess
import sys

import pytest

from podledger import __version__
from podledger.cli.main import COMMANDS, JOBS
from tests.support import ROOT, case, report, run


def test_show_is_the_default_and_options_may_come_first():
    assert (
        report(case(1))
        == report("show", "-f", case(1))
        == report(stdin=case(1).read_bytes()) | {"workloads": report(case(1))["workloads"]}
    )
    assert run("-n", "explain", "admit", case(1)).out.count("namespace: explain") == 1


def test_a_commands_name_beats_a_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "admit").write_bytes(case(1).read_bytes())
    assert "no Kubernetes object came in" in run("admit").err
    assert report("./admit")["workloads"][0]["name"] == "web"


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["explian"], "did you mean explain?"),
        (["--kube-version", "1.20"], "known: 1.28"),
        (["--feature-gates", "PodLevelResources"], "write PodLevelResources=true"),
        (["--feature-gates", "PodLevelResource=true"], "did you mean PodLevelResources?"),
        (["--platform", "gek"], "did you mean gke?"),
        (["-o", "xml"], "table"),
        (["https://example.invalid/a.yaml"], "fetches nothing"),
    ],
)
def test_bad_usage(args, words):
    result = run(*args, case(1))
    assert (result.code, result.out) == (2, "")
    assert words in result.err


def test_version():
    assert run("--version").out == f"podledger {__version__}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_has_an_example(command):
    assert f"podledger {command}" in run(command, "--help").out.partition("Example")[2]


def test_help_lists_each_command_once_under_a_job():
    sections = run("--help").out.split("\n\n")
    listed = {lines[0]: [line.split()[0] for line in lines[1:]] for lines in map(str.splitlines, sections)}
    assert listed["Gate a change:"] == ["check", "diff"]
    assert sorted(name for job in JOBS for name in listed[f"{job}:"]) == sorted(COMMANDS)


@pytest.mark.parametrize("command", sorted(set(COMMANDS) - {"completion", "machines", "init"}))
def test_help_has_a_commands_own_options_first_and_says_which_repeat(command):
    text = " ".join(run(command, "--help").out.split())
    assert text.index("Options:") < text.index("--help") < text.index("(the state):") < text.index("--kubeconfig FILE")
    assert "policies. Repeatable." in text
    assert "Repeatable. Repeatable." not in text


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("podledger exp", "explain"),
        ("podledger show --kube-v", "--kube-version"),
        ("podledger show -o mark", "markdown"),
    ],
)
def test_completion(words, offered):
    assert "_PODLEDGER_COMPLETE=bash_complete" in run("completion", "bash").out
    variables = {"_PODLEDGER_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    done = subprocess.run(
        [sys.executable, "-m", "podledger"], env=os.environ | variables, capture_output=True, text=True
    )
    assert done.stdout == f"plain,{offered}\n"


@pytest.mark.parametrize("command", ["nodes", "pressure"])
def test_a_nodes_name_may_be_a_pattern(command):
    nodes = report(command, "--state", ROOT / "examples/small-cluster.yaml", "--name", "*-[12]")["nodes"]
    assert sorted(node["name"] for node in nodes) == ["worker-1", "worker-2"]
