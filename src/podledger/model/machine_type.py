"""The machines that can be bought."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Literal, TypeAlias

from msgspec import Struct

from podledger.model.finding import Assumption
from podledger.model.machine import Machine
from podledger.model.node import Taint
from podledger.model.quantity import GI, Amounts

ARCH = "kubernetes.io/arch"
HOSTNAME = "kubernetes.io/hostname"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
OS = "kubernetes.io/os"
REGION = "topology.kubernetes.io/region"
ZONE = "topology.kubernetes.io/zone"
GI_PER_CORE = 4
"""Without prices, this much memory counts as one core."""
Period: TypeAlias = Literal["hour", "day", "month", "year"]


class MachineType(Struct, frozen=True, kw_only=True):
    """Two may share a name if their zones differ."""

    name: str
    machine: Machine
    price: Fraction | None = None
    labels: Mapping[str, str] = {}
    taints: tuple[Taint, ...] = ()
    zones: tuple[str, ...] = ()
    allocatable: Amounts | None = None
    """As a real Node reports it. Otherwise the platform's rules give it."""

    @property
    def size(self) -> Fraction:
        """In cores, with memory counted in. It stands in for a price."""
        size = Fraction(self.machine.cpu, 1000) + Fraction(self.machine.memory, GI * GI_PER_CORE)
        return max(round(size, 3), Fraction(1, 1000))


class Catalogue(Struct, frozen=True):
    """Either every type has a price, or none has."""

    types: Sequence[MachineType]
    assumptions: Sequence[Assumption] = ()
    currency: str = ""
    period: Period | None = None

    @property
    def is_priced(self) -> bool:
        return any(found.price is not None for found in self.types)
