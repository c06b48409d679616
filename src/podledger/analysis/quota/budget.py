"""One namespace's needs, set against each of its ResourceQuotas and what the state already uses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from podledger.analysis.ledger.charges import Ledger
from podledger.analysis.ledger.entry import Entry
from podledger.analysis.quota.intake import Account, Intakes
from podledger.analysis.quota.needs import Demand, Needs, demands, is_pod_key, needs, summed
from podledger.analysis.quota.objects import WholeUse
from podledger.analysis.scenario import Selection
from podledger.kube import quota
from podledger.model.finding import Assumption, assume
from podledger.model.meta import Object
from podledger.model.node import PodMetrics
from podledger.model.pod import Pod
from podledger.model.policy import PersistentVolumeClaim, ResourceQuota, ScopeRequirement
from podledger.model.quantity import Amounts

Scopes = tuple[ScopeRequirement, ...]
_ALSO_MADE = (
    *("configmaps", "secrets", "count/configmaps", "count/secrets", "count/serviceaccounts", "count/endpoints"),
    "count/endpointslices.discovery.k8s.io",
)


class Balance(NamedTuple):
    """What the selected objects need within one quota's scopes, beside what everything else holds there."""

    quota: ResourceQuota
    others: Amounts
    needs: Needs

    def total(self, level: Amounts, key: str) -> int:
        return self.others.get(key, 0) + level.get(key, 0)

    def short(self, level: Amounts) -> dict[str, int]:
        """By how much each key is too small. One that nothing here adds to refuses nothing."""
        hard = self.quota.spec.hard
        return {key: self.total(level, key) - hard[key] for key in quota.exceeded(hard, self.others, level)}


class Budget:
    """Nothing is worked out until it is asked for."""

    def __init__(self, ledger: Ledger, use: WholeUse, name: str, max_rollouts: int | None) -> None:
        self.ledger = ledger
        self._use = use
        self.name = name
        self.max_rollouts = max_rollouts
        self.quotas = ledger.scenario.quotas.get(name, [])
        self.objects: list[Object] = []
        self.entries: list[Entry] = []
        """Every reported object and Pod template of the namespace, selected or not."""
        self.shown: list[int] = []
        """The positions of the selected ones among `demands`."""
        self.passed: set[int] = set()
        """The ids of the entries whose first Pod the ledger has seen admitted."""

    def within(self, scopes: Scopes) -> list[Demand]:
        return (
            list(demands(self.ledger.all_entries, self._use, self.name, self.objects, self.entries, scopes))
            if scopes
            else self.demands
        )

    @cached_property
    def demands(self) -> list[Demand]:
        return list(demands(self.ledger.all_entries, self._use, self.name, self.objects, self.entries, ()))

    @cached_property
    def needs(self) -> Needs:
        return self._needs(self.demands)

    @cached_property
    def intakes(self) -> Intakes:
        return Intakes(self.accounts, self.demands, self.ledger.scenario.features, self.passed)

    @cached_property
    def balances(self) -> list[Balance]:
        return [self._balance(account) for account in self.accounts]

    def balance(self, policy: ResourceQuota) -> Balance:
        """Of an unscoped quota that does not exist yet."""
        held, own = self._use.held(self.name, ()), {demand.owner.key for demand in self.demands}
        others = summed(usage for key, usage in held.items() if key not in own)
        return self._balance(Account(policy, others, self.demands, held))

    def by_scope(self) -> Iterator[tuple[ScopeRequirement, Needs]]:
        """Each scope that would set some of the Pods apart."""
        features = self.ledger.scenario.features
        specs = [entry.spec for index in self.shown if (entry := self.demands[index].entry)]
        classes = sorted({spec.priority_class_name for spec in specs} - {""})
        pairs = (("BestEffort", "NotBestEffort"), ("Terminating", "NotTerminating"), ("CrossNamespacePodAffinity",))
        groups = [[ScopeRequirement(name, "Exists") for name in pair] for pair in pairs]
        for group in (*groups, *([ScopeRequirement("PriorityClass", "In", (name,))] for name in classes)):
            if any(quota.covers_pod(group[:1], spec, features) for spec in specs):
                found = ((scope, self._needs(self.within((scope,)))) for scope in group)
                yield from ((scope, levels) for scope, levels in found if levels.peak)

    def may_exist(self, found: Object) -> bool:
        """Whether a cluster's `status.used` may count it already, because its kind is never listed."""
        complete = self.ledger.scenario.complete
        return bool(complete) and found.kind not in complete

    def assumptions(self) -> Iterator[Assumption]:
        offspring = self._use.offspring
        for found in filter(self.may_exist, self.objects):
            if any(
                quota.count_key(found.group, found.kind).removeprefix(p) in q.spec.hard
                for q in self.quotas
                for p in ("", "count/")
            ):
                yield assume("quota-objects/unread", found.ref)
        for account in self.accounts:
            policy, seen = account.quota, summed(account.held.values())
            unseen = (key for key, milli in account.others.items() if is_pod_key(key) and milli > seen.get(key, 0))
            if any(unseen) and "Pod" not in self.ledger.scenario.complete:
                yield assume("quota-used", policy.ref)
            if not policy.spec.hard.keys().isdisjoint(_ALSO_MADE):
                yield assume("quota-objects/added", policy.ref)
            if any(".storageclass." in key for key in policy.spec.hard) and not offspring.default_class:
                specs = [found.spec for found in self.objects if isinstance(found, PersistentVolumeClaim)]
                specs += (spec for entry in self.entries for spec, _ in offspring.claim_specs(entry))
                if any(spec.storage_class_name is None for spec in specs):
                    yield assume("storage-class-unknown", policy.ref)

    @cached_property
    def accounts(self) -> list[Account]:
        use = self._use
        standings = use.standings(self.name, *{demand.owner.key for demand in self.demands}) if self.quotas else []
        return [
            Account(found.quota, found.used, self.within(found.quota.scopes), use.held(self.name, found.quota.scopes))
            for found in standings
        ]

    def _needs(self, found: Sequence[Demand]) -> Needs:
        return needs((found[index] for index in self.shown), self.max_rollouts)

    def _balance(self, account: Account) -> Balance:
        shown = set(self.shown)
        hidden = needs(demand for index, demand in enumerate(account.demands) if index not in shown)
        return Balance(account.quota, summed([account.others, hidden.steady]), self._needs(account.demands))


