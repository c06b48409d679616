"""The kinds that a rule looks into, and which kinds have no namespace."""

from __future__ import annotations

from podledger.model.admission_policies import is_namespaced_policy, is_policy
from podledger.model.coverage.admission import AdmissionHook
from podledger.model.coverage.built_in_kinds import is_built_in
from podledger.model.devices import DeviceClass, ResourceClaim, ResourceClaimTemplate, ResourceSlice
from podledger.model.disruption import PodDisruptionBudget
from podledger.model.meta import Object
from podledger.model.mutators import ClusterResourceOverride, Instrumentation, SidecarCollector, VerticalPodAutoscaler
from podledger.model.node import KubeletConfig, KubeletConfiguration, Node, NodeMetrics, PodMetrics
from podledger.model.node_autoscalers import ClusterAutoscaler, EC2NodeClass, MachineAutoscaler, MachineSet, NodePool
from podledger.model.pod import Pod
from podledger.model.policy import (
    ClusterResourceQuota,
    LimitRange,
    Namespace,
    PersistentVolumeClaim,
    PriorityClass,
    ResourceQuota,
    RuntimeClass,
    Service,
)
from podledger.model.storage import (
    CSIDriver,
    CSINode,
    CSIStorageCapacity,
    PersistentVolume,
    StorageClass,
    VolumeAttachment,
)
from podledger.model.workload import Autoscaler, Workload

KINDS: dict[str, tuple[str, type[Object]]] = {
    "Pod": ("v1", Pod),
    "Deployment": ("apps/v1", Workload),
    "ReplicaSet": ("apps/v1", Workload),
    "StatefulSet": ("apps/v1", Workload),
    "DaemonSet": ("apps/v1", Workload),
    "ReplicationController": ("v1", Workload),
    "Job": ("batch/v1", Workload),
    "CronJob": ("batch/v1", Workload),
    "DeploymentConfig": ("apps.openshift.io/v1", Workload),
    "Rollout": ("argoproj.io/v1alpha1", Workload),
    "HorizontalPodAutoscaler": ("autoscaling/v2", Autoscaler),
    "ScaledObject": ("keda.sh/v1alpha1", Autoscaler),
    "VerticalPodAutoscaler": ("autoscaling.k8s.io/v1", VerticalPodAutoscaler),
    "ClusterResourceOverride": ("operator.autoscaling.openshift.io/v1", ClusterResourceOverride),
    "OpenTelemetryCollector": ("opentelemetry.io/v1beta1", SidecarCollector),
    "Instrumentation": ("opentelemetry.io/v1alpha1", Instrumentation),
    "MutatingWebhookConfiguration": ("admissionregistration.k8s.io/v1", AdmissionHook),
    "LimitRange": ("v1", LimitRange),
    "ResourceQuota": ("v1", ResourceQuota),
    "ClusterResourceQuota": ("quota.openshift.io/v1", ClusterResourceQuota),
    "RuntimeClass": ("node.k8s.io/v1", RuntimeClass),
    "PriorityClass": ("scheduling.k8s.io/v1", PriorityClass),
    "PodDisruptionBudget": ("policy/v1", PodDisruptionBudget),
    "Namespace": ("v1", Namespace),
    "Service": ("v1", Service),
    "ServiceAccount": ("v1", Object),
    "PersistentVolumeClaim": ("v1", PersistentVolumeClaim),
    "PersistentVolume": ("v1", PersistentVolume),
    "StorageClass": ("storage.k8s.io/v1", StorageClass),
    "CSIDriver": ("storage.k8s.io/v1", CSIDriver),
    "CSINode": ("storage.k8s.io/v1", CSINode),
    "CSIStorageCapacity": ("storage.k8s.io/v1", CSIStorageCapacity),
    "VolumeAttachment": ("storage.k8s.io/v1", VolumeAttachment),
    "Node": ("v1", Node),
    "DeviceClass": ("resource.k8s.io/v1", DeviceClass),
    "ResourceSlice": ("resource.k8s.io/v1", ResourceSlice),
    "ResourceClaim": ("resource.k8s.io/v1", ResourceClaim),
    "ResourceClaimTemplate": ("resource.k8s.io/v1", ResourceClaimTemplate),
    "NodePool": ("karpenter.sh/v1", NodePool),
    "EC2NodeClass": ("karpenter.k8s.aws/v1", EC2NodeClass),
    "ClusterAutoscaler": ("autoscaling.openshift.io/v1", ClusterAutoscaler),
    "MachineAutoscaler": ("autoscaling.openshift.io/v1beta1", MachineAutoscaler),
    "MachineSet": ("machine.openshift.io/v1beta1", MachineSet),
    "PodMetrics": ("metrics.k8s.io/v1beta1", PodMetrics),
    "NodeMetrics": ("metrics.k8s.io/v1beta1", NodeMetrics),
    "KubeletConfiguration": ("kubelet.config.k8s.io/v1beta1", KubeletConfiguration),
    "KubeletConfig": ("machineconfiguration.openshift.io/v1", KubeletConfig),
}

