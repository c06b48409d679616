"""Decodes a whole cluster's Pods straight from JSON, and still notices a field that no rule evaluates.

The model's records skip what they do not name. So Pods are decoded into wider records, which also name the fields that
need no report and refuse any other, and `Shapes` narrows one spec of each shape. A batch that is refused is read the
slow way, which names the field; from then on the wider records have it too.
"""

from __future__ import annotations

from collections.abc import Set
from types import GenericAlias
from typing import Any

from msgspec import Raw, Struct, defstruct, field

from podledger.inputs.objects.decoding import decode_array
from podledger.inputs.objects.pod_fields import add_names
from podledger.model.coverage.pod_fields import IN_CONTAINER, IN_POD, IN_VOLUME, split_name, unreported
from podledger.model.pod import Container, Pod, PodSpec, Volume

_NULL = Raw(b"null")


class _Widened:
    """A record with a field for each key that it would skip, whose JSON is left as it is."""

    def __init__(self, record: type[Struct], prefix: str, reported: Set[str], **lists: _Widened) -> None:
        names = {key: name for name in reported for within, key in [split_name(name)] if within == prefix}
        fields: list[Any] = [(name, GenericAlias(tuple, (item.type, ...)), ()) for name, item in lists.items()]
        attributes = dict(zip(record.__struct_encode_fields__, record.__struct_fields__, strict=True))
        self._absent: dict[str, Any] = {attribute: getattr(record(), attribute) for attribute in attributes.values()}
        for key in sorted((unreported(prefix) | names.keys()) - attributes.keys()):
            attribute = attributes[key] = f"skipped{len(attributes)}"
            fields.append((attribute, Raw, field(default=_NULL, name=key)))
            self._absent[attribute] = _NULL
        self._reported = {attributes[key]: name for key, name in names.items()}
        self.type: Any = defstruct(record.__name__, fields, bases=(record,), forbid_unknown_fields=True)

    def names_in(self, *records: Any) -> list[str]:
        """The reported fields that are set."""
        names = []
        for attribute, name in self._reported.items():
            for record in records:
                if getattr(record, attribute) != self._absent[attribute]:
                    names.append(name)
        return names


class PodDecoder:
    def __init__(self, reported: Set[str]) -> None:
        """`reported` are the fields to expect, named as in `PodSpec.not_evaluated`."""
        self.reported = frozenset(reported)
        self._container = container = _Widened(Container, IN_CONTAINER, reported)
        self._volume = volume = _Widened(Volume, IN_VOLUME, reported)
        self._spec = _Widened(
            PodSpec, IN_POD, reported, containers=container, init_containers=container, volumes=volume
        )
        spec = ("spec", self._spec.type, field(default_factory=self._spec.type))
        self._pod: Any = defstruct("Pod", [spec], bases=(Pod,), kw_only=True)

    def decode(self, array: bytes) -> list[Pod]:
        """Their specs are still wide. A ValueError says only that something does not fit."""
        pods = []
        for wide in decode_array(array, self._pod):
            spec = wide.spec
            if spec.scheduling_group:  # the record has it, and yet only some commands evaluate it
                add_names(spec, ["schedulingGroup"])
            if self.reported:
                names = self._spec.names_in(spec)
                names += self._container.names_in(*spec.containers, *spec.init_containers)
                names += self._volume.names_in(*spec.volumes)
                add_names(spec, names)
            pods.append(
                Pod(api_version=wide.api_version, kind=wide.kind, metadata=wide.metadata, spec=spec, status=wide.status)
            )
        return pods
