"""Generated rollouts, through the real controllers and scheduler, against the verdict of `podledger diff`.

The test plays the kubelet: it makes bound Pods Ready and removes terminating ones. All rollouts run side by side, each
in a namespace and on nodes of its own. A larger $CONFORMANCE_SCALE adds batches, each with a control plane.
"""

import copy
import os
import random
import re
import time

import pytest

from podledger.model.quantity import parse
from tests.conformance.comparison import scaled
from tests.conformance.control_plane import wait_until
from tests.support import container, node, pod_spec, report, resource_quota, run, sidecar, workload

CONTROL_PLANE = {"scheduler": True, "controllers": True}
FIRST_SEED, CASES = 5, 36
KINDS = ("Deployment", "Deployment", "StatefulSet", "DaemonSet")
STILL = 2
"""Seconds for which a stuck rollout must stay as it is, while its controller is made to try again."""


def strategy(kind, draw):
    if kind == "StatefulSet":
        return {"podManagementPolicy": draw.choice(["OrderedReady", "Parallel"])}
    if kind == "DaemonSet":
        surge, unavailable = draw.choice([(0, 1), (1, 0), (1, 0), ("50%", 0)])
        return {"updateStrategy": {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}}
    surge, unavailable = draw.choice([(1, 0), (1, 0), ("25%", "25%"), (0, 1), (2, 1), ("100%", 0), (None, None)])
    rolling = {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}
    return {"strategy": {"type": "Recreate"} if surge is None else rolling}


class Rollout:
    """Nodes are alike, or there is one, so that the scheduler's ties cannot change where it sticks."""

    def __init__(self, name, draw, limit):
        self.name, self.limit = name, limit
        self.kind = kind = draw.choice(KINDS)
        self.replicas = replicas = draw.randint(2, 4)
        old = draw.choice([200, 500])
        new = draw.choice([old, old, old + 100, old * 2, old - 100])
        room = draw.choice([0, new - 1, new, max(0, replicas * (new - old)), replicas * new])
        extra, count, cpu, self.quota = {}, replicas if kind == "DaemonSet" else 1, 64_000, None
        if limit == "quota":
            self.quota = resource_quota({"requests.cpu": f"{replicas * old + room}m"}, namespace=name)
        elif kind == "DaemonSet" or draw.random() < 0.6:
            cpu = replicas * old // count + room
        else:
            count = replicas + draw.choice([0, 0, 1])
            term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}
            extra = {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}
        self.nodes = [node(f"{name}-{n}", f"{cpu}m", labels={"pool": name}) for n in range(count)]
        fields = strategy(kind, draw) | ({} if kind == "DaemonSet" else {"replicas": replicas})

        def version(milli, tag):
            app = container(requests={"cpu": f"{milli}m"}, image=f"example.invalid/app:{tag}")
            spec = pod_spec(containers=[app], nodeSelector={"pool": name}, **extra)
            return workload("web", spec, kind=kind, namespace=name, **copy.deepcopy(fields))

        self.old, self.new = version(old, 1), version(new, 2)
        around = [*self.nodes, *filter(None, [self.quota])]
        self.ours = report("diff", [*around, self.old], [*around, self.new])["changes"][0]["rollout"]
        self.stalls = self.ours["verdict"] == "stalls"
        self.is_spoilt = False

    def __repr__(self):
        return f"{self.name}: {self.ours} for {self.new['spec']} under {self.quota or self.nodes[0]['status']}"

    def create(self, plane):
        plane.namespace(self.name)
        for found in self.nodes:
            plane.add_node(found)
        if self.quota:
            plane.add_quota(self.quota)
        plane.api.create(self.old)

    def counts(self, pods):
        """Updated, old, Pending and not yet Ready or gone."""
        updated = sum(pod["spec"]["containers"][0]["image"].endswith(":2") for pod in pods)
        pending = sum("nodeName" not in pod["spec"] for pod in pods)
        busy = sum(pod["status"]["phase"] != "Running" or "deletionTimestamp" in pod["metadata"] for pod in pods)
        if self.quota:
            # The quota controller can recount just before a new Pod reaches its cache, and then lets in one too many.
            used = sum(parse(pod["spec"]["containers"][0]["resources"]["requests"]["cpu"]) for pod in pods)
            self.is_spoilt |= used > parse(self.quota["spec"]["hard"]["requests.cpu"])
        return updated, len(pods) - updated, pending, busy - pending

    def fix(self, plane, advice):
        if found := re.fullmatch(r"raise requests.cpu of ResourceQuota \S+ from \S+ to (\S+)", advice):
            hard = self.quota["spec"]["hard"]
            hard["requests.cpu"] = found[1]
            plane.api.patch(self.quota, {"spec": {"hard": hard}})
        elif found := re.match(r"set maxSurge to (\d+) and maxUnavailable to (\d+)", advice):
            rolling = {"rollingUpdate": {"maxSurge": int(found[1]), "maxUnavailable": int(found[2])}}
            plane.api.patch(
                self.new, {"spec": {"strategy" if self.kind == "Deployment" else "updateStrategy": rolling}}
            )
        else:
            count = re.fullmatch(r"add (a|\d+) nodes? like \S+", advice)[1]
            cpu = self.nodes[0]["status"]["allocatable"]["cpu"]
            for number in range(1 if count == "a" else int(count)):
                plane.add_node(node(f"{self.name}-added-{number}", cpu, labels={"pool": self.name}))


