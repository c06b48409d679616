"""Valid objects, and edits of them. A conformance test holds each verdict to a real API server's."""

import json

from tests.support import container, kube_object, limit_range, priority_class, resource_quota, runtime_class, workload

_APP = container(env=[{"name": "PORT", "value": "80"}], args=["serve"], requests={"cpu": "100m"})
_TERM = {"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "web"}}}
_APART = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [_TERM]}}
_CLAIM = {"accessModes": ["ReadWriteOnce"], "storageClassName": "fast", "resources": {"requests": {"storage": "2Gi"}}}
_TARGET = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
_STORAGE = "storage.k8s.io/v1"
VALID = {
    item["kind"]: item
    for item in (
        workload(spec={"containers": [_APP], "affinity": _APART}, strategy={"type": "RollingUpdate"}),
        workload(kind="StatefulSet", serviceName="web"),
        workload(kind="CronJob"),
        kube_object("v1", "ConfigMap", "web", data={"port": "80"}),
        kube_object("v1", "Service", "web", spec={"ports": [{"port": 80}]}),
        kube_object("v1", "PersistentVolumeClaim", "data", spec=_CLAIM),
        kube_object(
            "autoscaling/v2", "HorizontalPodAutoscaler", "web", spec={"scaleTargetRef": _TARGET, "maxReplicas": 2}
        ),
        kube_object("policy/v1", "PodDisruptionBudget", "web", spec={"maxUnavailable": 1}),
        kube_object("networking.k8s.io/v1", "IngressClass", "edge", spec={"controller": "example.com/a"}),
        kube_object("rbac.authorization.k8s.io/v1", "Role", "web"),
        kube_object(_STORAGE, "StorageClass", "fast", provisioner="example.com/a", parameters={"iops": "1"}),
        kube_object(_STORAGE, "CSIDriver", "a.example.com", spec={"attachRequired": False}),
        resource_quota({"pods": "9"}, scopes=["NotTerminating", "NotBestEffort"]),
        limit_range({"max": {"cpu": "4"}}),
        priority_class("high", 10),
        runtime_class(overhead={"cpu": "100m"}),
    )
}
_POD = "spec.template.spec"
WRITTEN = [
    ("Deployment", "apiVersion", "extensions/v1beta1", "api-version"),
    ("Deployment", "apiVersion", "v1", "api-version"),
    ("CronJob", "apiVersion", "batch/v1beta1", "api-version"),
    ("HorizontalPodAutoscaler", "apiVersion", "autoscaling/v2beta2", "api-version"),
    ("PodDisruptionBudget", "apiVersion", "policy/v1beta1", "api-version"),
    ("IngressClass", "apiVersion", "networking.k8s.io/v1beta1", "api-version"),
    ("Role", "apiVersion", "rbac.authorization.k8s.io/v1beta1", "api-version"),
    ("ConfigMap", "apiVersion", "apps/v1", "api-version"),
    ("Deployment", "spec.replica", 2, "unknown-field"),
    ("Deployment", "metadata.namepsace", "shop", "unknown-field"),
    ("Deployment", "spec.strategy.maxSurge", 0, "unknown-field"),
    ("Deployment", f"{_POD}.nodeselector", {"a": "b"}, "unknown-field"),
    ("Deployment", f"{_POD}.podAntiAffinity", {}, "unknown-field"),
    (
        "Deployment",
        f"{_POD}.affinity.podAntiAffinity.requiredDuringSchedulingIgnoreDuringExecution",
        [],
        "unknown-field",
    ),
    ("Deployment", f"{_POD}.containers.0.resource", {}, "unknown-field"),
    ("Deployment", f"{_POD}.containers.0.resources.cpu", "1", "unknown-field"),
    ("StatefulSet", "spec.strategy", {"type": "Recreate"}, "unknown-field"),
    ("CronJob", "spec.jobTemplate.spec.concurrencyPolicy", "Forbid", "unknown-field"),
    ("HorizontalPodAutoscaler", "spec.minReplica", 2, "unknown-field"),
    ("PodDisruptionBudget", "spec.minAvaliable", 1, "unknown-field"),
    ("ResourceQuota", "hard", {"pods": "1"}, "unknown-field"),
    ("LimitRange", "spec.limits.0.defaultRequests", {"cpu": "1"}, "unknown-field"),
    ("PersistentVolumeClaim", "spec.storageClass", "slow", "unknown-field"),
    ("PriorityClass", "globaldefault", True, "unknown-field"),
    ("Deployment", f"{_POD}.containers.0.env.0.value", 8080, "wrong-type"),
    ("Deployment", f"{_POD}.containers.0.env.0.value", True, "wrong-type"),
    ("Deployment", f"{_POD}.containers.0.args.0", 1.5, "wrong-type"),
    ("Deployment", "spec.minReadySeconds", "5", "wrong-type"),
    ("ConfigMap", "data.port", 80, "wrong-type"),
    ("Service", "spec.ports.0.port", "80", "wrong-type"),
    ("StorageClass", "parameters.iops", 3000, "wrong-type"),
]
"""A kind, a path, its new value, and the rule by which the result is refused."""
CHANGES = [
    ("PriorityClass", "value", 11, True),
    ("PriorityClass", "preemptionPolicy", "Never", True),
    ("PriorityClass", "preemptionPolicy", "PreemptLowerPriority", False),
    ("PriorityClass", "description", "new", False),
    ("RuntimeClass", "handler", "runsc", True),
    ("RuntimeClass", "overhead.podFixed.cpu", "200m", False),
    ("StorageClass", "provisioner", "example.com/b", True),
    ("StorageClass", "parameters.iops", "2", True),
    ("StorageClass", "parameters", None, True),
    ("StorageClass", "reclaimPolicy", "Retain", True),
    ("StorageClass", "reclaimPolicy", "Delete", False),
    ("StorageClass", "volumeBindingMode", "WaitForFirstConsumer", True),
    ("StorageClass", "allowVolumeExpansion", True, False),
    ("CSIDriver", "spec.attachRequired", True, True),
    ("CSIDriver", "spec.volumeLifecycleModes", ["Ephemeral"], True),
    ("IngressClass", "spec.controller", "example.com/b", True),
    ("ResourceQuota", "spec.scopes", ["NotTerminating"], True),
    ("ResourceQuota", "spec.scopes", ["NotBestEffort", "NotTerminating"], False),
    ("ResourceQuota", "spec.hard.pods", "10", False),
    ("PersistentVolumeClaim", "spec.storageClassName", "slow", True),
    ("PersistentVolumeClaim", "spec.accessModes", ["ReadWriteMany"], True),
    ("PersistentVolumeClaim", "spec.resources.requests.storage", "1Gi", True),
    ("PersistentVolumeClaim", "spec.resources.requests.storage", "2048Mi", False),
    ("LimitRange", "spec.limits.0.max.cpu", "8", False),
]
"""The same for an update, and whether it is refused. None takes the field out."""


def edited(item, path, value):
    item = json.loads(json.dumps(item))
    *above, last = (int(step) if step.isdecimal() else step for step in path.split("."))
    holder = item
    for step in above:
        holder = holder[step]
    if value is None:
        del holder[last]
    else:
        holder[last] = value
    return item
