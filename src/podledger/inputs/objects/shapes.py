"""Gives live Pods of one shape the same spec and status, which saves memory and lets each shape be charged once."""

from __future__ import annotations

from collections.abc import Iterable
from operator import attrgetter
from sys import intern

import msgspec
from msgspec.structs import astuple

from podledger.inputs.objects.templates import drop_env
from podledger.model.pod import Container, ContainerStatus, Pod, PodSpec, PodStatus, Toleration, Volume

_key = msgspec.json.Encoder(enc_hook=int).encode
_LISTS = ("containers", "init_containers", "volumes")
_of_spec = attrgetter(*(name for name in PodSpec.__struct_fields__ if name not in _LISTS))
_of_container = attrgetter(*Container.__struct_fields__)
_of_volume = attrgetter(*Volume.__struct_fields__)


def _values(spec: PodSpec) -> object:
    """Of the model's fields alone, since the spec may be one of the wider records of `live_pods`."""
    containers = list(map(_of_container, spec.containers + spec.init_containers))
    return _of_spec(spec), len(spec.containers), containers, list(map(_of_volume, spec.volumes))


class Shapes:
    def __init__(self) -> None:
        self._specs: dict[bytes, PodSpec] = {}
        self._statuses: dict[bytes, PodStatus] = {}
        self._tolerations: dict[tuple[Toleration, ...], tuple[Toleration, ...]] = {}

    def share(self, pods: Iterable[Pod]) -> None:
        # A list has a workload's Pods side by side, and comparing with the last is quicker than encoding a key.
        last_spec: object = None
        last_status: object = None
        for pod in pods:
            spec, status = pod.spec, pod.status
            pod.node_name, spec.node_name = intern(spec.node_name), ""
            drop_env(spec)
            if (values := _values(spec)) != last_spec:
                last_spec, shared_spec = values, self._shared(spec, _key(values))
            pod.spec = shared_spec
            # Statuses that only repeat the spec would make every workload's a shape of its own.
            if not status.resize:
                if _repeat(status.container_statuses, spec.containers):
                    status.container_statuses = ()
                if status.init_container_statuses and _repeat(status.init_container_statuses, spec.init_containers):
                    status.init_container_statuses = ()
            if (values := astuple(status)) != last_status:
                for condition in status.conditions:
                    if condition.type != "PodScheduled":
                        condition.message = ""
                last_status, shared_status = values, self._statuses.setdefault(_key(status), status)
            pod.status = shared_status

    def _shared(self, spec: PodSpec, key: bytes) -> PodSpec:
        shared = self._specs.get(key)
        if shared is None:
            shared = self._specs[key] = msgspec.convert(spec, PodSpec, from_attributes=True)
            shared.tolerations = self._tolerations.setdefault(shared.tolerations, shared.tolerations)
        return shared


def _repeat(statuses: tuple[ContainerStatus, ...], containers: tuple[Container, ...]) -> bool:
    for seen in statuses:
        for container in containers:
            if container.name == seen.name:
                wanted, allocated = container.resources, seen.allocated_resources
                if (seen.resources is not None and seen.resources != wanted) or (
                    allocated and allocated != wanted.requests
                ):
                    return False
    return True
