"""Pods and Pod templates."""

from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

from msgspec import field

from podledger.model.heap import Heap
from podledger.model.meta import Condition, FrozenRecord, LabelSelector, Object, ObjectMeta, Record, Requirement
from podledger.model.quantity import Milli
from podledger.model.security import PodSecurity
from podledger.model.source import FieldPath

ResourceList: TypeAlias = dict[str, Milli]
Side: TypeAlias = Literal["requests", "limits"]
SIDES: tuple[Side, Side] = ("requests", "limits")
QosClass: TypeAlias = Literal["Guaranteed", "Burstable", "BestEffort"]


class ResourceClaim(Record):
    name: str = ""


class Resources(Record):
    requests: ResourceList = {}
    limits: ResourceList = {}
    claims: tuple[ResourceClaim, ...] = ()

    def side(self, side: Side) -> ResourceList:
        return self.requests if side == "requests" else self.limits


class ContainerPort(Record):
    container_port: int = 0
    host_port: int = 0
    host_ip: str = field(default="", name="hostIP")
    protocol: str = "TCP"


class EnvVar(Record):
    name: Any = ""
    value: Any = ""


KEPT_ENV = frozenset({"__IGNORE_RESOURCE__"})
"""The variables that a rule reads. The reader drops the others, which may hold secrets."""


class Container(Record):
    name: str = ""
    resources: Resources = field(default_factory=Resources)
    restart_policy: str | None = None
    ports: tuple[ContainerPort, ...] = ()
    env: tuple[EnvVar, ...] = ()
    image: Any = ""
    """No figure depends on it, but a change of image starts a rollout."""

    @property
    def is_sidecar(self) -> bool:
        """Meaningful for init containers only."""
        return self.restart_policy == "Always"


class Toleration(FrozenRecord, frozen=True):
    key: str = ""
    operator: str = ""
    value: str = ""
    effect: str = ""
    toleration_seconds: int | None = None


class NodeSelectorTerm(Record):
    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()


class NodeSelector(Record):
    node_selector_terms: tuple[NodeSelectorTerm, ...] = ()


class PreferredSchedulingTerm(Record):
    weight: int = 0
    preference: NodeSelectorTerm = field(default_factory=NodeSelectorTerm)


_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


class NodeAffinity(Record):
    required: NodeSelector | None = field(default=None, name=_REQUIRED)
    preferred: tuple[PreferredSchedulingTerm, ...] = field(default=(), name=_PREFERRED)


class PodAffinityTerm(Record):
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None
    topology_key: str = ""
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()


class WeightedPodAffinityTerm(Record):
    weight: int = 0
    pod_affinity_term: PodAffinityTerm = field(default_factory=PodAffinityTerm)


class PodAffinity(Record):
    """Either `podAffinity` or `podAntiAffinity`."""

    required: tuple[PodAffinityTerm, ...] = field(default=(), name=_REQUIRED)
    preferred: tuple[WeightedPodAffinityTerm, ...] = field(default=(), name=_PREFERRED)


class Affinity(Record):
    node_affinity: NodeAffinity | None = None
    pod_affinity: PodAffinity | None = None
    pod_anti_affinity: PodAffinity | None = None


class TopologySpreadConstraint(Record):
    max_skew: int = 0
    topology_key: str = ""
    when_unsatisfiable: str = ""
    label_selector: LabelSelector | None = None
    min_domains: int | None = None
    node_affinity_policy: str = "Honor"
    node_taints_policy: str = "Ignore"
    match_label_keys: tuple[str, ...] = ()


class ClaimSpec(Record):
    storage_class_name: str | None = None
    volume_attributes_class_name: str | None = None
    resources: Resources = field(default_factory=Resources)
    access_modes: tuple[str, ...] = ()
    volume_mode: str | None = None
    volume_name: str = ""
    selector: LabelSelector | None = None


BETA_STORAGE_CLASS = "volume.beta.kubernetes.io/storage-class"


def take_beta_class(metadata: ObjectMeta, spec: ClaimSpec) -> None:
    """Follows `GetPersistentVolumeClaimClass`: the annotation outranks the field. Rules then read only the field."""
    if BETA_STORAGE_CLASS in metadata.annotations:
        spec.storage_class_name = metadata.annotations[BETA_STORAGE_CLASS]


class ClaimTemplate(Record):
    metadata: ObjectMeta = field(default_factory=ObjectMeta)
    spec: ClaimSpec = field(default_factory=ClaimSpec)

    def __post_init__(self) -> None:
        take_beta_class(self.metadata, self.spec)


class ClaimVolume(Record):
    claim_name: str = ""


class EphemeralVolume(Record):
    volume_claim_template: ClaimTemplate | None = None


class CsiAttributes(Record):
    """The others may name buckets and Secrets."""

    gcsfuse_metadata_prefetch_on_mount: Any = None


