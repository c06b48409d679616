"""The scheduler's filters, one file each."""

from __future__ import annotations

from podledger.kube.scheduler.filters.dynamic_resources import DynamicResources
from podledger.kube.scheduler.filters.inter_pod_affinity import InterPodAffinity
from podledger.kube.scheduler.filters.node_affinity import NodeAffinity
from podledger.kube.scheduler.filters.node_name import NodeName
from podledger.kube.scheduler.filters.node_ports import NodePorts
from podledger.kube.scheduler.filters.node_resources import NodeResourcesFit
from podledger.kube.scheduler.filters.node_unschedulable import NodeUnschedulable
from podledger.kube.scheduler.filters.node_volume_limits import NodeVolumeLimits
from podledger.kube.scheduler.filters.pod_topology_spread import PodTopologySpread
from podledger.kube.scheduler.filters.taint_toleration import TaintToleration
from podledger.kube.scheduler.filters.volume_binding import VolumeBinding
from podledger.kube.scheduler.filters.volume_restrictions import VolumeRestrictions
from podledger.kube.scheduler.filters.volume_zone import VolumeZone
from podledger.kube.scheduler.framework import Filter

FILTERS: tuple[type[Filter], ...] = (
    NodeUnschedulable,
    NodeName,
    TaintToleration,
    NodeAffinity,
    NodePorts,
    NodeResourcesFit,
    VolumeRestrictions,
    NodeVolumeLimits,
    VolumeBinding,
    VolumeZone,
    PodTopologySpread,
    InterPodAffinity,
    DynamicResources,
)
"""In upstream's order, since a node is counted under the first filter that refuses it."""
