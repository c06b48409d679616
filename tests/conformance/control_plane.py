"""A real Kubernetes control plane on loopback, from the programs in the folder that $KUBE_BIN names.

    with ControlPlane(scheduler=True, controllers=True) as plane:
        namespace = plane.namespace()
        plane.add_node(node("n1", cpu="4"))
        stored = plane.api.create(pod("web", {"cpu": "1"}), namespace)
        wait_until(lambda: plane.api.get("Pod", "web", namespace)["spec"].get("nodeName"))

There is no kubelet, so a Pod is Ready only after `make_ready`. There is no garbage collector or namespace controller
either, unless `controllers` names them. $KUBE_FEATURE_GATES, as in `PodLevelResources=true`, goes to every program.
"""

import base64
import ctypes
import functools
import http.client
import itertools
import json
import os
import re
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from tests.conformance.client import Client, Refused, path_of, wait_until
from tests.support import kube_object, pod_spec, resource_quota

__all__ = ["CONTROLLERS", "ControlPlane", "Refused", "program", "release", "wait_until"]

CONTROLLERS = ("resourcequota", "deployment", "replicaset", "daemonset", "statefulset", "job")
START_PATIENCE = 400
# A claim that is stored just before its volume would otherwise wait 15 s for the next round.
_QUICK_BINDER = "--pvclaimbinder-sync-period=1s"
# Several control planes share a few cores, so Go collects less often and keeps no idle threads spinning.
_FRUGAL = {"GOGC": "400", "GOMAXPROCS": "1"}
METRIC = re.compile(r"^kube_pod_resource_(request|limit)\{(.*)\} (\S+)$", re.MULTILINE)


def program(name):
    """The path of a program in $KUBE_BIN. A missing one is an error, so that the proof cannot pass by being skipped."""
    path = Path(os.environ.get("KUBE_BIN", ""), name)
    if not os.environ.get("KUBE_BIN") or not os.access(path, os.X_OK):
        raise FileNotFoundError(f"{name} is not in $KUBE_BIN. `make conformance` installs it and sets the variable.")
    return path


@functools.cache
def release():
    """That of the programs in $KUBE_BIN, as in "1.34"."""
    printed = subprocess.run([program("kube-apiserver"), "--version"], capture_output=True, text=True, check=True)
    return re.search(r"\d+\.\d+", printed.stdout)[0]


def _free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def _end_with_parent():
    """What a child runs first, so that it ends even when the test run is killed."""
    if sys.platform != "linux":
        return None
    prctl, set_parent_death_signal = ctypes.CDLL(None).prctl, 1
    return lambda: prctl(set_parent_death_signal, signal.SIGKILL)


class _PortTaken(Exception):
    """Another program took a port between our finding it free and the start."""


