"""A real Prometheus on loopback, from the programs in the folder that $PROMETHEUS_BIN names.

backfill(folder, lines)
with prometheus(folder, "--query.max-samples=5000") as server:
    run("rightsize", manifests, "--prometheus", server.url)
"""

import http.client
import os
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.conformance.client import wait_until
from tests.conformance.control_plane import _end_with_parent, _free_ports


class Running(NamedTuple):
    url: str
    pid: int


def program(name):
    """A missing one is an error, so that the proof cannot pass by being skipped."""
    path = Path(os.environ.get("PROMETHEUS_BIN", ""), name)
    if not os.environ.get("PROMETHEUS_BIN") or not os.access(path, os.X_OK):
        raise FileNotFoundError(f"{name} is not in $PROMETHEUS_BIN. `make conformance` installs it and sets that.")
    return path


def backfill(folder, lines):
    """Adds OpenMetrics lines, each series in order of time, to the database in `folder`."""
    with tempfile.NamedTemporaryFile("w") as text:
        text.writelines(lines)
        text.write("# EOF\n")
        text.flush()
        command = ["tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=168h", "-q", text.name, folder]
        subprocess.run([program("promtool"), *command], check=True, capture_output=True)


@contextmanager
def prometheus(folder, *flags):
    (port,) = _free_ports(1)
    with tempfile.NamedTemporaryFile("w") as config, tempfile.TemporaryFile("w+") as log:
        config.write("scrape_configs: []\n")
        config.flush()
        command = [
            program("prometheus"),
            f"--config.file={config.name}",
            f"--storage.tsdb.path={folder}",
            "--storage.tsdb.retention.time=100y",
            f"--web.listen-address=127.0.0.1:{port}",
            *flags,
        ]
        with subprocess.Popen(command, stdout=log, stderr=log, preexec_fn=_end_with_parent()) as process:

            def is_ready():
                if process.poll() is not None:
                    log.seek(0)
                    raise RuntimeError(f"prometheus ended: {log.read()[-1000:]}")
                try:
                    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
                        connection.request("GET", "/-/ready")
                        return connection.getresponse().status == 200
                except OSError:
                    return False

            try:
                wait_until(is_ready, "Prometheus")
                yield Running(f"http://127.0.0.1:{port}", process.pid)
            finally:
                process.kill()