def play_kubelet(plane):
    """Returns the Pods that it found, by namespace."""
    pods = {}
    for pod in plane.api.list("Pod"):
        pods.setdefault(pod["metadata"]["namespace"], []).append(pod)
        if "deletionTimestamp" in pod["metadata"]:
            remove(plane, pod)
        elif "nodeName" in pod["spec"] and pod["status"]["phase"] != "Running":
            plane.make_ready(pod)
    return pods


def remove(plane, pod):
    stored = plane.api.get("Pod", pod["metadata"]["name"], pod["metadata"]["namespace"])
    if stored and "deletionTimestamp" in stored["metadata"]:
        plane.api.delete(stored)


def drive(plane, wanted, still=0):
    """Until every rollout has the counts that are wanted of it, and has had them for `still` seconds."""
    since = nudged = time.monotonic()
    wrong = {}

    def is_there():
        nonlocal since, nudged, wrong
        pods = play_kubelet(plane)
        found = {case: case.counts(pods.get(case.name, [])) for case in wanted}
        wrong = {case: counts for case, counts in found.items() if counts != (*wanted[case], 0) and not case.is_spoilt}
        now = time.monotonic()
        since = now if wrong else since
        if now - nudged > 0.7:
            namespaces = {case.name for case in wanted if case in wrong or (still and case.stalls)}
            for kind in ("ReplicaSet", "StatefulSet", "DaemonSet"):
                plane.cut_back_off(kind, namespaces)
            nudged = time.monotonic()
        return not wrong and now - since >= still

    try:
        wait_until(is_there)
    except TimeoutError:
        pytest.fail("\n".join(f"wanted {wanted[case]}, found {counts} in {case}" for case, counts in wrong.items()))


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + scaled(1)))
def test_the_real_controllers_end_where_we_say_and_our_fixes_unstick_them(own_plane, seed):
    plane, draw = own_plane, random.Random(seed)
    started = [Rollout(f"rollout-{n}", draw, ("quota", "nodes")[n % 2]) for n in range(CASES)]
    for case in started:
        case.create(plane)
    drive(plane, {case: (0, case.replicas, 0) for case in started})

    from_cluster = report("diff", [case.new for case in started], "--state", stored_objects(plane))["changes"]
    verdicts = {change["namespace"]: change["rollout"]["verdict"] for change in from_cluster}
    assert verdicts == {case.name: case.ours["verdict"] for case in started}

    for case in started:
        plane.api.patch(case.new, {"spec": case.new["spec"]})
    drive(plane, {case: (case.ours["updated"], case.ours["old"], case.ours["pending"]) for case in started}, STILL)
    judged = [case for case in started if not case.is_spoilt]
    assert len(judged) >= CASES * 0.8
    assert {(case.limit, case.stalls) for case in judged} == {(a, b) for a in ("quota", "nodes") for b in (True, False)}
    assert seed != FIRST_SEED or {case.kind for case in judged if case.stalls} == set(KINDS)

    # A lower request is a new template, and so another rollout.
    fixes = {case: [fix for fix in case.ours["fixes"] if not fix.startswith("lower")] for case in judged if case.stalls}
    chosen = {case: found[n % len(found)] for n, (case, found) in enumerate(fixes.items()) if found}
    assert seed != FIRST_SEED or {advice.split()[0] for advice in chosen.values()} == {"raise", "set", "add"}
    for case, advice in chosen.items():
        case.fix(plane, advice)
    drive(plane, {case: (case.replicas, 0, 0) for case in chosen})


