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
        write(temp / "podledger/bin/podledger", f'#!/bin/sh\nexec "{sys.executable}" -m podledger "$@"\n')
        write(temp / "bin/gh", GH)
        for program in ("podledger/bin/podledger", "bin/gh"):
            (temp / program).chmod(0o755)

    def check_out_pull_request(self):
        """The working tree is the change. Meanwhile main has gained a finding that the event does not know of."""
        self.context["github.event.pull_request.base.sha"] = git("rev-parse", "HEAD").strip()
        self.context["github.event.pull_request.number"] = "5"
        git("checkout", "-b", "change")
        commit()
        git("checkout", "-")
        write("my apps/meanwhile.yaml", pod("meanwhile", {"memory": "512m"}, namespace="other"))
        commit()
        git("config", "uploadpack.allowAnySHA1InWant", "true")
        git("merge", "--no-ff", "-m", "Trial merge", "change")
        git("clone", "--depth=1", Path.cwd().as_uri(), str(self.temp / "clone"))
        os.chdir(self.temp / "clone")
        self.environment = {"GITHUB_REF": "refs/pull/5/merge", "GITHUB_SHA": git("rev-parse", "HEAD").strip()}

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
    assert runner.run() == runner.run() == (0, "")
    assert "2 findings already at" in (runner.temp / "summary.md").read_text()
    assert re.match(r"<!-- podledger default -->\n.*500m to 400m", (runner.temp / "posted.md").read_text(), re.S)
    assert re.findall(r"--method (\S+ \S+)", (runner.temp / "gh.log").read_text()) == [
        "POST repos/shop/manifests/issues/5/comments",
        "PATCH repos/shop/manifests/issues/comments/77",
    ]


def test_a_stalled_rollout_fails_even_if_no_comment_can_be_written(runner):
    write("my apps/web.yaml", app("600m"))
    runner.check_out_pull_request()
    runner.environment["READ_ONLY"] = "1"
    status, printed = runner.run(**{"check-args": "--ignore rollout-stalls"})
    assert (status, "diff failed this change" in printed, "No comment was written" in printed) == (1, True, True)
    assert "1 rollout stalls" in (runner.temp / "summary.md").read_text()


def test_only_a_broken_base_excuses_a_diff_that_cannot_run(runner):
    assert runner.run(base="HEAD", args="--fail-on nothing")[0] == 2
    write("my apps/web.yaml", app("1 core"))
    commit()
    write("my apps/web.yaml", app())
    Path("my apps/old.yaml").unlink()
    status, printed = runner.run(base="HEAD")
    assert (status, "There is no diff" in printed) == (0, True)


def test_a_push_has_no_base_and_bad_input_is_no_pass(runner):
    status, printed = runner.run()
    assert (status, printed.count("::error file=my apps/old.yaml")) == (1, 1)
    assert runner.run(sources="$(touch made)")[0] == 2
    assert not Path("made").exists()
