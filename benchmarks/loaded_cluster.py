"""A real API server that holds the Nodes and Pods of `generate`.

with loaded_cluster() as plane:
    side_by_side(raw_read(plane), [PODLEDGER, "nodes", *cluster_flags(plane)])
"""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest.mock import patch

from benchmarks import generate
from benchmarks.timing import kube_program
from tests.conformance.control_plane import ControlPlane
from tests.support import runtime_class

_WRITERS = 4


@contextmanager
def loaded_cluster(nodes=200):
    """With 30 Pods to a node. While it lasts, the kubectl on PATH is the one in $KUBE_BIN."""
    count = nodes * generate.PODS_PER_NODE
    pods = [generate.pod(index, count) for index in range(count)]
    with (
        ControlPlane(is_frugal=False) as plane,
        patch.dict(os.environ, PATH=os.environ["KUBE_BIN"] + os.pathsep + os.environ["PATH"]),
    ):
        plane.api.create(runtime_class("kata", {"cpu": "250m", "memory": "120Mi"}))
        for name in {pod["metadata"]["namespace"] for pod in pods}:
            plane.namespace(name)
        for index in range(nodes):
            plane.add_node(generate.node(index))
        with ThreadPoolExecutor(_WRITERS) as pool:
            clients = [plane.client() for _ in range(_WRITERS)]
            list(pool.map(_store, clients, (pods[start::_WRITERS] for start in range(_WRITERS))))
        yield plane


def _store(client, pods):
    for pod in pods:
        del pod["metadata"]["resourceVersion"]
        stored = client.create(pod)
        status = {key: value for key, value in pod["status"].items() if key != "qosClass"}
        if status["phase"] != "Pending":
            client.patch_status(stored, status)


def cluster_flags(plane):
    return ["--cluster", "--kubeconfig", plane.kubeconfig]


def raw_read(plane):
    """The least that any tool must do: one read of the Pods."""
    return [kube_program("kubectl"), "--kubeconfig", plane.kubeconfig, "get", "--raw", "/api/v1/pods"]
