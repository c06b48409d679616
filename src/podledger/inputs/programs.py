"""Runs the user's own helm and kubectl, which define what a chart or a Kustomize folder means."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Sequence

from podledger.model.errors import InputError, Problem


class ProgramFailed(Exception):
    """`said` may quote the program's input, so the caller must keep Secrets out of it."""

    def __init__(self, name: str, said: str) -> None:
        self.name = name
        self.said = said

    def problem(self, source: str) -> Problem:
        return Problem(f"{self.name} failed: {self.said}", f"run {self.name} on it until it succeeds", source)


def helm(verb: str, arguments: Sequence[str], source: str) -> bytes:
    """`source` is what needs it, for a message."""
    program = shutil.which("helm")
    if program is None:
        fix = "install helm, or render the chart elsewhere and pass its output"
        raise InputError([Problem("this needs Helm, and helm is not on PATH", fix, source)])
    return _output([program, verb, *arguments], f"helm {verb}", source)


def kustomize(arguments: Sequence[str], source: str) -> bytes:
    for name, verb in (("kubectl", "kustomize"), ("oc", "kustomize"), ("kustomize", "build")):
        if program := shutil.which(name):
            return _output([program, verb, *arguments], f"{name} {verb}", source)
    fix = "install kubectl, or build the folder elsewhere and pass its output"
    raise InputError([Problem("this needs Kustomize, and kubectl is not on PATH", fix, source)])


def _output(command: list[str], name: str, source: str) -> bytes:
    # With HELM_DEBUG, a failure would print the rendered Secrets. A short run need not collect its garbage so often.
    environment = {"GOGC": "400", **os.environ, "HELM_DEBUG": "false"}
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=environment, check=False)
    except OSError as error:
        raise InputError([Problem(f"{name} could not be run: {error.strerror}", "reinstall it", source)]) from None
    except ValueError:
        raise InputError([Problem(f"an argument for {name} has a null character", "remove it", source)]) from None
    if done.returncode:
        raise ProgramFailed(name, done.stderr.decode(errors="replace").strip())
    return done.stdout
