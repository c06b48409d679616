"""The claims and other objects that a controller makes beside a workload's Pods, and that quota counts too."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from podledger.analysis.ledger.entries import Entries
from podledger.analysis.ledger.entry import Entry
from podledger.analysis.quota.use import QuotaUse
from podledger.analysis.scenario import Scenario
from podledger.kube import quota
from podledger.model.meta import Key, Object
from podledger.model.pod import ClaimSpec, Pod
from podledger.model.policy import PersistentVolumeClaim, ScopeRequirement
from podledger.model.quantity import Amounts, add
from podledger.model.workload import Workload

_DEFAULT_HISTORY = 10
_CHILDREN = {
    "Deployment": ("apps", "ReplicaSet"),
    "Rollout": ("apps", "ReplicaSet"),
    "StatefulSet": ("apps", "ControllerRevision"),
    "DaemonSet": ("apps", "ControllerRevision"),
    "DeploymentConfig": ("", "ReplicationController"),
    "CronJob": ("batch", "Job"),
}


class PerReplica(NamedTuple):
    usage: Amounts
    existing: int = 0
    """The first replicas, whose share is counted elsewhere because it is in the input."""

    def at(self, replicas: int) -> dict[str, int]:
        return {key: milli * max(0, replicas - self.existing) for key, milli in self.usage.items()}


class Offspring:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario

    def claims(self, entry: Entry, scopes: Sequence[ScopeRequirement]) -> Iterator[PerReplica]:
        """One claim for each claim template of a StatefulSet, and for each generic ephemeral volume."""
        for spec, existing in self.claim_specs(entry):
            if quota.covers_claim(scopes, spec):
                yield PerReplica(quota.claim_usage(self._classed(spec)), existing)

    def claim_specs(self, entry: Entry) -> Iterator[tuple[ClaimSpec, int]]:
        owner = entry.owner
        if isinstance(owner, Workload):
            first = owner.spec.ordinals.start if owner.spec.ordinals else 0
            for template in owner.spec.volume_claim_templates:
                ordinals = self._ordinals.get((owner.namespace, f"{template.metadata.name}-{owner.name}"), ())
                yield template.spec, sum(first <= ordinal < first + entry.counts.most for ordinal in ordinals)
        volumes = [v.ephemeral.volume_claim_template for v in entry.spec.volumes if v.ephemeral]
        having = sum((pod.key, "PersistentVolumeClaim") in self._made for pod in entry.pods) if volumes else 0
        yield from ((volume.spec, having) for volume in volumes if volume)

    def object_usage(self, found: Object) -> dict[str, int]:
        if isinstance(found, PersistentVolumeClaim) and not found.metadata.uid:
            found = replace(found, spec=self._classed(found.spec))
        return quota.object_usage(found, self._scenario.features)

    def children(self, found: Object) -> tuple[Amounts, Amounts]:
        """Revisions or Jobs that the input lacks: the one in use, and those more that a full history holds."""
        if not isinstance(found, Workload) or found.kind not in _CHILDREN:
            return {}, {}
        spec, (group, kind) = found.spec, _CHILDREN[found.kind]
        if found.kind == "CronJob":
            now, most = int(not spec.suspend), kept_jobs(found) + int(not spec.suspend)
        else:
            # Old revisions are pruned after the new one is made, so two stand beside the history for a while.
            now, most = (
                1,
                2 + (_DEFAULT_HISTORY if spec.revision_history_limit is None else spec.revision_history_limit),
            )
        existing = self._made[found.key, kind]
        one = PerReplica(quota.object_usage(Object(api_version=f"{group}/v1", kind=kind), self._scenario.features))
        return one.at(now - existing), one.at(most - max(now, existing))

    @cached_property
    def default_class(self) -> str | None:
        """Follows `GetDefaultClass`: the newest default StorageClass, and of those the first by name."""
        marks = ("storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class")
        defaults = [
            found.metadata
            for found in self._scenario.of(Object)
            if found.kind == "StorageClass" and any(found.metadata.annotations.get(mark) == "true" for mark in marks)
        ]
        defaults.sort(key=lambda meta: meta.name)
        return max(defaults, key=lambda meta: meta.creation_timestamp or "9").name if defaults else None

    def _classed(self, spec: ClaimSpec) -> ClaimSpec:
        return replace(spec, storage_class_name=self.default_class) if spec.storage_class_name is None else spec

    @cached_property
    def _ordinals(self) -> dict[tuple[str, str], list[int]]:
        """Claims are named `<template>-<set>-<ordinal>`."""
        found: dict[tuple[str, str], list[int]] = {}
        for claim in self._scenario.of(PersistentVolumeClaim):
            stem, _, ordinal = claim.name.rpartition("-")
            if ordinal.isdecimal() and len(ordinal) <= 10:
                found.setdefault((claim.namespace, stem), []).append(int(ordinal))
        return found

    @cached_property
    def _made(self) -> Counter[tuple[Key, str]]:
        """How many objects of each kind in the input have each controller."""
        scenario = self._scenario
        others = (*scenario.of(Workload), *scenario.of(Object), *scenario.of(PersistentVolumeClaim))
        parents = ((scenario.ownership.parent_of(found), found.kind) for found in others)
        return Counter((parent.key, kind) for parent, kind in parents if parent)


class WholeUse(QuotaUse):
    """Also counts the claims and revisions that an existing workload must have, where the input lacks them."""

    def __init__(self, entries: Entries) -> None:
        super().__init__(entries)
        self.offspring = Offspring(entries.scenario)

    def held(self, namespace: str, scopes: Sequence[ScopeRequirement]) -> dict[Key, dict[str, int]]:
        held = super().held(namespace, scopes)
        for found in self._existing.get(namespace, ()):
            if isinstance(found, Workload) and not scopes:
                add(held[found.key], self.offspring.children(found)[0])
            elif isinstance(found, PersistentVolumeClaim) and found.key in held:
                held[found.key] = self.offspring.object_usage(found)
        for entry in self._without_claims.get(namespace, ()):
            for claim in self.offspring.claims(entry, scopes):
                add(held.setdefault(entry.owner.key, {}), claim.at(entry.counts.steady))
        return held

    @cached_property
    def _without_claims(self) -> dict[str, list[Entry]]:
        """Workloads that exist, whose claims the input may lack."""
        return {} if "PersistentVolumeClaim" in self._scenario.complete else self._running(_makes_claims)


def _makes_claims(owner: Object) -> bool:
    if isinstance(owner, Workload):
        volumes = (volume for pod_set in owner.pod_sets for volume in pod_set.template.spec.volumes)
        return bool(owner.spec.volume_claim_templates) or any(volume.ephemeral for volume in volumes)
    return isinstance(owner, Pod) and any(volume.ephemeral for volume in owner.spec.volumes)


def kept_jobs(cron_job: Workload) -> int:
    return cron_job.spec.successful_jobs_history_limit + cron_job.spec.failed_jobs_history_limit
