"""A scenario's claims and volumes, and how far the input can be trusted to hold them all."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

from podledger.kube.volumes.binder import Binder
from podledger.kube.volumes.storage import Drivers, Storage
from podledger.model.meta import Object
from podledger.model.node import Node
from podledger.model.policy import PersistentVolumeClaim
from podledger.model.source import NOWHERE
from podledger.model.storage import (
    CSIDriver,
    CSINode,
    CSIStorageCapacity,
    PersistentVolume,
    StorageClass,
    VolumeAttachment,
)
from podledger.model.workload import Workload

if TYPE_CHECKING:
    from podledger.analysis.scenario.scenario import Scenario

T = TypeVar("T", bound=Object)
_CLAIM = "PersistentVolumeClaim"


def storage_of(scenario: Scenario) -> Storage:
    claims, volumes = _as_stored(scenario, PersistentVolumeClaim), _as_stored(scenario, PersistentVolume)
    volumes = [volume for volume in volumes if not _is_bare(volume)]
    classes = scenario.of(StorageClass)

    def is_new(storage_class: StorageClass) -> bool:
        return scenario.stored(storage_class) is None

    described: set[str] = set()
    if not (scenario.complete or scenario.gaps):
        described.update(volume.class_name for volume in volumes)
        described.update(each.name for each in classes if not is_new(each))
    binder = Binder(claims, volumes, classes, lambda kind: is_listed(scenario, kind), is_new, described)

    capacities = scenario.of(CSIStorageCapacity)
    has_capacities = is_listed(scenario, "CSIStorageCapacity") or (
        capacities and scenario.could_list("CSIStorageCapacity")
    )
    drivers = Drivers(
        {driver.name: driver for driver in scenario.of(CSIDriver)},
        {node.name: node for node in scenario.of(CSINode)},
        capacities if has_capacities else None,
        scenario.of(VolumeAttachment),
    )

    dumped = {claim.namespace for claim in claims if claim.metadata.uid}
    is_written_out = _is_written_out(scenario)

    def has_all_claims(namespace: str) -> bool:
        if not scenario.could_list(_CLAIM, namespace):
            return False
        return _CLAIM in scenario.complete or namespace in dumped or is_written_out

    return Storage(binder, drivers, claims, scenario.of(Workload), scenario.live_pods, has_all_claims)


def is_listed(scenario: Scenario, kind: str, namespace: str = "") -> bool:
    """Whether a cluster gave all that it has of the kind."""
    return kind in scenario.complete and scenario.could_list(kind, namespace)


def _is_written_out(scenario: Scenario) -> bool:
    """A state whose Nodes someone wrote describes a whole cluster. A dump holds only the kinds that were asked for."""
    if scenario.complete:
        return False
    given = [node for node in scenario.state.of(Node) if node.source is not NOWHERE]
    return bool(given) and not any(node.metadata.uid for node in given)


def _as_stored(scenario: Scenario, kind: type[T]) -> list[T]:
    """Applying a manifest again does not undo a binding, so the cluster's version counts."""
    objects = []
    for given in scenario.of(kind):
        stored = scenario.state.objects.get(given.key)
        objects.append(stored if isinstance(stored, kind) and not _is_bare(stored) else given)
    return objects


def _is_bare(item: Object) -> bool:
    """An older snapshot kept only a volume's metadata. The API server requires a capacity."""
    return isinstance(item, PersistentVolume) and not item.spec.capacity
