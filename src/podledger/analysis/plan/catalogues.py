"""The machine types to choose from when no file lists them: those of the Nodes, or a generic ladder."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from podledger.model.finding import assume
from podledger.model.machine import Machine
from podledger.model.machine_type import ARCH, INSTANCE_TYPE, ZONE, Catalogue, MachineType
from podledger.model.node import Node
from podledger.model.quantity import GI

_CORES = (2, 4, 8, 16, 32, 64)
_GI_PER_CORE = (2, 4, 8)
_PASSING_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "ToBeDeletedByClusterAutoscaler",
    "karpenter.sh/disrupt",
)
"""They tell of a node's present condition, which a new node would not share."""


def ladder() -> Catalogue:
    types = [
        MachineType(name=f"{cores}cpu-{cores * each}Gi", machine=Machine(cpu=cores * 1000, memory=cores * each * GI))
        for cores in _CORES
        for each in _GI_PER_CORE
    ]
    return Catalogue(types, [assume("generic-machines", least=_CORES[0], most=_CORES[-1])])


def of_nodes(nodes: Sequence[Node], keys: Collection[str]) -> Catalogue:
    """Nodes are of one type if they agree in size, in lasting taints and in the labels with these `keys`."""
    alike: dict[tuple[object, ...], MachineType] = {}
    for node in nodes:
        capacity, labels = node.status.capacity or node.allocatable, node.metadata.labels
        if min(capacity.get("cpu", 0), capacity.get("memory", 0)) <= 0:
            continue
        extended = {name: milli for name, milli in capacity.items() if "/" in name and milli}
        found = MachineType(
            name=labels.get(INSTANCE_TYPE) or f"{capacity['cpu'] / 1000:g}cpu-{round(capacity['memory'] / GI)}Gi",
            machine=Machine(cpu=capacity["cpu"], memory=capacity["memory"], extended=extended),
            labels={key: labels[key] for key in sorted({*keys, ARCH} - {ZONE}) if key in labels},
            taints=tuple(taint for taint in node.spec.taints if not taint.key.startswith(_PASSING_TAINTS)),
            zones=(labels[ZONE],) if ZONE in labels else (),
            allocatable=node.allocatable,
        )
        key = (found.name, found.taints, node.allocatable.get("pods"), *found.labels.items(), *sorted(extended.items()))
        if known := alike.get(key):
            # Nodes of one type differ by a few Ki, and the least is what can be counted on.
            room = {
                name: min(milli, node.allocatable.get(name, 0)) for name, milli in (known.allocatable or {}).items()
            }
            found = replace(known, zones=tuple(sorted({*known.zones, *found.zones})), allocatable=room)
        alike[key] = found
    types, seen = [], Counter[str]()
    for found in alike.values():
        seen[found.name] += 1
        types.append(replace(found, name=f"{found.name}#{seen[found.name]}") if seen[found.name] > 1 else found)
    return Catalogue(types, [assume("machines-from-nodes")])
