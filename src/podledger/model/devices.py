"""Dynamic Resource Allocation (`resource.k8s.io/v1`). Drivers' configuration may hold secrets, and is not read.

A `spec` of None is unknown: a snapshot that did not keep it has only the object's name.
"""

from __future__ import annotations

from typing import Annotated, Any

from msgspec import Meta, field

from podledger.model.meta import FrozenRecord, Object, Record
from podledger.model.pod import Named, NodeSelector
from podledger.model.quantity import Milli

GROUP = "resource.k8s.io"
RESOURCE_CLAIM = "ResourceClaim"
POD_CLAIM_NAME = "resource.kubernetes.io/pod-claim-name"
"""The annotation that says which of its Pod's `resourceClaims` a claim was made for."""
MOST_DEVICES = 32
"""Of one claim."""


class CelSelector(FrozenRecord, frozen=True):
    expression: str = ""


class DeviceSelector(FrozenRecord, frozen=True):
    cel: CelSelector = field(default_factory=CelSelector)


class DeviceClassSpec(Record):
    selectors: tuple[DeviceSelector, ...] = ()


class DeviceClass(Object, kw_only=True):
    spec: DeviceClassSpec | None = None


class DeviceAttribute(FrozenRecord, frozen=True):
    """One of the four is set."""

    string: str | None = None
    integer: int | None = field(default=None, name="int")
    boolean: bool | None = field(default=None, name="bool")
    version: str | None = None


class DeviceCapacity(Record):
    value: Milli


class Device(Record):
    name: str = ""
    attributes: dict[str, DeviceAttribute] = {}
    capacity: dict[str, DeviceCapacity] = {}
    # These are read only to say that they are not evaluated.
    consumes_counters: Any = None
    taints: Any = None
    allow_multiple_allocations: bool = False
    binding_conditions: Any = None


class ResourcePool(Record):
    name: str = ""
    generation: int = 0
    resource_slice_count: int = 1


class ResourceSliceSpec(Record):
    driver: str = ""
    pool: ResourcePool = field(default_factory=ResourcePool)
    node_name: str = ""
    node_selector: NodeSelector | None = None
    all_nodes: bool = False
    per_device_node_selection: bool = False
    devices: tuple[Device, ...] = ()


class ResourceSlice(Object, kw_only=True):
    spec: ResourceSliceSpec | None = None


class ExactRequest(Record):
    """`exactly`, or an item of `firstAvailable`, which alone has a name."""

    device_class_name: str
    name: str = ""
    selectors: tuple[DeviceSelector, ...] = ()
    allocation_mode: str = "ExactCount"
    count: Annotated[int, Meta(ge=0, le=2**31 - 1)] = 0
    admin_access: bool = False
    capacity: Any = None

    @property
    def wants_all(self) -> bool:
        return self.allocation_mode == "All"

    @property
    def most(self) -> int:
        return MOST_DEVICES if self.wants_all else self.count or 1


class DeviceRequest(Record):
    name: str = ""
    exactly: ExactRequest | None = None
    first_available: tuple[ExactRequest, ...] = ()

    @property
    def options(self) -> dict[str, ExactRequest]:
        """In the order in which they are tried, by the name that an allocation records."""
        if self.exactly:
            return {self.name: self.exactly}
        return {f"{self.name}/{option.name}": option for option in self.first_available}


class DeviceConstraint(Record):
    requests: tuple[str, ...] = ()
    match_attribute: str = ""


class DeviceClaim(Record):
    requests: tuple[DeviceRequest, ...] = ()
    constraints: tuple[DeviceConstraint, ...] = ()


class ResourceClaimSpec(Record, eq=False):
    """Hashed by identity."""

    devices: DeviceClaim = field(default_factory=DeviceClaim)


class AllocatedDevice(Record):
    request: str = ""
    driver: str = ""
    pool: str = ""
    device: str = ""
    admin_access: bool = False


class AllocatedDevices(Record):
    results: tuple[AllocatedDevice, ...] = ()


class AllocationResult(Record):
    devices: AllocatedDevices = field(default_factory=AllocatedDevices)
    node_selector: NodeSelector | None = None


class ResourceClaimStatus(Record):
    allocation: AllocationResult | None = None
    reserved_for: tuple[Named, ...] = ()


class ResourceClaim(Object, kw_only=True):
    spec: ResourceClaimSpec | None = None
    status: ResourceClaimStatus = field(default_factory=ResourceClaimStatus)


class ResourceClaimTemplateSpec(Record):
    spec: ResourceClaimSpec = field(default_factory=ResourceClaimSpec)


class ResourceClaimTemplate(Object, kw_only=True):
    spec: ResourceClaimTemplateSpec | None = None
