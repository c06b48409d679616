"""A failure of the machine is exit 2 with a message: 0 would pass a gate, and 1 would read as a failed check."""

import fcntl
import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest

from podledger.inputs.formats.limits import STREAM_BYTES
from tests.support import ROOT, pod, run

PODLEDGER = [sys.executable, "-m", "podledger"]
SHOP = ROOT / "examples/shop.yaml"
pytestmark = pytest.mark.skipif(not Path("/dev/full").exists(), reason="these need Linux")


def shell(line, folder, unbuffered=""):
    script = f'podledger() {{ {shlex.join(PODLEDGER)} "$@"; }}; {line}'
    environment = os.environ | {"SHOP": str(SHOP), "PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(["bash", "-c", script], cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("line", "unbuffered", "words"),
    [
        ("ulimit -f 1; podledger $SHOP -o json > out.json", "1", "standard output: File too large"),
        ("podledger check $SHOP > /dev/full", "", "standard output: No space left"),
        ("podledger --version > /dev/full", "1", "standard output: No space left"),
        ("podledger $SHOP >&-", "", "standard output: it is closed"),
        ("mkdir gone; cd gone; rmdir ../gone; podledger check $SHOP", "", "working folder no longer exists"),
        ("mkdir gone; cd gone; rmdir ../gone; podledger app.yaml", "", "working folder no longer exists"),
        (f"ulimit -f 1; yes '#' | head -c {STREAM_BYTES + 9} | podledger", "", "set TMPDIR"),
        ("podledger plan $SHOP --machines - <&-", "", "<stdin>"),
        ("podledger 0> write-only", "", "Bad file descriptor"),
    ],
)
def test_the_cause_is_named(line, unbuffered, words, tmp_path):
    done = shell(line, tmp_path, unbuffered)
    assert (done.returncode, words in done.stderr, "Traceback" in done.stderr) == (2, True, False), done.stderr


@pytest.mark.parametrize("args", ["no-such.yaml", "--no-such", "check $SHOP -o csv --fail-on never"])
def test_a_message_that_is_lost_is_a_failure(args, tmp_path):
    assert shell(f"podledger {args} 2> /dev/full", tmp_path).returncode == 2


def test_a_closed_standard_error_leaves_the_result_clean(tmp_path):
    done, usual = shell("podledger check $SHOP -o csv 2>&-", tmp_path), run("check", SHOP, "-o", "csv")
    assert (done.returncode, done.stdout, bool(usual.err)) == (0, usual.out, True)


def test_a_reader_that_leaves_changes_no_status():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*PODLEDGER, SHOP, "-o", "csv"], stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == 0


def test_pipes_that_do_not_block_lose_nothing():
    (source, feed), (result, sink) = os.pipe(), os.pipe()
    fcntl.fcntl(sink, fcntl.F_SETPIPE_SZ, 4096)
    os.set_blocking(source, False)
    os.set_blocking(sink, False)
    with subprocess.Popen([*PODLEDGER, "-o", "json"], stdin=source, stdout=sink) as process:
        os.close(source)
        os.close(sink)
        for number in range(20):
            os.write(feed, f"---\n{json.dumps(pod(f'web-{number}'))}\n".encode())
            time.sleep(0.04)
        os.close(feed)
        with os.fdopen(result) as text:
            assert len(json.load(text)["workloads"]) == 20
    assert process.returncode == 0


@pytest.mark.parametrize(("error", "words"), [("MemoryError", "not enough memory"), ("KeyError", "fault of its own")])
def test_no_exception_reads_as_a_failed_check(error, words):
    program = f"from podledger.cli import main, start\ndef fail(*_, **__): raise {error}\nmain.main = fail\nstart.run()"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, words in done.stderr) == (2, True)