def budgets(
    ledger: Ledger, selection: Selection | None = None, max_rollouts: int | None = None, *, limited_only: bool = False
) -> list[Budget]:
    """By name, each namespace of which something is selected. `selection` is the one that made the ledger.

    `limited_only` leaves out the namespaces and objects that no quota could refuse, and their needs with them.
    """
    scenario, maker, selection = ledger.scenario, ledger.all_entries, selection or Selection()
    use = WholeUse(maker)
    found: dict[str, Budget] = {}

    def of(namespace: str) -> Budget:
        return found.get(namespace) or found.setdefault(namespace, Budget(ledger, use, namespace, max_rollouts))

    rows = {(id(entry.owner), entry.pod_set.name) for entry in ledger.entries}
    owners = {id(entry.owner) for entry in ledger.entries}
    counting = {
        name for name, some in scenario.quotas.items() if not all(is_pod_key(k) for q in some for k in q.spec.hard)
    }
    for each in scenario.objects.values():
        if limited_only and each.namespace not in counting and not isinstance(each, ResourceQuota):
            continue
        if each.namespace and not isinstance(each, Pod | PodMetrics) and scenario.is_reported(each):
            budget = of(each.namespace)
            if id(each) in owners or selection.shows(each.namespace, each.metadata.labels):
                budget.shown.append(len(budget.objects))
            budget.objects.append(each)
    for owner in maker.owners:
        for entry in maker.of(owner) if maker.is_reported(owner) else ():
            budget = of(owner.namespace)
            if (id(owner), entry.pod_set.name) in rows:
                budget.shown.append(len(budget.objects) + len(budget.entries))
            budget.entries.append(entry)
    for entry in ledger.entries:
        if entry.rejection is None:
            of(entry.owner.namespace).passed.add(id(entry))
    return [found[name] for name in sorted(found) if found[name].shown and (found[name].quotas or not limited_only)]