def stored_objects(plane, namespace=None):
    kinds = ("Node", "ResourceQuota", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Pod")
    return [found for kind in kinds for found in plane.api.list(kind, namespace)]


def test_a_pending_pod_keeps_a_stateful_set_from_its_corrected_template(plane, namespace):
    plane.add_node(node(namespace, labels={"pool": namespace}))

    def database(memory):
        spec = pod_spec({"memory": memory}, nodeSelector={"pool": namespace})
        return workload("db", spec, kind="StatefulSet", namespace=namespace, replicas=2)

    def sizes():
        pods = play_kubelet(plane).get(namespace, [])
        return [(p["spec"]["containers"][0]["resources"]["requests"]["memory"], p["status"]["phase"]) for p in pods]

    plane.api.create(database("12Gi"))
    wait_until(sizes)
    ours = report("diff", database("1Gi"), "--state", stored_objects(plane, namespace))["changes"][0]["rollout"]
    assert (ours["verdict"], ours["fixes"]) == ("stalls", ["delete the Pending Pod db-0 after applying"])

    generation = plane.api.patch(database("1Gi"), {"spec": database("1Gi")["spec"]})["metadata"]["generation"]
    wait_until(lambda: plane.api.get("StatefulSet", "db", namespace)["status"].get("observedGeneration") == generation)
    assert sizes() == [("12Gi", "Pending")]
    plane.api.delete(plane.api.get("Pod", "db-0", namespace))
    wait_until(lambda: sizes() == [("1Gi", "Running")] * 2)


def test_what_the_api_server_adds_or_drops_is_no_change(plane, namespace, tmp_path):
    probe = {"httpGet": {"port": 80}, "initialDelaySeconds": 0}
    app = container(
        requests={"cpu": 0.5, "memory": "1024Mi"},
        image="example.invalid/app",
        ports=[{"containerPort": 80}],
        env=[
            {"name": "A", "value": ""},
            {"name": "B", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
            {"name": "C", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}},
        ],
        readinessProbe=probe,
        livenessProbe={"grpc": {"port": 81}},
        lifecycle={"preStop": {"httpGet": {"port": 80}}},
        volumeMounts=[{"name": "a", "mountPath": "/a", "readOnly": False}],
    )
    claim = {"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "0.5Gi"}}}}
    volumes = [
        {"name": "a"},
        {"name": "b", "emptyDir": {"sizeLimit": "1024Mi"}},
        {"name": "c", "configMap": {"name": "c"}},
        {"name": "d", "hostPath": {"path": "/d"}},
        {"name": "e", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}},
        {"name": "f", "ephemeral": {"volumeClaimTemplate": claim}},
    ]
    spec = pod_spec(containers=[app], initContainers=[sidecar()], volumes=volumes, serviceAccountName="web")
    spec |= {"hostNetwork": False, "tolerations": [], "nodeSelector": {"pool": "none"}}
    kinds = ("Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob")
    manifests = [workload(kind.lower(), spec, kind=kind, namespace=namespace) for kind in kinds]
    for manifest in manifests:
        plane.api.create(manifest)
    wait_until(lambda: len(plane.api.list("Pod", namespace)) == 3)

    cluster = ("--cluster", "--kubeconfig", plane.kubeconfig)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", os.environ["KUBE_BIN"])
        patch.setenv("HOME", str(tmp_path))
        assert run("snapshot", *cluster, "--to", tmp_path / "state.json").code == 0
        for state in (cluster, ("--state", tmp_path / "state.json")):
            changes = report("diff", manifests, *state)["changes"]
            assert [(change["change"], change["causes"]) for change in changes] == [("unchanged", [])] * len(kinds)
        app["env"][0]["value"] = "1"
        assert [change["causes"] for change in report("diff", manifests, *cluster)["changes"]] == [["env changed"]] * 5
