"""Real clients, old and new, against a gateway that tells its clusters apart by the URL's path, as Rancher does."""

import base64
import json
import os
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from podledger.inputs.cluster import listing
from tests.conformance.control_plane import Refused, program
from tests.support import ROOT, node, report, run

PREFIX = "/k8s/clusters/c-1"
OLD_KUBECTL = Path(os.environ.get("OLD_KUBECTL", ROOT / ".tools/kubectl-1.33.4/bin/kubectl"))
KUBERC = """
apiVersion: kubectl.config.k8s.io/v1beta1
kind: Preference
defaults:
- command: get
  options:
  - {name: output, default: wide}
  - {name: selector, default: team=mine}
  - {name: watch, default: "true"}
"""


class Gateway(BaseHTTPRequestHandler):
    """Under `PREFIX` is the real API server. At the root is the gateway's own cluster, which has no Node."""

    def do_GET(self):
        server = self.server
        with server.lock:
            server.paths.append(self.path)
            if self.headers["Authorization"] != "Bearer for-the-gateway":
                code, body = 401, {}
            elif server.faults and "/nodes" in self.path:
                code, body = server.faults.pop()
            elif not self.path.startswith(f"{PREFIX}/"):
                code, body = 200, {"groups": [], "items": [], "gitVersion": "v1.30.0"}
            else:
                try:
                    code, body = 200, server.api.request("GET", self.path.removeprefix(PREFIX))
                except Refused as refusal:
                    code, body = refusal.code, {}
        data = json.dumps(body).encode()
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def plane(plane):
    plane.add_node(node("behind-the-gateway"))
    return plane


@pytest.fixture
def gateway(plane, tmp_path, monkeypatch):
    """It borrows the API server's certificate. Its kubeconfig has it as the context `far`, which is not current."""
    certificate = plane.folder / "apiserver.crt"
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Gateway) as server:
        server.server_names = set()
        tls.sni_callback = lambda _socket, name, _context: server.server_names.add(name)
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.api, server.lock, server.paths, server.faults = plane.client(), threading.Lock(), [], []
        cluster = {
            "server": f"https://127.0.0.1:{server.server_port}{PREFIX}",
            "certificate-authority-data": base64.b64encode(certificate.read_bytes()).decode(),
            "tls-server-name": "kubernetes.default",
        }
        config = json.loads(plane.kubeconfig.read_text())
        config["clusters"].append({"name": "far", "cluster": cluster})
        config["users"].append({"name": "far", "user": {"token": "for-the-gateway"}})
        config["contexts"].append({"name": "far", "context": {"cluster": "far", "user": "far"}})
        (tmp_path / "kubeconfig").write_text(json.dumps(config))
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
        monkeypatch.setenv("HOME", str(tmp_path))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(params=["1.33", "the control plane's"])
def kubectl(request, monkeypatch):
    path = OLD_KUBECTL if request.param == "1.33" else program("kubectl")
    assert path.exists(), f"{path} is missing. `make conformance` installs it."
    monkeypatch.setenv("PATH", str(path.absolute().parent), prepend=os.pathsep)
    return path


def node_names(*flags):
    return [each["name"] for each in report("nodes", "--cluster", *flags)["nodes"]]


def test_the_old_client_drops_the_path(gateway):
    subprocess.run([OLD_KUBECTL, "--context=far", "get", "--raw", "/version"], check=True, capture_output=True)
    assert gateway.paths == ["/version"]


def test_every_request_goes_to_the_cluster_of_the_context(gateway, kubectl):
    assert node_names("--context", "far") == ["behind-the-gateway"]
    assert all(path.startswith((f"{PREFIX}/api", f"{PREFIX}/version")) for path in gateway.paths)
    assert gateway.server_names == {"kubernetes.default"}


def test_a_kuberc_does_no_harm(gateway, kubectl, tmp_path):
    (tmp_path / ".kube").mkdir()
    (tmp_path / ".kube/kuberc").write_text(KUBERC)
    assert node_names("--context", "far") == node_names() == ["behind-the-gateway"]


def test_a_passing_500_is_waited_out(gateway, kubectl, monkeypatch):
    monkeypatch.setattr(listing, "PAUSES", (0, 0, 0))
    status = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 500}
    faults = [(500, status | {"message": "etcdserver: leader changed"}), (500, "oops"), (502, "bad gateway")]
    gateway.faults += faults
    assert node_names("--context", "far") == ["behind-the-gateway"]
    gateway.faults += faults * 2
    result = run("nodes", "--cluster", "--context", "far")
    assert (result.code, result.out) == (2, "")
    assert "kept failing" in result.err
