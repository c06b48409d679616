"""Volcano's PodGroup and Queue, and Kubernetes' own PodGroup."""

from msgspec import field

from podledger.model.kueue import Evaluated
from podledger.model.meta import Record
from podledger.model.operators.common import Present
from podledger.model.pod import ResourceList
from podledger.model.workload import Count


class VolcanoGroupSpec(Record):
    min_member: Count = 0
    min_task_member: dict[str, Count] = {}
    min_resources: ResourceList = {}
    queue: str = ""
    network_topology: Present | None = None
    sub_group_policy: tuple[Present, ...] = ()


class VolcanoGroupStatus(Record):
    phase: str = ""


class VolcanoPodGroup(Evaluated, kw_only=True):
    spec: VolcanoGroupSpec = field(default_factory=VolcanoGroupSpec)
    status: VolcanoGroupStatus = field(default_factory=VolcanoGroupStatus)


class Guarantee(Record):
    resource: ResourceList = {}


class QueueSpec(Record):
    weight: Count = 1
    capability: ResourceList = {}
    guarantee: Guarantee = field(default_factory=Guarantee)
    deserved: ResourceList = {}
    parent: str = ""
    affinity: Present | None = None


class QueueStatus(Record):
    state: str = ""


class VolcanoQueue(Evaluated, kw_only=True):
    spec: QueueSpec = field(default_factory=QueueSpec)
    status: QueueStatus = field(default_factory=QueueStatus)


class GangPolicy(Record):
    min_count: Count = 0


class SchedulingPolicy(Record):
    gang: GangPolicy | None = None


class PodGroupSpec(Record):
    scheduling_policy: SchedulingPolicy = field(default_factory=SchedulingPolicy)
    scheduling_constraints: Present | None = None
    resource_claims: tuple[Present, ...] = ()


class PodGroup(Evaluated, kw_only=True):
    spec: PodGroupSpec = field(default_factory=PodGroupSpec)
