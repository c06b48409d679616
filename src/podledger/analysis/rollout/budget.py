"""A namespace's quotas, with every workload holding its steady share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from podledger.analysis.ledger.charges import Ledger
from podledger.analysis.ledger.entry import Entry
from podledger.analysis.quota.needs import is_pod_key
from podledger.analysis.quota.objects import WholeUse
from podledger.analysis.quota.use import is_passing
from podledger.analysis.rollout.plan import Cost, Limit
from podledger.kube import quota
from podledger.kube.controllers import first_ordinal
from podledger.kube.quota import ONE
from podledger.model.charge import Rejection
from podledger.model.meta import Key, Object
from podledger.model.pod import PodSpec
from podledger.model.policy import PersistentVolumeClaim, ResourceQuota
from podledger.model.quantity import Amounts
from podledger.model.workload import Workload

Running: TypeAlias = Iterable[list[Entry]]
_REPLICA_SETS = "count/replicasets.apps"


def plus(total: Cost, cost: Cost, times: int = 1) -> list[int]:
    return [have + times * milli for have, milli in zip(total, cost, strict=True)]


class Budget:
    """`owners` are the workloads and bare Pods of the namespace, and `running` says which of them ran before."""

    def __init__(
        self, ledger: Ledger, use: WholeUse, namespace: str, owners: Sequence[Object], running: Running
    ) -> None:
        self._scenario = scenario = ledger.scenario
        self._namespace = namespace
        self._offspring = use.offspring
        self._quotas = scenario.quotas.get(namespace, [])
        self.limits = [Limit(policy, key, hard) for policy in self._quotas for key, hard in policy.spec.hard.items()]
        self.replica_set = [ONE * (limit.key == _REPLICA_SETS and not limit.quota.scopes) for limit in self.limits]
        self.nothing = [0] * len(self.limits)
        self.used: list[int] = []
        self._specs: dict[int, tuple[Cost, Rejection | None, PodSpec]] = {}
        self._shares: dict[Key, list[int]] = {}
        """What each object holds of `used`. A workload holds its Pods, claims and revisions."""
        self.passing = self.nothing
        if not self.limits:
            return

        for standing in use.standings(namespace):
            policy, start = standing.quota, len(self.used)
            self.used += (standing.used[key] for key in policy.spec.hard)
            for holder, held in use.held(namespace, policy.scopes).items():
                share = self._shares.setdefault(holder, list(self.nothing))
                share[start : len(self.used)] = (held.get(key, 0) for key in policy.spec.hard)
        self._count_as_held(running)
        for owner in owners:
            entries = ledger.all_entries.of(owner) if scenario.in_subject(owner) else []
            if entries and not entries[0].is_live:
                revisions = self._cost(self._offspring.children(owner)[0], [p for p in self._quotas if not p.scopes])
                self._set_share(owner.key, plus(self._steady(entries), revisions))
            if is_passing(owner):
                self.passing = plus(self.passing, self.held_by_pods(owner.key))
        for claim in scenario.of(PersistentVolumeClaim):
            if claim.namespace == namespace and scenario.in_subject(claim):
                usage = self._offspring.object_usage(claim)
                covered = [p for p in self._quotas if quota.covers_object(p.scopes, claim)]
                self._set_share(claim.key, self._cost(usage, covered))

    def pod(self, spec: PodSpec) -> Cost:
        return self._judged(spec)[0] if self.limits else ()

    def held_by_pods(self, owner: Key) -> Cost:
        share = zip(self.limits, self._shares.get(owner, self.nothing), strict=True)
        return [milli if is_pod_key(limit.key) else 0 for limit, milli in share]

    def claims(self, entry: Entry) -> Cost:
        """What one more Pod adds in claims: from a StatefulSet's templates, and for ephemeral volumes."""
        total = self.nothing
        for policy in self._quotas:
            for claim in self._offspring.claims(entry, policy.scopes):
                total = plus(total, self._cost(claim.usage, [policy]))
        return total

    def has_claims(self, workload: Workload, slot: int | str) -> bool:
        """Whether the input holds those of one Pod of a StatefulSet."""
        ordinal = first_ordinal(workload) + int(slot)
        return any(
            ("", "PersistentVolumeClaim", self._namespace, f"{template.metadata.name}-{workload.name}-{ordinal}")
            in self._scenario.objects
            for template in workload.spec.volume_claim_templates
        )

    def unspecified(self, spec: PodSpec) -> Rejection | None:
        return self._judged(spec)[1] if self.limits else None

    def _judged(self, spec: PodSpec) -> tuple[Cost, Rejection | None, PodSpec]:
        """Holds on to the spec, so that its id stays its own."""
        if id(spec) not in self._specs:
            features = self._scenario.features
            covered = [policy for policy in self._quotas if quota.covers_pod(policy.scopes, spec, features)]
            cost = tuple(self._cost(quota.pod_usage(spec, features), covered))
            self._specs[id(spec)] = (cost, quota.unspecified(spec, covered, features), spec)
        return self._specs[id(spec)]

    def _cost(self, usage: Amounts, covered: Sequence[ResourceQuota]) -> list[int]:
        names = {policy.name for policy in covered}
        return [usage.get(limit.key, 0) if limit.quota.name in names else 0 for limit in self.limits]

    def _steady(self, entries: Iterable[Entry]) -> list[int]:
        total = self.nothing
        for entry in entries:
            if not (entry.admission.rejection or self.unspecified(entry.spec)):
                total = plus(total, self.pod(entry.spec), entry.counts.steady)
            for policy in self._quotas:
                for claim in self._offspring.claims(entry, policy.scopes):
                    total = plus(total, self._cost(claim.at(entry.counts.steady), [policy]))
        return total

    def _set_share(self, holder: Key, share: list[int]) -> None:
        others = plus(self.used, self._shares.get(holder, self.nothing), -1)
        self.used = plus([max(0, milli) for milli in others], share)
        self._shares[holder] = share

    def _count_as_held(self, running: Running) -> None:
        """A quota's `status.used` includes what ran before the change, even if its Pods are not in the input."""
        counted = {
            (found.name, key)
            for policy in self._quotas
            for found in (policy, self._scenario.state.objects.get(policy.key))
            if isinstance(found, ResourceQuota)
            for key in found.status.used
        }
        if not counted or "Pod" in self._scenario.complete:
            return
        for entries in running:
            if entries and (holder := entries[0].owner.key) not in self._shares:
                share = zip(self.limits, self._steady(entries), strict=True)
                self._shares[holder] = [milli * ((limit.quota.name, limit.key) in counted) for limit, milli in share]
