"""Small clusters with a change to apply, drawn from a seed, each as manifests, as a dump and as a snapshot."""

import copy
import json
import random
from typing import NamedTuple

from tests.support import container, kube_object, node, pod_spec, priority_class, resource_quota, run, workload

KINDS = ["Deployment", "Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob"]
HOOKS = ["pre-install", "pre-upgrade", "post-upgrade"]
MESH_MILLI = 200
CLASSES = {"low": 1, "high": 100}
LISTED = ["Pod", "PersistentVolumeClaim", "ResourceQuota", "Node", "ReplicaSet", *KINDS]


class App(NamedTuple):
    name: str
    kind: str
    replicas: int
    milli: int
    priority: str = ""
    storage: str = ""
    """`claims` for a claim template, or `ephemeral`."""
    is_meshed: bool = False
    hook: str = ""
    is_recreated: bool = False
    gibibytes: int = 1
    when_scaled: str = "Retain"
    image: str = "example.invalid/app:1"

    @property
    def spec(self):
        spec = pod_spec(containers=[container(requests={"cpu": f"{self.milli}m"}, image=self.image)])
        if self.priority:
            spec["priorityClassName"] = self.priority
        if self.storage == "ephemeral":
            spec["volumes"] = [{"name": "data", "ephemeral": {"volumeClaimTemplate": {"spec": self.claim}}}]
        return spec

    @property
    def manifest(self):
        fields = {"Job": {"parallelism": self.replicas}, "CronJob": {"concurrencyPolicy": "Forbid"}, "DaemonSet": {}}
        own = fields.get(self.kind, {"replicas": self.replicas})
        if self.storage == "claims":
            own["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": self.claim}]
            own["persistentVolumeClaimRetentionPolicy"] = {"whenScaled": self.when_scaled}
        if self.is_recreated:
            own["strategy"] = {"type": "Recreate"}
        annotations = {"helm.sh/hook": self.hook} if self.hook else None
        return workload(self.name, self.spec, kind=self.kind, namespace="shop", annotations=annotations, **own)

    @property
    def claim(self):
        return {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": f"{self.gibibytes}Gi"}}}


def any_app(draw, name, may_mesh=False):
    kind = draw.choice(KINDS)
    storage = {"StatefulSet": "claims", "Deployment": "ephemeral"}.get(kind, "") if draw.random() < 0.5 else ""
    return App(
        name,
        kind,
        replicas=draw.randint(1, 3) if kind not in ("DaemonSet", "CronJob") else 1,
        milli=100 * draw.randint(1, 9),
        priority=draw.choice(["", "", *CLASSES]),
        storage=storage,
        is_meshed=may_mesh and kind in ("Deployment", "StatefulSet") and draw.random() < 0.5,
        is_recreated=kind == "Deployment" and draw.random() < 0.3,
        when_scaled=draw.choice(["Retain", "Retain", "Delete"]),
    )


class World:
    """With `is_plain`, manifests say all that there is to know: there is one node, and no sidecar is injected."""

    def __init__(self, seed, is_plain=False):
        draw = random.Random(seed)
        self.nodes = [f"n{number}" for number in range(1 if is_plain else draw.randint(1, 3))]
        self.running = [any_app(draw, f"old-{n}", not is_plain) for n in range(draw.randint(1, 3))]
        self.pods = [pod for app in self.running for pod in self._pods(app)]
        self.claims = [claim for app in self.running for claim in self._claims(app)]

        held = {name: sum(_milli(pod) for pod in self.pods if pod["spec"]["nodeName"] == name) for name in self.nodes}
        self.cpu = {name: milli + draw.choice([0, 500, 1500, 9000]) for name, milli in held.items()}
        self.used = {"requests.cpu": f"{sum(held.values())}m", "requests.storage": f"{len(self.claims)}Gi"}
        self.hard = {
            "requests.cpu": f"{sum(held.values()) + draw.choice([0, 600, 2000, 50000])}m",
            "requests.storage": f"{len(self.claims) + draw.choice([0, 1, 3, 50])}Gi",
        }

        if draw.random() < 0.4:
            self.used["pods"], self.hard["pods"] = str(len(self.pods)), str(len(self.pods) + draw.choice([0, 1, 3]))

        self.applied = []
        for app in (app for app in self.running if app.kind != "Job" and draw.random() < 0.7):
            replicas = max(1, app.replicas + draw.randint(-2, 3) * (app.kind not in ("DaemonSet", "CronJob")))
            milli = max(100, app.milli + draw.choice([-200, 0, 0, 400]))
            size = draw.choice([1, 1, 2]) if app.storage == "ephemeral" else 1
            image = "example.invalid/app:2"
            self.applied.append(app._replace(replicas=replicas, milli=milli, gibibytes=size, image=image))
        for app in (any_app(draw, f"new-{n}") for n in range(draw.randint(0 if self.applied else 1, 2))):
            self.applied.append(app._replace(hook=draw.choice(["", *HOOKS])) if app.kind == "Job" else app)

    def _count(self, app):
        return {"CronJob": 0, "DaemonSet": len(self.nodes)}.get(app.kind, app.replicas)

    def _pods(self, app):
        for number in range(self._count(app)):
            spec = app.spec | {"nodeName": self.nodes[number % len(self.nodes)]}
            spec["priority"] = CLASSES.get(app.priority, 0)
            if app.is_meshed:
                spec["containers"].append(container("mesh", {"cpu": f"{MESH_MILLI}m"}))
            labels = {"app": app.name, "pod-template-hash": "abc"}
            pod = kube_object(
                "v1", "Pod", f"{app.name}-{number}", "shop", labels, spec=spec, status={"phase": "Running"}
            )
            maker = app.manifest
            if app.kind == "Deployment":
                maker = kube_object("apps/v1", "ReplicaSet", f"{app.name}-abc")
            yield _owned(pod, maker)

    def _claims(self, app):
        for pod in self._pods(app) if app.storage else ():
            name = pod["metadata"]["name"]
            name = f"data-{name}" if app.storage == "claims" else f"{name}-data"
            claim = kube_object("v1", "PersistentVolumeClaim", name, "shop", spec=app.claim)
            yield claim if app.storage == "claims" else _owned(claim, pod)

    @property
    def subject(self):
        return [app.manifest for app in self.applied]

    @property
    def manifests(self):
        return [
            *(node(name, f"{milli}m") for name, milli in self.cpu.items()),
            *(priority_class(name, value) for name, value in CLASSES.items()),
            resource_quota(self.hard, namespace="shop"),
            *(app.manifest for app in self.running),
        ]

    @property
    def dump(self):
        """As `kubectl get -o json` gives it."""
        items = copy.deepcopy([*self.manifests, *self.pods, *self.claims])
        for number, item in enumerate(items):
            item["metadata"]["uid"] = f"uid-{number}"
            if item["kind"] == "ResourceQuota":
                item["status"] = {"used": self.used}
        return items

    def snapshot(self, folder):
        """As `podledger snapshot --cluster` saves it."""
        saved = json.loads(run("snapshot", "--state", self.dump).out)
        saved["podledger"]["complete"] = LISTED
        path = folder / "snapshot.json"
        path.write_text(json.dumps(saved))
        return path


def _milli(pod):
    return sum(int(each["resources"]["requests"]["cpu"].removesuffix("m")) for each in pod["spec"]["containers"])


def _owned(item, owner):
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"]}
    item["metadata"]["ownerReferences"] = [reference | {"controller": True}]
    return item
