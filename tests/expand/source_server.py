"""Git repositories and an OCI registry on loopback."""

import base64
import hashlib
import io
import json
import os
import subprocess
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml

from tests.checkouts import git
from tests.expand.trees import write

LOGIN = base64.b64encode(b"me:hunter2").decode()


def digest_of(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


class SourceServer(ThreadingHTTPServer):
    """`asked` has the paths that were asked for. An artifact below private/ needs LOGIN."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.host = folder, f"127.0.0.1:{self.server_port}"
        self.asked, self.files, self.tags = [], {}, {}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def commit(self, name, files, tag=None):
        """Returns the commit."""
        folder = self.folder / name
        write({folder / path: content for path, content in files.items()})
        for words in (["init", "-b", "main"], ["add", "-A"], ["commit", "-m", "more"], *[["tag", tag]] * bool(tag)):
            git("-C", str(folder), *words)
        return git("-C", str(folder), "rev-parse", "HEAD").strip()

    def push(self, name, tag, files):
        """Returns the digests of the manifest and of its layer."""
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as members:
            for path, content in files.items():
                data = yaml.safe_dump(content).encode()
                member = tarfile.TarInfo(path)
                member.size = len(data)
                members.addfile(member, io.BytesIO(data))
        layer = packed.getvalue()
        manifest = json.dumps({"schemaVersion": 2, "layers": [{"digest": digest_of(layer)}]}).encode()
        self.tags.setdefault(name, []).append(tag)
        self.files[f"/v2/{name}/tags/list"] = json.dumps({"tags": self.tags[name]}).encode()
        self.files[f"/v2/{name}/blobs/{digest_of(layer)}"] = layer
        for reference in (tag, digest_of(manifest)):
            self.files[f"/v2/{name}/manifests/{reference}"] = manifest
        return digest_of(manifest), digest_of(layer)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        authorization = self.headers.get("Authorization")
        if self.path.startswith("/token"):
            is_allowed = "private" not in self.path or authorization == f"Basic {LOGIN}"
            self._answer(200 if is_allowed else 401, b'{"token": "granted"}')
        elif not self.path.startswith("/v2/"):
            self._git()
        elif authorization != "Bearer granted":
            self._answer(401, b"", {"WWW-Authenticate": f'Bearer realm="http://{self.server.host}/token",service="s"'})
        else:
            self._answer(200 if self.path in self.server.files else 404, self.server.files.get(self.path, b""))

    do_POST = do_GET

    def _git(self):
        path, _, query = self.path.partition("?")
        variables = {
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "PATH_INFO": path,
            "QUERY_STRING": query,
        }
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        done = subprocess.run(
            ["git", "http-backend"], input=body, env=os.environ | variables, capture_output=True, cwd=Path("/")
        )
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self._answer(int(headers.pop("Status", "200")[:3]), content, headers)

    def _answer(self, status, content, headers=None):
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": str(len(content))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