class CsiVolume(Record):
    volume_attributes: CsiAttributes | None = None

    @property
    def prefetches(self) -> bool:
        attributes = self.volume_attributes
        return attributes is not None and attributes.gcsfuse_metadata_prefetch_on_mount in ("true", "True")


class EmptyDir(Record):
    medium: str = ""
    size_limit: Milli | None = None


class Volume(Record):
    """Without its name, which differs between the Pods of one workload."""

    persistent_volume_claim: ClaimVolume | None = None
    ephemeral: EphemeralVolume | None = None
    csi: CsiVolume | None = None
    empty_dir: EmptyDir | None = None


class Named(Record):
    name: str = ""


class PodResourceClaim(FrozenRecord, frozen=True):
    """One of the last two is set, except in a snapshot that did not keep them."""

    name: str = ""
    resource_claim_name: str = ""
    resource_claim_template_name: str = ""


class SchedulingGroup(FrozenRecord, frozen=True):
    pod_group_name: str = ""


NOT_EVALUATED_KEY = "podledger/notEvaluated"
SECURITY_KEY = "podledger/security"
HEAPS_KEY = "podledger/heaps"


class PodSpec(Record, eq=False):
    """Hashed by identity: the reader gives Pods of one shape the same PodSpec, so that each shape is charged once."""

    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    resources: Resources | None = None
    overhead: ResourceList = {}
    runtime_class_name: str | None = None
    priority_class_name: str = ""
    priority: int | None = None
    preemption_policy: str | None = None
    node_name: str = ""
    """In a template. A Pod's own is `Pod.node_name`."""
    node_selector: dict[str, str] = {}
    tolerations: tuple[Toleration, ...] = ()
    affinity: Affinity | None = None
    topology_spread_constraints: tuple[TopologySpreadConstraint, ...] = ()
    host_network: bool = False
    scheduler_name: str = "default-scheduler"
    scheduling_group: SchedulingGroup | None = None
    scheduling_gates: tuple[Named, ...] = ()
    resource_claims: tuple[PodResourceClaim, ...] = ()
    volumes: tuple[Volume, ...] = ()
    os: Named | None = None
    active_deadline_seconds: int | None = None
    termination_grace_period_seconds: int = 30
    security: PodSecurity | None = field(default=None, name=SECURITY_KEY)
    """None if it is unknown: in a live Pod, in what an operator makes, and in a snapshot that did not keep it."""
    heaps: tuple[Heap, ...] = field(default=(), name=HEAPS_KEY)
    """The reader finds these in a template's env and arguments, and not in a live Pod's. A snapshot keeps them."""
    not_evaluated: tuple[str, ...] = field(default=(), name=NOT_EVALUATED_KEY)
    """The fields that it sets and that `model.coverage` has reported. The reader notes them; a snapshot keeps this."""

    @property
    def all_containers(self) -> tuple[Container, ...]:
        """In the order in which they start."""
        return self.init_containers + self.containers

    def located(self) -> Iterator[tuple[FieldPath, Container]]:
        """App containers and then init containers, as the API server visits them, each with its path in the spec."""
        for name, containers in (("containers", self.containers), ("initContainers", self.init_containers)):
            for index, container in enumerate(containers):
                yield (name, index), container


class ResourceField(FrozenRecord, frozen=True):
    """One request or limit of a container."""

    container: str = ""
    side: Side = "requests"
    resource: str = ""


class PodTemplate(Record):
    metadata: ObjectMeta = field(default_factory=ObjectMeta)
    spec: PodSpec = field(default_factory=PodSpec)
    set_by_others: tuple[ResourceField, ...] | None = field(default=None, name="podledger/setByOthers")
    """What an apply would not remove. The reader works it out for a stored object; a snapshot keeps this."""


class ContainerStatus(Record):
    name: str = ""
    resources: Resources | None = None
    allocated_resources: ResourceList = {}


class PodCondition(Condition):
    message: str = ""
    """The reader keeps it only for a Pod that the scheduler could not place."""


class PodStatus(Record, eq=False):
    """Shared between Pods and hashed by identity, as PodSpec is."""

    phase: str = ""
    qos_class: str = ""
    conditions: tuple[PodCondition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    """The reader empties either list if it only repeats the spec."""
    resize: str = ""
    resources: Resources | None = None
    allocated_resources: ResourceList = {}
    nominated_node_name: str = ""


class Pod(Object, kw_only=True):
    spec: PodSpec = field(default_factory=PodSpec)
    status: PodStatus = field(default_factory=PodStatus)
    node_name: str = field(default="", name="podledger:nodeName")
    """`spec.nodeName`, which the reader moves here so that the spec can be shared."""

    @property
    def is_live(self) -> bool:
        """Already admitted: charged as it stands."""
        return bool(self.status.phase)

    @property
    def is_finished(self) -> bool:
        return self.status.phase in ("Succeeded", "Failed")

    @property
    def is_terminating(self) -> bool:
        return self.metadata.deletion_timestamp is not None