OTHER_VERSION = {
    "HorizontalPodAutoscaler": "autoscaling/v1",
    "PodMetrics": "metrics.k8s.io/v1",
    "NodeMetrics": "metrics.k8s.io/v1",
}
"""Served too, and read into the same record."""

UNLISTED: dict[tuple[str, str], type[Object]] = {
    ("admissionregistration.k8s.io", "ValidatingWebhookConfiguration"): AdmissionHook
}
"""Kinds that are read just far enough to tell whether to report them, and are not asked of a cluster."""

METRICS = ("NodeMetrics", "PodMetrics")
DEVICES = ("DeviceClass", "ResourceSlice", "ResourceClaim", "ResourceClaimTemplate")
"""Served from 1.34. The versions before that have other fields, and are not looked into."""
HOOKS = ("MutatingWebhookConfiguration",)
"""A command that lists these lists the admission policies too. Those are named `Kind.group`."""
_MUTATORS = ("VerticalPodAutoscaler", "ClusterResourceOverride", "OpenTelemetryCollector", "Instrumentation")
_QUOTAS = ("ResourceQuota", "ClusterResourceQuota")
POLICIES = ("Namespace", "RuntimeClass", "PriorityClass", "LimitRange", *_QUOTAS, *HOOKS, *_MUTATORS)
VOLUMES = ("PersistentVolume", "CSIDriver", "CSINode", "CSIStorageCapacity", "VolumeAttachment")
"""Only placing Pods needs these. Claims and their classes count for quota too."""
NODE_AUTOSCALERS = ("NodePool", "EC2NodeClass", "ClusterAutoscaler", "MachineAutoscaler", "MachineSet")
"""A command that lists these asks for the cluster-autoscaler's status too."""
WORKLOADS = tuple(kind for kind, (_, record) in KINDS.items() if record is Workload)
AUTOSCALERS = tuple(kind for kind, (_, record) in KINDS.items() if record is Autoscaler)
LISTED = tuple(kind for kind in KINDS if kind != "KubeletConfiguration")
"""All that is ever asked of a cluster, beside operators' kinds. deploy/clusterrole.yaml grants exactly these two."""
OPERATED_WITH = "StatefulSet"
"""A command that lists this kind lists operators' kinds too. Those are named `Kind.group`."""

_CLUSTER_SCOPED = frozenset(
    """Node NodeMetrics Namespace RuntimeClass PriorityClass KubeletConfiguration KubeletConfig PersistentVolume
    StorageClass VolumeAttributesClass CSIDriver CSINode VolumeAttachment CustomResourceDefinition APIService
    IngressClass GatewayClass DeviceClass FlowSchema PriorityLevelConfiguration MutatingWebhookConfiguration
    ValidatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ClusterRole
    ClusterRoleBinding MutatingAdmissionPolicy MutatingAdmissionPolicyBinding ComponentStatus CertificateSigningRequest
    ClusterTrustBundle IPAddress ServiceCIDR ResourceSlice DeviceTaintRule StorageVersion StorageVersionMigration
    SelfSubjectReview TokenReview SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview
    ClusterCIDR NodePool EC2NodeClass ResourceClass""".split()  # noqa: SIM905
)


def is_cluster_scoped(group: str, kind: str, namespace: str) -> bool:
    """Offline, a custom kind's scope can only be told from its name."""
    if is_policy(group, kind):
        return not is_namespaced_policy(kind)
    if kind in _CLUSTER_SCOPED and (is_built_in(group) or not namespace):
        return True
    return kind.startswith("Cluster") and kind != "Cluster" and not namespace
