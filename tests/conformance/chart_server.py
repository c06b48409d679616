"""A chart repository and an OCI registry on loopback, which serve the same charts."""

import hashlib
import io
import json
import re
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml

from tests.expand.trees import chart

_MANIFEST = "application/vnd.oci.image.manifest.v1+json"


def archive(name, version, cpu):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as members:
        for path, content in chart(name, name, version, cpu).items():
            data = (content if isinstance(content, str) else yaml.safe_dump(content)).encode()
            member = tarfile.TarInfo(path)
            member.size = len(data)
            members.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def _digest(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


class ChartServer(ThreadingHTTPServer):
    """`versions` gives each version of the chart its default cpu. `asked` has the paths that were asked for."""

    def __init__(self, name, versions):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.asked, self.files = [], {}
        entries = []
        for version, cpu in versions.items():
            definition = {"apiVersion": "v2", "name": name, "version": version}
            entries.append(definition | {"urls": [f"{name}-{version}.tgz"]})
            self.files[f"/{name}-{version}.tgz"] = archive(name, version, cpu)
            self._add_to_registry(f"/v2/charts/{name}", definition, self.files[f"/{name}-{version}.tgz"])
        self.files["/index.yaml"] = json.dumps({"apiVersion": "v1", "entries": {name: entries}}).encode()
        self.files[f"/v2/charts/{name}/tags/list"] = json.dumps({"name": name, "tags": list(versions)}).encode()
        self.files["/v2/"] = b"{}"

    def _add_to_registry(self, path, definition, content):
        def blob(media_type, data):
            self.files[f"{path}/blobs/{_digest(data)}"] = data
            return {"mediaType": f"application/vnd.cncf.helm.{media_type}", "digest": _digest(data), "size": len(data)}

        config, layer = (
            blob("config.v1+json", json.dumps(definition).encode()),
            blob("chart.content.v1.tar+gzip", content),
        )
        manifest = json.dumps(
            {"schemaVersion": 2, "mediaType": _MANIFEST, "config": config, "layers": [layer]}
        ).encode()
        for reference in (definition["version"], _digest(manifest)):
            self.files[f"{path}/manifests/{reference}"] = manifest

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = re.sub(r"\?.*", "", self.path)
        self.server.asked.append(path)
        content = self.server.files.get(path, b"")
        self.send_response(200 if content else 404)
        self.send_header("Content-Type", _MANIFEST if "/manifests/" in path else "application/octet-stream")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Docker-Content-Digest", _digest(content))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass
