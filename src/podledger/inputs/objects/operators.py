"""Reads a custom resource whose operator is modelled, or whose kind podledger.toml describes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from podledger.inputs.objects.decoding import decode
from podledger.inputs.objects.described import built_in_descriptions, read_described
from podledger.inputs.objects.operator_fields import not_evaluated
from podledger.inputs.objects.pod_fields import note_fields, note_heaps
from podledger.inputs.objects.refused_fields import stray_keys
from podledger.inputs.objects.security import read_security
from podledger.inputs.objects.templates import drop_env
from podledger.model.finding import Finding
from podledger.model.meta import Object
from podledger.model.operators import OperatedKind, knative
from podledger.model.operators.description import Description
from podledger.model.pod import Container, PodSpec, PodTemplate
from podledger.model.snapshot import EVALUATED_KEY, NOT_EVALUATED_FIELDS_KEY
from podledger.model.source import FieldPath, descend
from podledger.model.workload import CustomResource, Workload

_TEMPLATES_AS_WRITTEN = ("jobset", "keda", "lws", "volcano")
"""Other operators write security contexts of their own, so Pod Security cannot be judged from the object."""


def as_operated(
    owner: Object, raw: dict[str, Any], kind: OperatedKind, findings: list[Finding], is_snapshot: bool
) -> Object:
    selector = {label: value.replace("{name}", owner.name) for label, value in kind.selector.items()}
    custom = CustomResource(kind.module, selector)
    custom.is_partial = is_snapshot and EVALUATED_KEY not in raw
    if kind.record:
        module = import_module(f"podledger.model.operators.{kind.module}")
        custom.record = decode(raw, getattr(module, kind.record), owner.source)
        if is_snapshot:
            custom.not_evaluated = decode(raw.get(NOT_EVALUATED_FIELDS_KEY) or [], tuple[str, ...], owner.source)
        else:
            custom.not_evaluated = not_evaluated(custom.record.spec, raw["spec"])
        _complete(custom.record.spec, ("spec",), owner, raw, findings)
        if isinstance(custom.record, Object):
            custom.record.metadata, custom.record.source = owner.metadata, owner.source
            return replace(custom.record, not_evaluated=custom.not_evaluated)
        if kind.module in _TEMPLATES_AS_WRITTEN and not is_snapshot:
            for path, template in _parts(custom.record, (), raw):
                if isinstance(template, PodTemplate):
                    read_security(template.spec, raw, owner.source, (*path, "spec"))
    if kind.module == "knative":
        spec = custom.record.spec.template.spec
        spec.not_evaluated = tuple(name for name in spec.not_evaluated if name not in knative.OWN_POD_FIELDS)
    if kind.module == "cnpg" and owner.kind == "Cluster":
        _apply_pod_patch(custom, owner, raw)
    if kind.module == "eck":
        _note_data_volumes(custom.record, raw)
    if kind.module == "strimzi":
        own = [each for each in built_in_descriptions() if each.kind == f"{owner.kind}.{owner.group}"]
        read_described(custom, own, owner, raw)
    return _workload(owner, custom)


def as_described(
    owner: Object, raw: dict[str, Any], descriptions: Sequence[Description], findings: list[Finding]
) -> Workload:
    custom = CustomResource()
    read_described(custom, descriptions, owner, raw)
    for path, value in custom.kept.items():
        _complete(value, path, owner, raw, findings)
    return _workload(owner, custom)


def _workload(owner: Object, custom: CustomResource) -> Workload:
    return Workload(
        api_version=owner.api_version, kind=owner.kind, metadata=owner.metadata, source=owner.source, custom=custom
    )


def _complete(record: Any, at: FieldPath, owner: Object, raw: dict[str, Any], findings: list[Finding]) -> None:
    """Treat each template and container within a record as those of a built-in workload are treated."""
    for path, part in _parts(record, at, raw):
        if isinstance(part, Container):
            drop_env(PodSpec(containers=(part,)))
        else:
            drop_env(part.spec)
            note_fields(part.spec, descend(raw, (*path, "spec")))
            note_heaps(part.spec, descend(raw, (*path, "spec")))
            findings += stray_keys(owner, raw, (*path, "spec"))


def _parts(value: Any, path: FieldPath, raw: dict[str, Any]) -> Iterator[tuple[FieldPath, PodTemplate | Container]]:
    if isinstance(value, PodTemplate | Container):
        yield path, value
    elif isinstance(value, Struct):
        for attribute, key in zip(value.__struct_fields__, value.__struct_encode_fields__, strict=True):
            yield from _parts(getattr(value, attribute), (*path, key), raw)
    elif isinstance(value, tuple) and value:
        # A record has its lists without their nulls.
        indexes = [index for index, item in enumerate(descend(raw, path)) if item is not None]
        for index, item in zip(indexes, value, strict=True):
            yield from _parts(item, (*path, index), raw)


def _apply_pod_patch(custom: CustomResource, cluster: Object, raw: dict[str, Any]) -> None:
    from podledger.inputs.objects.cnpg_patch import POD_PATCH, patched_spec

    if patch := descend(raw, ("metadata", "annotations", POD_PATCH)):
        custom.record.spec.patched = patched_spec(patch, cluster, raw)
        if custom.record.spec.patched is None:
            custom.not_evaluated += (f"the annotation {POD_PATCH}",)


def _note_data_volumes(record: Any, raw: dict[str, Any]) -> None:
    from podledger.model.operators.eck import DATA_VOLUME, Elasticsearch

    if isinstance(record, Elasticsearch) and record.spec.node_sets:
        written = [node_set for node_set in raw["spec"]["nodeSets"] if node_set is not None]
        for node_set, item in zip(record.spec.node_sets, written, strict=True):
            volumes = descend(item, ("podTemplate", "spec", "volumes")) or ()
            node_set.has_data_volume |= any(descend(volume, ("name",)) == DATA_VOLUME for volume in volumes)
