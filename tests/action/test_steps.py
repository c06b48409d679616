"""Runs the scripts of action.yml as a runner would, in a shallow clone of a pull request's trial merge.

A script stands in for gh, and the podledger under test for the one that the action installs.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.checkouts import commit, enter_repository, git, write
from tests.rollout.changes import app
from tests.support import ROOT, pod, resource_quota

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
PODLEDGER = f"""#!/bin/sh
echo "$*" >> "$RUNNER_TEMP/podledger.log"
exec "{sys.executable}" -m podledger "$@"
"""
GH = """#!/bin/bash
echo "$*" >> "$RUNNER_TEMP/gh.log"
if [[ $* == *--method* ]]; then
  body=${*: -1}
  [[ -z $READ_ONLY ]] && cp "${body#body=@}" "$RUNNER_TEMP/posted.md"
elif [[ -e $RUNNER_TEMP/posted.md ]]; then
  echo 77
fi
"""


class Runner:
    def __init__(self, temp):
        self.temp = temp
        self.context = {"github.token": "token"}
        self.environment = {"GITHUB_REF": "refs/heads/main"}
        write(temp / "podledger/bin/podledger", PODLEDGER)
        write(temp / "bin/gh", GH)
        for program in ("podledger/bin/podledger", "bin/gh"):
            (temp / program).chmod(0o755)

    def check_out_pull_request(self, event="pull_request", repository="shop/manifests"):
        """The working tree is the change. Meanwhile main has gained a finding that the event does not know of."""
        self.context["github.event_name"] = event
        self.context["github.event.pull_request.base.sha"] = git("rev-parse", "HEAD").strip()
        self.context["github.event.pull_request.number"] = "5"
        self.context["github.event.pull_request.head.repo.full_name"] = repository
        git("checkout", "-b", "change")
        commit()
        self.context["github.event.pull_request.head.sha"] = git("rev-parse", "HEAD").strip()
        git("checkout", "-")
        write("my apps/meanwhile.yaml", pod("meanwhile", {"memory": "512m"}, namespace="other"))
        commit()
        git("config", "uploadpack.allowAnySHA1InWant", "true")
        git("merge", "--no-ff", "-m", "Trial merge", "change")
        git("update-ref", "refs/pull/5/merge", "HEAD")
        if event == "pull_request_target":
            git("reset", "--hard", "HEAD^")
        git("clone", "--depth=1", Path.cwd().as_uri(), str(self.temp / "clone"))
        os.chdir(self.temp / "clone")
        ref = "refs/pull/5/merge" if event == "pull_request" else "refs/heads/main"
        self.environment = {"GITHUB_REF": ref, "GITHUB_SHA": git("rev-parse", "HEAD").strip()}

    def text(self, name):
        return (self.temp / name).read_text() if (self.temp / name).exists() else ""

    def run(self, **inputs):
        """The exit status, and all that was printed."""
        inputs = {"sources": "my apps\n", "state": "quota.yaml"} | inputs
        context = self.context | {
            f"inputs.{name}": inputs.get(name, each["default"]) for name, each in ACTION["inputs"].items()
        }
        printed = ""
        for step in ACTION["runs"]["steps"]:
            is_wanted = context.get("steps.judge.outputs.report") or step["id"] != "comment"
            if step["id"] in ("python", "install") or not is_wanted:
                continue
            done = self._run_step(step, context)
            printed += done.stdout + done.stderr
            if done.returncode:
                break
        assert step["id"] == "verdict", printed
        return done.returncode, printed

    def _run_step(self, step, context):
        outputs = self.temp / "outputs"
        outputs.write_text("")
        environment = os.environ | self.environment
        environment |= {
            "PATH": f"{self.temp / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "RUNNER_TEMP": str(self.temp),
            "GITHUB_OUTPUT": str(outputs),
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary.md"),
            "GITHUB_REPOSITORY": "shop/manifests",
            "GITHUB_SERVER_URL": "https://example.invalid",
        }
        for name, text in step["env"].items():
            environment[name] = re.sub(r"\$\{\{ (\S+) }}", lambda match: context.get(match[1], ""), text)
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        for line in outputs.read_text().splitlines():
            name, _, value = line.partition("=")
            context[f"steps.{step['id']}.outputs.{name}"] = value
        return done


@pytest.fixture
def runner(tmp_path, monkeypatch):
    enter_repository(tmp_path, monkeypatch)
    write("my apps/web.yaml", app())
    write("my apps/old.yaml", pod("old", {"memory": "512m"}, namespace="other"))
    write("quota.yaml", resource_quota({"requests.cpu": "2"}))
    commit()
    return Runner(tmp_path / "runner")


def test_old_findings_pass_and_the_comment_is_kept_up_to_date(runner):
    write("my apps/web.yaml", app("400m"))
    runner.check_out_pull_request()
    for status, printed in (runner.run(), runner.run()):
        assert (status, "::error" in printed) == (0, False)
    assert "2 findings already at" in runner.text("summary.md")
    assert re.match(r"<!-- podledger default -->\n.*500m to 400m", runner.text("posted.md"), re.S)
    assert re.findall(r"--method (\S+ \S+)", runner.text("gh.log")) == [
        "POST repos/shop/manifests/issues/5/comments",
        "PATCH repos/shop/manifests/issues/comments/77",
    ]
    assert ["--fetch" in line for line in runner.text("podledger.log").splitlines()] == [True, True]


def test_a_change_to_no_workload_gets_no_comment_but_an_earlier_one_is_updated(runner):
    write("README.md", "Words.\n")
    runner.check_out_pull_request()
    assert (runner.run(fetch="false")[0], runner.text("posted.md")) == (0, "")
    assert "--fetch" not in runner.text("podledger.log")
    write(runner.temp / "posted.md", "1 rollout stalls")
    assert runner.run()[0] == 0
    assert runner.text("posted.md") == "<!-- podledger default -->\nThis pull request no longer changes any workload.\n"


def test_a_stalled_rollout_fails_even_if_no_comment_can_be_written(runner):
    write("my apps/web.yaml", app("600m"))
    runner.check_out_pull_request()
    runner.environment["READ_ONLY"] = "1"
    status, printed = runner.run()
    assert (status, "title=rollout-stalls" in printed, "No comment was written" in printed) == (1, True, True)
    assert "1 rollout stalls" in runner.text("summary.md")


@pytest.mark.parametrize("inputs", [{"fail-on": "never"}, {"ignore": "idle-init,\nrollout-stalls"}])
def test_it_can_only_warn(runner, inputs):
    write("my apps/web.yaml", app("600m"))
    runner.check_out_pull_request()
    assert (runner.run(**inputs)[0], "1 rollout stalls" in runner.text("posted.md")) == (0, True)


@pytest.mark.parametrize(("cpu", "status"), [("400m", 0), ("600m", 1)])
def test_pull_request_target_judges_the_change_and_leaves_the_base_checked_out(runner, cpu, status):
    write("my apps/web.yaml", app(cpu))
    runner.check_out_pull_request("pull_request_target", "someone/manifests")
    before = git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
    assert (runner.run()[0], f"500m to {cpu}" in runner.text("posted.md")) == (status, True)
    assert (git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD"), git("status", "--short")) == (before, "")


def test_pull_request_target_takes_no_link_and_no_command_from_a_fork(runner):
    Path("my apps/link.yaml").symlink_to("../quota.yaml")
    runner.check_out_pull_request("pull_request_target", "someone/manifests")
    for inputs, said in (({"args": "--allow-commands"}, "a fork's commands"), ({}, "A fork's symbolic link")):
        status, printed = runner.run(**inputs)
        assert (status, said in printed, runner.text("podledger.log")) == (2, True, "")


def test_a_merge_queue_has_a_base(runner):
    runner.context |= {"github.event_name": "merge_group"}
    runner.context["github.event.merge_group.base_sha"] = git("rev-parse", "HEAD").strip()
    write("my apps/web.yaml", app("400m"))
    commit()
    assert runner.run()[0] == 0
    write("my apps/web.yaml", app("600m"))
    commit()
    assert runner.run()[0] == 1


def test_the_change_that_fixes_a_broken_base_can_pass(runner):
    assert runner.run(base="HEAD", args="--fail-on nothing")[0] == 2
    write("my apps/web.yaml", app("1 core"))
    commit()
    write("my apps/web.yaml", app())
    Path("my apps/old.yaml").unlink()
    status, printed = runner.run(base="HEAD", sources="my apps/web.yaml")
    assert (status, "cannot be read, so every finding counts as new" in printed) == (0, True)


def test_a_push_has_no_base_and_bad_input_is_no_pass(runner):
    status, printed = runner.run()
    assert (status, printed.count("::error file=my apps/old.yaml")) == (1, 1)
    assert runner.run(sources="$(touch made)")[0] == 2
    assert not Path("made").exists()
