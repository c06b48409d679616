"""Objects that admission consults, and those that quota looks into."""

from msgspec import field

from podledger.model.meta import LabelSelector, Object, Record
from podledger.model.pod import ClaimSpec, ResourceList, Toleration, take_beta_class


class LimitRangeItem(Record):
    type: str = ""
    min: ResourceList = {}
    max: ResourceList = {}
    default: ResourceList = {}
    default_request: ResourceList = {}
    max_limit_request_ratio: ResourceList = {}


class LimitRangeSpec(Record):
    limits: tuple[LimitRangeItem, ...] = ()


class LimitRange(Object, kw_only=True):
    spec: LimitRangeSpec = field(default_factory=LimitRangeSpec)


class ScopeRequirement(Record):
    scope_name: str = ""
    operator: str = ""
    values: tuple[str, ...] = ()


class ScopeSelector(Record):
    match_expressions: tuple[ScopeRequirement, ...] = ()


class ResourceQuotaSpec(Record):
    hard: ResourceList = {}
    scopes: tuple[str, ...] = ()
    scope_selector: ScopeSelector | None = None


class ResourceQuotaStatus(Record):
    used: ResourceList = {}


class ResourceQuota(Object, kw_only=True):
    spec: ResourceQuotaSpec = field(default_factory=ResourceQuotaSpec)
    status: ResourceQuotaStatus = field(default_factory=ResourceQuotaStatus)

    @property
    def scopes(self) -> tuple[ScopeRequirement, ...]:
        """`scopes` and `scopeSelector` as one list, all of which must match."""
        selected = self.spec.scope_selector.match_expressions if self.spec.scope_selector else ()
        return (*(ScopeRequirement(name, "Exists") for name in self.spec.scopes), *selected)


class NamespaceSelector(Record):
    labels: LabelSelector | None = None
    annotations: dict[str, str] = {}


class ClusterResourceQuotaSpec(Record):
    selector: NamespaceSelector = field(default_factory=NamespaceSelector)
    quota: ResourceQuotaSpec = field(default_factory=ResourceQuotaSpec)


class NamespaceStatus(Record):
    namespace: str = ""


class ClusterResourceQuotaStatus(Record):
    total: ResourceQuotaStatus = field(default_factory=ResourceQuotaStatus)
    namespaces: tuple[NamespaceStatus, ...] = ()


class ClusterResourceQuota(Object, kw_only=True):
    """`quota.openshift.io/v1`."""

    spec: ClusterResourceQuotaSpec = field(default_factory=ClusterResourceQuotaSpec)
    status: ClusterResourceQuotaStatus = field(default_factory=ClusterResourceQuotaStatus)

    def as_quota(self) -> ResourceQuota:
        """It keeps its kind, and has no namespace."""
        return ResourceQuota(
            api_version=self.api_version,
            kind=self.kind,
            metadata=self.metadata,
            source=self.source,
            spec=self.spec.quota,
            status=self.status.total,
        )


class Overhead(Record):
    pod_fixed: ResourceList = {}


class Scheduling(Record):
    node_selector: dict[str, str] = {}
    tolerations: tuple[Toleration, ...] = ()


class RuntimeClass(Object, kw_only=True):
    handler: str = ""
    overhead: Overhead | None = None
    scheduling: Scheduling | None = None


class PriorityClass(Object, kw_only=True):
    value: int = 0
    global_default: bool = False
    preemption_policy: str = "PreemptLowerPriority"


class Namespace(Object, kw_only=True):
    pass


class ServicePort(Record):
    node_port: int = 0


class ServiceSpec(Record):
    type: str = "ClusterIP"
    ports: tuple[ServicePort, ...] = ()
    allocate_load_balancer_node_ports: bool = True


class Service(Object, kw_only=True):
    spec: ServiceSpec = field(default_factory=ServiceSpec)


class ClaimStatus(Record):
    phase: str = ""
    allocated_resources: ResourceList = {}


class PersistentVolumeClaim(Object, kw_only=True):
    spec: ClaimSpec = field(default_factory=ClaimSpec)
    status: ClaimStatus = field(default_factory=ClaimStatus)

    def __post_init__(self) -> None:
        take_beta_class(self.metadata, self.spec)
