"""What `snapshot` writes: a List of objects with only the fields that podledger reads.

The model's records hold exactly those fields, so an item is its record, encoded.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import msgspec
from msgspec.structs import replace

from podledger.analysis.workloads import adapter_of
from podledger.model.admission_policies import WHOLE_KEY, AdmissionPolicy
from podledger.model.inventory import Inventory
from podledger.model.meta import Object
from podledger.model.node import KubeletConfig
from podledger.model.pod import Pod
from podledger.model.policy import ClusterResourceQuota, Namespace
from podledger.model.policy_parameters import Reference, references
from podledger.model.snapshot import FORMAT_VERSION, HEADER_KEY, KEPT_LATER, SKIPPED_PODS, SnapshotHeader
from podledger.model.source import NOWHERE
from podledger.model.workload import Workload
from podledger.reports.kept_annotations import is_kept, selecting_namespaces
from podledger.reports.snapshot_policies import as_parameter, kept_spec


def snapshot_lines(inventory: Inventory) -> Iterator[bytes]:
    """One item to a line, so that grep and diff work on it and a finding's line names its object."""
    header = SnapshotHeader(
        FORMAT_VERSION,
        inventory.server_version,
        inventory.taken_at,
        tuple(sorted(inventory.complete)),
        inventory.gaps,
        tuple(str(dict(each.facts)["place"]) for each in inventory.assumptions if each.case == SKIPPED_PODS),
        api_versions=inventory.api_versions,
        kept=tuple(sorted(KEPT_LATER - inventory.not_kept)),
    )
    yield msgspec.json.encode({"apiVersion": "v1", "kind": "List", HEADER_KEY: header})[:-1] + b',"items":['
    shape = cache(_plain)
    selected_by = selecting_namespaces(inventory)
    parameters = references(inventory.of(AdmissionPolicy))
    separator = b"\n"
    for found in inventory.objects.values():
        if (found.group, found.kind) != ("", "Secret"):
            yield separator + msgspec.json.encode(_item(found, shape, selected_by, parameters))
            separator = b",\n"
    yield b"\n]}\n"


def _item(
    found: Object, shape: Callable[[Any], Any], selected_by: set[str], parameters: list[Reference]
) -> dict[str, Any]:
    """`shape` is `_plain` for the parts that Pods share. `selected_by` are annotations that select Namespaces."""
    if isinstance(found, Pod):
        spec = shape(found.spec) | ({"nodeName": found.node_name} if found.node_name else {})
        return _identity(found) | {"spec": spec, "status": shape(found.status)}
    if isinstance(found, Workload):
        return adapter_of(found).for_snapshot(found, _plain)
    if isinstance(found, AdmissionPolicy):
        return _identity(found) | ({} if found.spec is None else {"spec": kept_spec(found), WHOLE_KEY: True})
    item: dict[str, Any] = _plain(replace(found, source=NOWHERE))
    if isinstance(found, ClusterResourceQuota) and found.spec.selector.annotations:
        item["spec"]["selector"]["annotations"] = found.spec.selector.annotations
    if isinstance(found, Namespace):
        for key in sorted(selected_by & found.metadata.annotations.keys()):
            item["metadata"].setdefault("annotations", {})[key] = found.metadata.annotations[key]
    if isinstance(found, KubeletConfig):
        # `allocatable` writes one back, and must not drop its other settings.
        item["spec"] = found.source.at("spec").value() or item["spec"]
    return as_parameter(found, item, parameters) if parameters else item


def _identity(found: Object) -> dict[str, Any]:
    return {"apiVersion": found.api_version, "kind": found.kind, "metadata": _plain(found.metadata)}


def _plain(record: Any) -> Any:
    return _reduced(msgspec.json.decode(msgspec.json.encode(record, enc_hook=str)))


def _reduced(value: Any) -> Any:
    """Drops, in place and at any depth, the annotations that no rule reads."""
    if isinstance(value, dict) and isinstance(annotations := value.get("annotations"), dict):
        kept = {key: text for key, text in annotations.items() if is_kept(key)}
        value["annotations"] = kept
        if not kept:
            del value["annotations"]
    for part in value.values() if isinstance(value, dict) else value:
        if isinstance(part, dict | list):
            _reduced(part)
    return value
