"""`python -m tests.action.lint` runs actionlint on action.yml and on the example workflows.

actionlint reads an action's inputs when a workflow uses it, but not its steps. So those are also given to it as a
reusable workflow, which has the same `inputs`.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from tests.support import ROOT

EXAMPLES = ("github-workflow.yml", "code-scanning.yml")


def as_workflow(action):
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}
    return {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}


def lint():
    if not shutil.which("shellcheck"):  # actionlint would skip the scripts, and say nothing
        sys.exit("shellcheck is not on PATH")
    with tempfile.TemporaryDirectory() as folder:
        workflows = Path(folder, ".github/workflows")
        workflows.mkdir(parents=True)
        Path(folder, ".git").mkdir()
        shutil.copy(ROOT / "action.yml", folder)
        action = yaml.safe_load((ROOT / "action.yml").read_text())
        (workflows / "steps-of-action.yml").write_text(yaml.safe_dump(as_workflow(action), sort_keys=False))
        for name in EXAMPLES:
            text = (ROOT / "examples/gate" / name).read_text()
            (workflows / name).write_text(text.replace("uses: your-org/podledger@main", "uses: ./"))
        return subprocess.run(["actionlint"], cwd=folder).returncode


if __name__ == "__main__":
    sys.exit(lint())
