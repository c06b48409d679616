"""Finds the Pod template of a built-in workload, and the keys in it that Kubernetes would not know."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import Any

from podledger.inputs.decoding import decode
from podledger.inputs.field_owners import set_by_others
from podledger.inputs.pod_fields import note_fields, note_heaps, note_job_fields
from podledger.inputs.security import read_security
from podledger.model.coverage.pod_fields import CONTAINER, POD_SPEC
from podledger.model.errors import InputError, Problem, nearest
from podledger.model.finding import Finding
from podledger.model.meta import Object
from podledger.model.pod import KEPT_ENV, Pod, PodSpec, Resources
from podledger.model.source import FieldPath, descend, field_name
from podledger.model.traits import traits_of
from podledger.model.workload import Canary, PodSet, Strategy, Workload


@cache
def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_RESOURCES = _words("requests limits claims")
_CONTAINER = frozenset(CONTAINER)
_POD_SPEC = frozenset(POD_SPEC)
_SIZING = _words("resources requests limits cpu memory")
_OF_POD = _SIZING | _words(
    """containers initContainers runtimeClassName overhead priorityClassName nodeSelector tolerations affinity
    topologySpreadConstraints"""
)
_OF_WORKLOAD = _words("replicas strategy updateStrategy parallelism completions")
_UNRELATED = _words("apiVersion kind metadata selector minReadySeconds revisionHistoryLimit completionMode")
"""Common keys, which need no comparing."""


def drop_env(spec: PodSpec) -> None:
    for container in spec.init_containers + spec.containers:
        if container.env:
            container.env = tuple([v for v in container.env if type(v.name) is str and v.name in KEPT_ENV])


def attach(found: Pod | Workload, raw: dict[str, Any], is_snapshot: bool = False) -> list[Finding]:
    """Complete the record with its template, and return what is worth a warning."""
    if isinstance(found, Pod):
        drop_env(found.spec)
        note_fields(found.spec, raw.get("spec"))
        if not found.is_live:
            note_heaps(found.spec, raw.get("spec"))
        if not is_snapshot:
            read_security(found.spec, raw, found.source, ("spec",))
        found.node_name = found.spec.node_name
        return [*stray_keys(found, raw, ("spec",)), *_strays(found, raw, (), _words("spec status"), _OF_POD)]
    spec = found.spec
    traits = traits_of(found.kind)
    path, template = traits.template_path, spec.template
    if traits.repeats:
        template = spec.job_template.spec.template if spec.job_template and spec.job_template.spec else None
    if traits.has_deployer and not is_snapshot:
        spec.strategy = spec.strategy or Strategy()
        spec.strategy.resources = spec.strategy.resources or Resources()
    elif spec.strategy and not traits.has_deployer:
        spec.strategy.resources = None
    if isinstance(canary := spec.any_strategy.canary, dict):
        decode(canary, Canary, found.source, ("spec", "strategy", "canary"))
    if found.kind == "Rollout" and spec.workload_ref:
        return []
    if template is None:
        fix = "add the Pod template, or check its indentation; a patch must be built with its base first"
        raise InputError(
            [Problem.at(found.source.at(*path), f"this {found.kind} has no Pod template", fix, field_name(path))]
        )
    drop_env(template.spec)
    note_fields(template.spec, descend(raw, (*path, "spec")))
    note_heaps(template.spec, descend(raw, (*path, "spec")))
    note_job_fields(template.spec, descend(raw, path[:-1]))
    if not is_snapshot:
        read_security(template.spec, raw, found.source, (*path, "spec"))
        if found.metadata.uid:
            template.set_by_others = set_by_others(found, raw, template.spec, (*path, "spec"))
    found.pod_sets = (PodSet(template, found.source.at(*path)),)
    findings = list(stray_keys(found, raw, (*path, "spec")))
    for depth in range(len(path) + 1):
        own = _OF_WORKLOAD if path[:depth][-1:] == ("spec",) else frozenset()
        findings += _strays(
            found, raw, path[:depth], own | _words("spec template metadata status"), _OF_POD | _OF_WORKLOAD
        )
    return findings


def stray_keys(found: Object, raw: dict[str, Any], at: FieldPath) -> Iterator[Finding]:
    """In the PodSpec at `at`."""
    spec = descend(raw, at)
    if not isinstance(spec, dict):
        return
    yield from _strays(found, raw, at, _POD_SPEC, _OF_POD | _OF_WORKLOAD)
    blocks = [(*at, "resources")] if spec.get("resources") else []
    for field in ("containers", "initContainers"):
        for index in range(len(spec.get(field) or ())):
            yield from _strays(found, raw, (*at, field, index), _CONTAINER, _OF_POD | _words("restartPolicy"))
            blocks.append((*at, field, index, "resources"))
    for block in blocks:
        yield from _strays(found, raw, block, _RESOURCES, _SIZING, every=True)


def _strays(
    found: Object,
    raw: dict[str, Any],
    at: FieldPath,
    known: frozenset[str],
    matter: frozenset[str],
    every: bool = False,
) -> Iterator[Finding]:
    """Keys that are not `known` here and are, or resemble, one that would `matter` to a number."""
    block = descend(raw, at)
    if not isinstance(block, dict) or block.keys() <= known:
        return
    for key in (key for key in block if key not in known and key not in _UNRELATED):
        meant = key if key in matter else nearest(key, matter, 0.8)
        if meant is None and not every:
            continue
        if meant in known:
            fix = f"write {meant}"
        elif meant in ("cpu", "memory") or meant is None:
            fix = "put it under a container's resources.requests or resources.limits"
        elif meant in _SIZING:
            fix = (
                f"put it under {'a container' if meant == 'resources' else 'the resources of a container'}, as {meant}"
            )
        else:
            fix = f"move it to the spec of the {'workload' if meant in _OF_WORKLOAD else 'Pod'}, as {meant}"
        path = (*at, key)
        message = f"{field_name(path)} is no field of Kubernetes and is not counted"
        yield Finding("unknown-field", "warning", message, found.ref, found.source.at(*path), fix)
