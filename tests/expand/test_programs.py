"""The programs that podledger starts have a time limit, and leave nothing behind."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support import run


@pytest.fixture
def hanging_helm(tmp_path, monkeypatch):
    """A chart, and a helm whose child writes its id and then sleeps."""
    for folder in ("bin", "chart", "scratch"):
        (tmp_path / folder).mkdir()
    (tmp_path / "chart/Chart.yaml").write_text("{apiVersion: v2, name: web, version: 1.0.0}")
    (tmp_path / "values.yaml").write_text("password: ENC[AES256_GCM,data:x]")  # makes a temporary file
    helm = tmp_path / "bin/helm"
    helm.write_text(f'#!/bin/sh\n[ "$1" = template ] || exit 0\n/bin/sleep 60 &\necho $! > {tmp_path}/pid\nwait\n')
    helm.chmod(0o755)
    monkeypatch.setenv("PATH", f"{helm.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "pid"


def eventually(condition):
    for _ in range(1500):
        if condition():
            return True
        time.sleep(0.02)
    return False


def has_ended(pid_file):
    try:
        return Path(f"/proc/{pid_file.read_text().strip()}/stat").read_text().split()[2] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_a_program_that_hangs_is_ended_with_its_children(hanging_helm, monkeypatch):
    monkeypatch.setenv("PODLEDGER_PROGRAM_TIMEOUT", "1")
    result = run("check", "chart")
    assert (result.code, "did not end within 1 seconds" in result.err) == (2, True)
    assert eventually(lambda: has_ended(hanging_helm))


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGINT, 130)])
def test_a_signal_leaves_no_process_and_no_file(hanging_helm, number, status):
    command = [sys.executable, "-m", "podledger", "check", "chart", "--values", "values.yaml"]
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        assert eventually(lambda: hanging_helm.exists() and hanging_helm.read_text())
        assert list(Path("scratch").iterdir())
        process.send_signal(number)
    assert process.returncode == status
    assert eventually(lambda: has_ended(hanging_helm))
    assert list(Path("scratch").iterdir()) == []
