"""A loopback server with made-up price lists of three clouds."""

import gzip
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def aws(name, cpu, memory, price, **fields):
    pricing = {
        "eu-west-1": {"linux": {"ondemand": str(price), "spot_avg": str(price / 4)}, "emr": {"emr": "0.1"}},
        "us-east-1": {"linux": {"ondemand": "0"}, "mswin": {"ondemand": "9"}},
        "us-west-2": {"linux": {"ondemand": str(price * 2)}},
    }
    record = {"instance_type": name, "vCPU": cpu, "memory": memory, "arch": ["x86_64"], "generation": "current"}
    return record | {"GPU": 0, "vpc": {"max_enis": 4, "ips_per_eni": 15}, "pricing": pricing} | fields


AWS = [
    aws("m7i.xlarge", 4, 16, 0.2),
    aws("m7i.4xlarge", 16, 64, 0.9, max_pods=234),
    aws("m7g.xlarge", 4, 16, 0.16, arch=["arm64"]),
    aws("g5.xlarge", 4, 16, 1.0, GPU=1, GPU_model="NVIDIA A10G"),
    aws("inf2.xlarge", 4, 16, 0.8, GPU=1, GPU_model="AWS Inferentia2"),
    aws("t3.xlarge", 4, 16, 0.1),
    aws("m1.xlarge", 4, 15, 0.08, generation="previous"),
    aws("m7i.metal-24xl", 96, 384, 0.3),
    aws("mac2.metal", 8, 16, 0.04, arch=["arm64_mac"]),
]
AZURE_PLACE = {"regions": {"us-east": "East US"}, "pricing": {"us-east": {"linux": {"ondemand": 0.192}}}}
AZURE = [
    {"instance_type": "d4sv5", "pretty_name_azure": "Standard D4s v5", "vcpu": 4, "memory": 16, "arch": ["x64"]},
    {"instance_type": "d4psv5", "vcpu": 4, "memory": 16, "arch": [], "GPU": "0"},
    {"instance_type": "nc6sv3", "pretty_name_azure": "NC6s v3", "vcpu": 6, "memory": 112, "GPU": "1X V100"},
    {"instance_type": "b4ms", "vcpu": 4, "memory": 16},
    {"instance_type": "ds3v2", "vcpu": 4, "memory": 14},
]
GCP_PLACE = {"pricing": {"europe-west1": {"linux": {"ondemand": "0.15", "spot": "0.03"}}}}
GCP = [
    {"instance_type": "n2-standard-4", "vCPU": 4, "memory": 16},
    {"instance_type": "c4a-standard-4", "vCPU": 4, "memory": 16},
    {"instance_type": "e2-medium", "vCPU": 2, "memory": 4, "shared_cpu": True},
]


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers.get("Authorization")))
        body = self.server.bodies.get(self.path)
        self.send_response(404 if body is None else 200)
        body = gzip.compress(body or b"")
        self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(body)))
        for name, value in self.server.extra_headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if self.server.cuts else body)

    def log_message(self, *arguments):
        pass


@contextmanager
def price_mirror():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Mirror)
    server.requests, server.cuts, server.extra_headers = [], False, {}
    server.bodies = {
        "/instances.json": json.dumps(AWS).encode(),
        "/azure/instances.json": json.dumps([record | AZURE_PLACE for record in AZURE]).encode(),
        "/gcp/instances.json": json.dumps([record | GCP_PLACE for record in GCP]).encode(),
    }
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()
