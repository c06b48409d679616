"""RabbitmqCluster."""

from __future__ import annotations

from msgspec import field

from podledger.model.meta import Record
from podledger.model.pod import Affinity, ClaimTemplate, PodTemplate, Resources, Toleration
from podledger.model.quantity import Milli
from podledger.model.workload import Count, Strategy


class Persistence(Record):
    storage_class_name: str | None = None
    storage: Milli | None = None


class StatefulSetSpec(Record):
    replicas: Count | None = None
    template: PodTemplate | None = None
    volume_claim_templates: tuple[ClaimTemplate, ...] = ()
    update_strategy: Strategy | None = None
    pod_management_policy: str = "Parallel"


class StatefulSet(Record):
    spec: StatefulSetSpec = field(default_factory=StatefulSetSpec)


class Override(Record):
    stateful_set: StatefulSet = field(default_factory=StatefulSet)


class ClusterSpec(Record):
    replicas: Count = 1
    image: str = ""
    resources: Resources | None = None
    affinity: Affinity | None = None
    tolerations: tuple[Toleration, ...] = ()
    persistence: Persistence = field(default_factory=Persistence)
    override: Override = field(default_factory=Override)


class Cluster(Record):
    spec: ClusterSpec
