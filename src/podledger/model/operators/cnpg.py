"""CloudNativePG's Cluster and Pooler."""

from __future__ import annotations

from msgspec import field

from podledger.model.meta import Record
from podledger.model.operators.common import PodMetadata
from podledger.model.pod import (
    ClaimSpec,
    NodeAffinity,
    PodAffinity,
    PodTemplate,
    Resources,
    Toleration,
    TopologySpreadConstraint,
)
from podledger.model.quantity import Milli
from podledger.model.workload import Count, Strategy


class AffinityConfiguration(Record):
    enable_pod_anti_affinity: bool = True
    topology_key: str = ""
    pod_anti_affinity_type: str = ""
    node_selector: dict[str, str] = {}
    node_affinity: NodeAffinity | None = None
    tolerations: tuple[Toleration, ...] = ()
    additional_pod_affinity: PodAffinity | None = None
    additional_pod_anti_affinity: PodAffinity | None = None


class Storage(Record):
    size: Milli | None = None
    storage_class: str | None = None
    pvc_template: ClaimSpec | None = None


class Tablespace(Record):
    name: str = ""
    storage: Storage = field(default_factory=Storage)


class Plugin(Record):
    name: str = ""
    enabled: bool = True


class ClusterSpec(Record):
    instances: Count = 1
    image_name: str = ""
    resources: Resources = field(default_factory=Resources)
    affinity: AffinityConfiguration = field(default_factory=AffinityConfiguration)
    priority_class_name: str = ""
    scheduler_name: str = ""
    topology_spread_constraints: tuple[TopologySpreadConstraint, ...] = ()
    inherited_metadata: PodMetadata = field(default_factory=PodMetadata)
    storage: Storage = field(default_factory=Storage)
    wal_storage: Storage | None = None
    tablespaces: tuple[Tablespace, ...] = ()
    plugins: tuple[Plugin, ...] = ()


class Cluster(Record):
    spec: ClusterSpec


class PoolerSpec(Record):
    instances: Count = 1
    template: PodTemplate = field(default_factory=PodTemplate)
    deployment_strategy: Strategy | None = None


class Pooler(Record):
    spec: PoolerSpec
