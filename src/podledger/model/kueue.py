"""Kueue's objects, in `v1beta2` and `v1beta1`. A field that only the older version has says so."""

from typing import Any

from msgspec import field

from podledger.model.meta import Condition, LabelSelector, Object, Record
from podledger.model.node import Taint
from podledger.model.pod import Named, PodSpec, ResourceList, Toleration
from podledger.model.quantity import Milli
from podledger.model.snapshot import EVALUATED_KEY
from podledger.model.workload import Count


class Evaluated(Object, kw_only=True):
    """An object of a kind of which older snapshots kept only the name."""

    is_whole: bool = field(default=False, name=EVALUATED_KEY)


class ResourceQuota(Record):
    name: str
    nominal_quota: Milli
    borrowing_limit: Milli | None = None
    lending_limit: Milli | None = None


class FlavorQuotas(Record):
    name: str
    resources: tuple[ResourceQuota, ...] = ()


class ResourceGroup(Record):
    covered_resources: tuple[str, ...] = ()
    flavors: tuple[FlavorQuotas, ...] = ()


class BorrowWithinCohort(Record):
    policy: str = "Never"
    max_priority_threshold: int | None = None


class Preemption(Record):
    reclaim_within_cohort: str = "Never"
    borrow_within_cohort: BorrowWithinCohort = field(default_factory=BorrowWithinCohort)
    within_cluster_queue: str = "Never"


class FlavorFungibility(Record):
    when_can_borrow: str = "MayStopSearch"
    when_can_preempt: str = "TryNextFlavor"
    preference: str = "BorrowingOverPreemption"


class AdmissionChecksStrategy(Record):
    admission_checks: tuple[Named, ...] = ()


class AdmissionScope(Record):
    admission_mode: str = ""


class ClusterQueueSpec(Record):
    resource_groups: tuple[ResourceGroup, ...] = ()
    cohort_name: str = ""
    cohort: str = ""
    """Of `v1beta1`."""
    queueing_strategy: str = "BestEffortFIFO"
    namespace_selector: LabelSelector | None = None
    flavor_fungibility: FlavorFungibility = field(default_factory=FlavorFungibility)
    preemption: Preemption = field(default_factory=Preemption)
    stop_policy: str = "None"
    admission_checks: tuple[str, ...] = ()
    """Of `v1beta1`."""
    admission_checks_strategy: AdmissionChecksStrategy | None = None
    admission_scope: AdmissionScope | None = None
    concurrent_admission_policy: Any = None


class ResourceUsage(Record):
    name: str = ""
    total: Milli | None = None


class FlavorUsage(Record):
    name: str = ""
    resources: tuple[ResourceUsage, ...] = ()


class ClusterQueueStatus(Record):
    flavors_reservation: tuple[FlavorUsage, ...] = ()
    pending_workloads: int = 0


class ClusterQueue(Evaluated, kw_only=True):
    spec: ClusterQueueSpec = field(default_factory=ClusterQueueSpec)
    status: ClusterQueueStatus = field(default_factory=ClusterQueueStatus)


class CohortSpec(Record):
    resource_groups: tuple[ResourceGroup, ...] = ()
    parent_name: str = ""
    parent: str = ""
    """Of `v1alpha1`."""


class Cohort(Evaluated, kw_only=True):
    spec: CohortSpec = field(default_factory=CohortSpec)


class LocalQueueSpec(Record):
    cluster_queue: str = ""
    stop_policy: str = "None"


class LocalQueue(Evaluated, kw_only=True):
    spec: LocalQueueSpec = field(default_factory=LocalQueueSpec)


class ResourceFlavorSpec(Record):
    node_labels: dict[str, str] = {}
    node_taints: tuple[Taint, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    topology_name: str = ""


class ResourceFlavor(Evaluated, kw_only=True):
    spec: ResourceFlavorSpec = field(default_factory=ResourceFlavorSpec)


class WorkloadPriorityClass(Evaluated, kw_only=True):
    value: int


class PodSetTemplate(Record):
    spec: PodSpec = field(default_factory=PodSpec)


class WorkloadPodSet(Record):
    name: str = "main"
    count: Count = 1
    min_count: Count | None = None
    template: PodSetTemplate = field(default_factory=PodSetTemplate)


class WorkloadSpec(Record):
    pod_sets: tuple[WorkloadPodSet, ...] = ()
    queue_name: str = ""
    priority: int = 0
    active: bool = True


class PodSetAssignment(Record):
    name: str = "main"
    count: Count | None = None
    flavors: dict[str, str] = {}
    resource_usage: ResourceList = {}


class WorkloadAdmission(Record):
    cluster_queue: str = ""
    pod_set_assignments: tuple[PodSetAssignment, ...] = ()


class ReclaimablePod(Record):
    name: str = ""
    count: Count = 0


class WorkloadCondition(Condition):
    message: str = ""
    last_transition_time: str = ""


class WorkloadStatus(Record):
    admission: WorkloadAdmission | None = None
    conditions: tuple[WorkloadCondition, ...] = ()
    reclaimable_pods: tuple[ReclaimablePod, ...] = ()


class KueueWorkload(Evaluated, kw_only=True):
    """Kueue's own kind Workload."""

    spec: WorkloadSpec = field(default_factory=WorkloadSpec)
    status: WorkloadStatus = field(default_factory=WorkloadStatus)

    def condition(self, name: str, status: str = "True") -> WorkloadCondition | None:
        for condition in self.status.conditions:
            if condition.type == name and condition.status == status:
                return condition
        return None
