"""The docs' `sh` blocks, which assume the reader's own files, cluster and Prometheus, run against real ones."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.conformance.control_plane import wait_until
from tests.conformance.prometheus import prometheus
from tests.docs.test_examples import PAGES
from tests.price_mirror import price_mirror
from tests.support import ROOT, kube_object, limit_range, node, pod_spec, run, workload

CONTROL_PLANE = {"scheduler": True, "controllers": True}
RBAC = "rbac.authorization.k8s.io"
WEB = workload("web", pod_spec({"cpu": "500m", "memory": "256Mi"}), replicas=2)
LABELS = {"pool": "web", "topology.kubernetes.io/region": "eu-west-1", "topology.kubernetes.io/zone": "eu-west-1a"}
NOT_HERE = re.compile(r"^make|helm pull|kube-prometheus-stack|kubectl top|configz|--prometheus-service")
"""These need the internet, a kubelet or a Pod that runs, or are the tests' own commands."""


def commands():
    for page in PAGES:
        for number, block in enumerate(re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.M | re.S)):
            if lines := [line for line in block.splitlines() if not NOT_HERE.search(line)]:
                yield pytest.param(lines, id=f"{page.name}-{number}")


@pytest.fixture(scope="module")
def kubeconfig(plane):
    plane.namespace("shop")
    plane.api.create(yaml.safe_load((ROOT / "deploy/clusterrole.yaml").read_text()))
    role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "podledger"}
    deployer = [{"kind": "ServiceAccount", "name": "deployer", "namespace": "shop"}]
    plane.api.create(kube_object(f"{RBAC}/v1", "RoleBinding", "deployer", roleRef=role, subjects=deployer), "shop")
    plane.api.create(WEB, "shop")
    plane.add_node(node("worker-1", labels=LABELS))
    plane.api.create(WEB)
    wait_until(lambda: sum("nodeName" in pod["spec"] for pod in plane.api.list("Pod")) == 4)
    plane.make_ready(*plane.api.list("Pod"))
    config = plane.folder / "prod.kubeconfig"
    config.write_text(plane.kubeconfig.read_text().replace('"test"', '"prod"'))
    return config


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with prometheus(tmp_path_factory.mktemp("prometheus")) as running:
        yield running


@pytest.fixture(scope="module")
def prices():
    with price_mirror() as mirror:
        yield f"http://127.0.0.1:{mirror.server_port}/"


@pytest.fixture(scope="module")
def repository(tmp_path_factory, plane, kubeconfig):
    """Has a file of each name that the docs use."""
    folder = tmp_path_factory.mktemp("repository")
    (folder / "manifests").mkdir()
    for name in ("manifests/web.yaml", "web.yaml", "old.yaml", "new.yaml", "budgets.yaml", "train.yaml"):
        (folder / name).write_text(yaml.safe_dump(WEB))
    (folder / "limitrange.yaml").write_text(yaml.safe_dump(limit_range({"default": {"cpu": "1"}})))
    (folder / "token").write_text("made-up\n")
    shutil.copytree(ROOT / "tests/data/repositories/chart", folder / "chart")
    shutil.copy(ROOT / "examples/machines.csv", folder)
    shutil.copy(ROOT / "examples/rightsize/history.json", folder)
    state = [item for kind in ("Node", "Deployment", "ReplicaSet", "Pod") for item in plane.api.list(kind)]
    for name in ("cluster.json", "dump.json"):
        assert run("snapshot", "--state", state, "--to", folder / name).code == 0
    git = "git init -q && git add . && git -c user.name=me -c user.email=me@example.invalid commit -qm base"
    subprocess.run(f"{git} && git update-ref refs/remotes/origin/main HEAD", shell=True, cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("lines", list(commands()))
def test_each_command_gets_an_answer(lines, repository, kubeconfig, server, prices, tmp_path):
    folder = shutil.copytree(repository, tmp_path / "repository")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["KUBE_BIN"], os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "KUBECONFIG": str(kubeconfig), "HOME": str(tmp_path)}
    environment["PODLEDGER_MACHINES_URL"] = prices
    if any("--save history.json" in line for line in lines):
        (folder / "history.json").unlink()
    for line in lines:
        command = re.sub(r"--prometheus \S+", f"--prometheus {server.url}", line)
        command = re.sub(r"(?<= )(examples|deploy)/", lambda found: f"{ROOT}/{found[0]}", command)
        place = folder / "chart" if line.startswith("helm template .") else folder
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command], cwd=place, env=environment, capture_output=True, text=True
        )
        # Status 1 is an answer of podledger's too.
        assert done.returncode in ((0, 1) if line.startswith("podledger") else (0,)), f"{line}\n{done.stderr}"
        assert "Traceback" not in done.stderr
