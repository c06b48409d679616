"""The machine types to choose from when no file lists them: those of the Nodes, or a generic ladder."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from podledger.analysis.cluster.new_nodes import type_of
from podledger.model.finding import assume
from podledger.model.machine import Machine
from podledger.model.machine_type import ARCH, ZONE, Catalogue, MachineType
from podledger.model.node import Node
from podledger.model.quantity import GI

_CORES = (2, 4, 8, 16, 32, 64)
_GI_PER_CORE = (2, 4, 8)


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
        labels = node.metadata.labels
        found = type_of(node, {key: labels[key] for key in sorted({*keys, ARCH} - {ZONE}) if key in labels})
        if found is None:
            continue
        extended = found.machine.extended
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