class ControlPlane:
    """etcd and kube-apiserver, and on request kube-scheduler and kube-controller-manager.

    `controllers` is True for `CONTROLLERS`, or a list of names. `users` are names that get a token and no rights: bind
    roles to them, and use `client(user)` or `kubeconfig_for(user)`. `api_server_flags` are passed as they are.
    A benchmark turns `is_frugal` off, so that the server answers on all cores as a real one does.

    Once started: `api` is the administrator's `Client`, `kubeconfig` the administrator's file, `url` the server's
    address, `version` its release as in "1.34", and `folder` a temporary folder that goes away with it.
    """

    def __init__(
        self,
        *,
        scheduler=False,
        controllers=False,
        users=(),
        feature_gates=None,
        api_server_flags=(),
        disabled_plugins=("ServiceAccount", "TaintNodesByCondition"),
        is_frugal=True,
    ):
        self._go_settings = _FRUGAL if is_frugal else {}
        self.feature_gates = os.environ.get("KUBE_FEATURE_GATES", "") if feature_gates is None else feature_gates
        self.tokens = {user: secrets.token_hex(16) for user in ("admin", *users)}
        self._wants_scheduler = scheduler
        self._controllers = CONTROLLERS if controllers is True else controllers
        self._api_server_flags = api_server_flags
        self._disabled_plugins = disabled_plugins
        self._numbers = itertools.count(1)

    def __enter__(self):
        for _ in range(3):
            with suppress(_PortTaken), ExitStack() as self._stack:
                self._start()
                self._stack = self._stack.pop_all()
                return self
        raise RuntimeError("three times in a row, another program took a port that was free")

    def __exit__(self, *_):
        self._stack.close()

    def client(self, user="admin"):
        """A new connection, which is closed with the control plane."""
        return self._connect(self._port, self._certificate, self.tokens[user])

    def kubeconfig_for(self, user, namespace="default"):
        """The path of a kubeconfig whose one context, `test`, is this user on this server."""
        authority = base64.b64encode(self._certificate.read_bytes()).decode()
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": self.url, "certificate-authority-data": authority}}],
            "users": [{"name": user, "user": {"token": self.tokens[user]}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": user, "namespace": namespace}}],
        }
        path = self.folder / f"{user}-{namespace}.kubeconfig"
        path.write_text(json.dumps(config))
        return path

    def namespace(self, name=None, labels=None):
        """Creates a namespace, with a new name unless one is given, and returns the name."""
        metadata = {"name": name or f"test-{next(self._numbers)}", "labels": labels or {}}
        return self.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})["metadata"]["name"]

    def add_node(self, node):
        """Stores a Node, such as one from `tests.support.node`, as Ready unless it has conditions of its own."""
        status = {"conditions": [{"type": "Ready", "status": "True"}]} | node.get("status", {})
        return self.api.create(node | {"status": status})

    def add_quota(self, quota, namespace=None):
        """Stores a ResourceQuota, and waits until admission has it with the controller's first count."""
        metadata = self.api.create(quota, namespace)["metadata"]

        def counted():
            stored = self.api.get("ResourceQuota", metadata["name"], metadata["namespace"])
            return stored["status"].get("hard", {}).keys() == stored["spec"].get("hard", {}).keys() and stored

        stored = wait_until(counted, "the quota controller")
        self._await_quota_admission(metadata["namespace"])
        return stored

    def _await_quota_admission(self, namespace):
        """Until its cache has a quota, admission lets Pods in uncounted. It hears of quotas in order."""
        name = f"marker-{secrets.token_hex(4)}"
        marker = self.api.create(resource_quota({"count/podtemplates": "0"}, name), namespace)
        probe = kube_object("v1", "PodTemplate", "probe", template={"spec": pod_spec()})

        def is_refused():
            try:
                self.api.create(probe, namespace, dryRun="All")
            except Refused as refusal:
                return name in refusal.message
            return False

        wait_until(is_refused, "quota admission")
        self.api.delete(marker)

    def make_ready(self, *pods):
        """Does for stored Pods what a kubelet would. One that has gone in the meantime is passed over."""
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        ready = [{"type": kind, "status": "True", "lastTransitionTime": now} for kind in ("ContainersReady", "Ready")]
        for pod in pods:
            try:
                self.api.patch(pod, {"status": {"phase": "Running", "conditions": ready}}, "status", strategic=True)
            except Refused as refusal:
                if refusal.code != 404:
                    raise

    def evict(self, pod):
        """Asks the eviction API, as `kubectl drain` does. False if a PodDisruptionBudget stands in the way."""
        name, namespace, uid = (pod["metadata"][key] for key in ("name", "namespace", "uid"))
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": uid}}
        body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}, "deleteOptions": options}
        try:
            self.api.request("POST", f"{path_of('Pod', namespace, name)}/eviction", body)
        except Refused as refusal:
            if refusal.code != 429 and "more than one PodDisruptionBudget" not in refusal.message:
                raise
            return False
        return True

    def await_scheduling(self, pod):
        """The node that the scheduler chose for a stored Pod and None, or None and the scheduler's message."""

        def decided():
            stored = self.api.get("Pod", pod["metadata"]["name"], pod["metadata"]["namespace"])
            if "nodeName" in stored["spec"]:
                return stored["spec"]["nodeName"], None
            conditions = stored["status"].get("conditions", ())
            return next(((None, each["message"]) for each in conditions if each.get("reason") == "Unschedulable"), None)

        return wait_until(decided, "the scheduler")

    def cut_back_off(self, kind, namespaces=None):
        """Any change to its object makes a controller try again at once."""
        for item in self.api.list(kind):
            if namespaces is None or item["metadata"]["namespace"] in namespaces:
                self.api.patch(item, {"metadata": {"annotations": {"example.invalid/tried": str(time.time())}}})

    def scheduler_figures(self):
        """The scheduler's own count, as {(namespace, pod): {"requests": {resource: amount}, "limits": {...}}}.

        Amounts are floats in cores, bytes or pieces. It leaves out zeros, and so Pods that ask for nothing.
        """
        figures = {}
        for side, labels, amount in METRIC.findall(self._scheduler.request("GET", "/metrics/resources")):
            label = dict(re.findall(r'(\w+)="([^"]*)"', labels))
            sides = figures.setdefault((label["namespace"], label["pod"]), {"requests": {}, "limits": {}})
            sides[f"{side}s"][label["resource"]] = float(amount)
        return figures

    @contextmanager
    def controllers_paused(self):
        """Leaves a quota's use to admission. The controller can recount from a cache that lacks the newest Pod, and
        admission then lets in one too many."""
        process = self._processes["kube-controller-manager"]
        process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            process.send_signal(signal.SIGCONT)

    def kill_api_server(self):
        self._end(self._processes["kube-apiserver"])

    def log(self, name):
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def _start(self):
        self.folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="control-plane-")))
        self._processes = {}
        etcd, peer, self._port, scheduler = _free_ports(4)
        self.url = f"https://127.0.0.1:{self._port}"
        self._start_etcd(f"http://127.0.0.1:{etcd}", f"http://127.0.0.1:{peer}")
        self._start_api_server(f"http://127.0.0.1:{etcd}")
        self.kubeconfig = self.kubeconfig_for("admin")
        as_client = [f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--bind-address=127.0.0.1"]
        as_client += ["--kube-api-qps=2000", "--kube-api-burst=2000", f"--feature-gates={self.feature_gates}"]
        if self._controllers:
            controllers = f"--controllers={','.join(self._controllers)}"
            self._run("kube-controller-manager", *as_client, "--secure-port=0", controllers, _QUICK_BINDER)
        if self._wants_scheduler:
            self._run(
                "kube-scheduler",
                *as_client,
                f"--secure-port={scheduler}",
                f"--cert-dir={self.folder}",
                "--authorization-always-allow-paths=/healthz,/metrics,/metrics/resources",
            )
            self._scheduler = self._await_server(scheduler, self.folder / "kube-scheduler.crt", "/healthz")
        if "resourcequota" in (self._controllers or ()):
            self._await_quota_controller()

    def _start_etcd(self, url, peer):
        self._run(
            "etcd",
            f"--data-dir={self.folder / 'etcd'}",
            f"--listen-client-urls={url}",
            f"--advertise-client-urls={url}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            "--unsafe-no-fsync",
        )
        self._await(lambda: "ready to serve client requests" in self.log("etcd"), "etcd")

    def _start_api_server(self, etcd):
        groups = {"admin": ",system:masters"}
        rows = [f"{token},{user},{user}{groups.get(user, '')}\n" for user, token in self.tokens.items()]
        (self.folder / "tokens.csv").write_text("".join(rows))
        self._certificate = self.folder / "apiserver.crt"
        # The server makes this key for TLS before it reads the one for service accounts, so one key does for both.
        key = self.folder / "apiserver.key"
        self._run(
            "kube-apiserver",
            f"--etcd-servers={etcd}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self._port}",
            "--endpoint-reconciler-type=none",
            "--enable-priority-and-fairness=false",
            f"--cert-dir={self.folder}",
            f"--token-auth-file={self.folder / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-cluster-ip-range=10.96.0.0/16",
            f"--disable-admission-plugins={','.join(self._disabled_plugins)}",
            f"--feature-gates={self.feature_gates}",
            *self._api_server_flags,
        )
        self.api = self._await_server(self._port, self._certificate, "/readyz", self.tokens["admin"])
        self._await(lambda: self.api.get("Namespace", "default"), "the default namespace")
        # conda-forge's builds do not all fill in the major and minor fields.
        self.version = re.search(r"\d+\.\d+", self.api.request("GET", "/version")["gitVersion"])[0]

    def _await_quota_controller(self):
        metadata = {"name": "start", "namespace": "default"}
        probe = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": {"hard": {"pods": "1"}}}
        self.api.create(probe)
        self._await(lambda: self.api.get("ResourceQuota", "start")["status"].get("used"), "the quota controller")
        self.api.delete(probe)

    def _await_server(self, port, certificate, path, token=None):
        self._await(lambda: certificate.with_suffix(".key").exists(), certificate.stem)
        client = self._connect(port, certificate, token)

        def answers():
            try:
                return client.request("GET", path)
            except (OSError, http.client.HTTPException, Refused):
                return False

        self._await(answers, certificate.stem)
        return client

    def _await(self, probe, what):
        def while_all_run():
            for name, process in self._processes.items():
                if process.poll() is not None:
                    log = self.log(name)
                    error = _PortTaken if "address already in use" in log else RuntimeError
                    raise error(f"{name} ended with status {process.returncode}:\n{log[-3000:]}")
            return probe()

        wait_until(while_all_run, what, START_PATIENCE)

    def _connect(self, port, certificate, token):
        client = Client(port, certificate, token)
        self._stack.callback(client.close)
        return client

    def _run(self, name, *flags):
        with (self.folder / f"{name}.log").open("wb") as log:
            # An environment of its own keeps the user's proxy, kubeconfig and ETCD_* settings out.
            self._processes[name] = process = subprocess.Popen(
                [program(name).absolute(), *flags],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={"HOME": str(self.folder), **self._go_settings},
                preexec_fn=_end_with_parent(),
            )
        self._stack.callback(self._end, process)

    @staticmethod
    def _end(process):
        process.kill()
        process.wait()
