"""The report of `quota`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from podledger.analysis.checks.whole_fixes import with_whole_fixes
from podledger.analysis.cluster.applied import Applied
from podledger.analysis.ledger.charges import Ledger
from podledger.analysis.quota.namespaces import Admitted, Balance, NamespaceQuota, namespace_quotas
from podledger.analysis.quota.needs import Needs
from podledger.analysis.quota.sizing import is_capacity, sized
from podledger.analysis.workloads.timing import Timing
from podledger.model.finding import Assumption
from podledger.model.policy import ScopeRequirement
from podledger.model.quantity import Amounts, exact, human, number
from podledger.model.report import (
    Amount,
    Bar,
    Bars,
    Cell,
    Column,
    Facts,
    Gauge,
    Group,
    Headline,
    Prose,
    Records,
    Section,
    Table,
    Tag,
    View,
)
from podledger.reports.base import BaseReport
from podledger.reports.headlines import about_finding
from podledger.reports.quota_headline import namespace_table, namespace_title, quota_headline
from podledger.reports.words import counted, listed, short_name

if TYPE_CHECKING:
    from podledger.reports.queues.quota import ClusterQueuesPart

_FIRST = ("requests.cpu", "cpu", "requests.memory", "memory", "limits.cpu", "limits.memory", "pods")
_LEVELS = ("steady", "autoscaled", "peak")
_WHEN: dict[Timing, str] = {
    "job": "counted as running at once, in every column",
    "hook-alone": "run by Helm with none of the release there; the peak is at least the largest such hook",
    "hook-beside": "run by Helm beside the release's Pods, one hook at a time; the peak has room for the largest",
    "hook-rolling": "run by Helm while the release may still roll; the peak adds the largest such hook to the surge",
}


def in_key_order(keys: Iterable[str]) -> list[str]:
    return sorted(keys, key=lambda key: (_FIRST.index(key) if key in _FIRST else 9, not is_capacity(key), key))


def scope_text(scope: ScopeRequirement) -> str:
    if scope.operator == "Exists":
        return scope.scope_name
    return " ".join(filter(None, (scope.scope_name, scope.operator, ",".join(scope.values))))


class QuotaReport(BaseReport):
    title = "What each namespace needs of its quota"
    when_good = "The quota is large enough"
    has_totals = True

    def __init__(self, ledger: Ledger, max_rollouts: int | None = None) -> None:
        applied = Applied(ledger, with_nodes=False)
        self.namespaces = namespace_quotas(applied, max_rollouts)
        super().__init__(
            ledger.scenario.target,
            with_whole_fixes(ledger, applied=applied),
            [*applied.assumptions, *ledger.peak_assumptions],
        )
        self._max_rollouts = max_rollouts
        self._queues: ClusterQueuesPart | None = None
        if applied.kueue:
            from podledger.reports.queues.quota import ClusterQueuesPart

            self._queues = ClusterQueuesPart(applied.kueue)

    def verdict(self) -> Headline | None:
        if not self.namespaces:
            return None
        headline = quota_headline(self.namespaces)
        refusals = [finding for finding in self.findings if finding.rule == "pod-refused"]
        if refusals and not headline.worst:
            return about_finding(Headline("A workload is refused, whatever the quota's size", "bad"), refusals)
        return (self._queues and not headline.worst and self._queues.headline()) or headline

    def data(self) -> dict[str, Any]:
        return {
            "namespaces": [_namespace_data(namespace) for namespace in self.namespaces],
            "clusterQueues": self._queues.data() if self._queues else [],
        }

    def records(self) -> Records:
        rows: list[list[Any]] = []
        for namespace in self.namespaces:
            for key in in_key_order(namespace.needs.peak):
                rows.append([namespace.name, None, key, *(number(level[key]) for level in namespace.needs), None, None])
            for balance in namespace.balances:
                hard = balance.quota.spec.hard
                for key in in_key_order(hard):
                    amounts = (number(part.get(key, 0)) for part in (*balance.needs, balance.others, hard))
                    rows.append([namespace.name, balance.quota.name, key, *amounts])
        return Records(["namespace", "quota", "key", *_LEVELS, "others", "hard"], rows)

    def manifests(self, margin: Fraction) -> tuple[list[dict[str, Any]], list[Assumption]]:
        """ResourceQuotas under which everything deploys and rolls, and what that rests on."""
        manifests, assumed = [], []
        for found in (found for namespace in self.namespaces for found in sized(namespace, margin)):
            meta, spec = found.quota.metadata, found.quota.spec
            body: dict[str, Any] = {"hard": {key: exact(key, found.hard[key]) for key in in_key_order(found.hard)}}
            if spec.scopes:
                body["scopes"] = list(spec.scopes)
            if spec.scope_selector:
                body["scopeSelector"] = {"matchExpressions": _scope_data(spec.scope_selector.match_expressions)}
            metadata = {"name": found.quota.name, "namespace": meta.namespace} | (
                {"labels": meta.labels} if meta.labels else {}
            )
            manifests.append({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": body})
            assumed += found.assumptions
        return manifests, list(dict.fromkeys(assumed))

    def sections(self, view: View) -> Sequence[Section]:
        queues = list(self._queues.sections(view)) if self._queues else []
        return [*self._namespace_sections(view), *queues] if self.namespaces or not queues else queues

    def _namespace_sections(self, view: View) -> Sequence[Section]:
        if not self.namespaces:
            return [Prose("", ["Nothing that was selected is in a namespace, so nothing needs quota."])]
        groups = [Group(namespace_title(namespace), list(_namespace(namespace, view))) for namespace in self.namespaces]
        rolling = "every workload" if self._max_rollouts is None else counted(self._max_rollouts, "workload")
        legend = (
            f"Autoscaled is every autoscaler at its maximum. Peak adds the surge of {rolling} rolling at once. "
            "Terminating Pods hold quota too, so a rollout with no room above the peak waits for them."
        )
        if any(namespace.cron_jobs for namespace in self.namespaces):
            legend += " CronJobs count only at the peak."
        if any(any(balance.others.values()) for namespace in self.namespaces for balance in namespace.balances):
            legend += " Others is what the rest of the namespace holds, and comes on top of each."
        if view == "table":
            legend += " See -o wide for object counts and scopes, and -o resourcequota for a quota that fits."
        if view == "page" and len(groups) > 1:
            return [self._headline(), namespace_table(self.namespaces, groups), Prose("", [legend], "dim")]
        return [*([self._headline()] if view == "page" else []), *groups, Prose("", [legend], "dim")]

    def _headline(self) -> Facts:
        balances = [balance for namespace in self.namespaces for balance in namespace.balances]
        items: list[tuple[str, Cell]] = [("Namespaces", len(self.namespaces)), ("ResourceQuotas", len(balances))]
        for name, level in (("Too small when steady", 0), ("Too small at the peak", 2)) if balances else ():
            short = sum(bool(balance.short(balance.needs[level])) for balance in balances)
            items.append((name, Tag(str(short), "good" if not short else "warn" if level else "bad")))
        return Facts("Quota", items)


def _numbers(amounts: Amounts, keys: Iterable[str] | None = None) -> dict[str, int | float]:
    return {key: number(amounts.get(key, 0)) for key in in_key_order(amounts if keys is None else keys)}


def _needs_data(needs: Needs, keys: Iterable[str] | None = None) -> dict[str, Any]:
    return {name: _numbers(level, keys) for name, level in zip(_LEVELS, needs, strict=True)}


def _scope_data(scopes: Iterable[ScopeRequirement]) -> list[dict[str, Any]]:
    return [
        {"scopeName": scope.scope_name, "operator": scope.operator}
        | ({"values": list(scope.values)} if scope.values else {})
        for scope in scopes
    ]


def _admitted_data(row: Admitted) -> dict[str, Any]:
    return {
        "kind": row.owner.kind,
        "name": row.owner.name,
        "template": row.entry.pod_set.name if row.entry else None,
        "runs": row.entry.timing if row.entry else "always",
        "replicas": row.wanted,
        "admittedReplicas": row.admitted,
        "room": row.room,
        "stoppedBy": [{"quota": excess.quota.name, "key": excess.key} for excess in row.limiting],
        "rejection": row.rejection.message(row.owner.name) if row.rejection else None,
    }


def _namespace_data(namespace: NamespaceQuota) -> dict[str, Any]:
    quotas = [
        {
            "name": balance.quota.name,
            "scopes": _scope_data(balance.quota.scopes),
            "hard": _numbers(balance.quota.spec.hard),
            "others": _numbers(balance.others, balance.quota.spec.hard),
            "needs": _needs_data(balance.needs, balance.quota.spec.hard),
            "short": _needs_data(Needs(*map(balance.short, balance.needs))),
        }
        for balance in namespace.balances
    ]
    workloads = [_admitted_data(row) for row in namespace.admitted()]
    scopes = [{**_scope_data([scope])[0], "needs": _needs_data(needs)} for scope, needs in namespace.by_scope()]
    cron_jobs = None
    if namespace.cron_jobs:
        from podledger.reports.cron_jobs import cron_data

        cron_jobs = cron_data(namespace, namespace.cron_jobs)
    return {
        "name": namespace.name,
        "needs": _needs_data(namespace.needs),
        "scopes": scopes,
        "quotas": quotas,
        "workloads": workloads,
        "cronJobs": cron_jobs,
    }


def _namespace(namespace: NamespaceQuota, view: View) -> Iterator[Section]:
    for balance in namespace.balances:
        scopes = listed([scope_text(scope) for scope in balance.quota.scopes])
        title = f"{balance.quota.kind} {balance.quota.name}" + (f", for {scopes}" if scopes else "")
        if view == "page" and balance.quota.spec.hard:
            yield Bars(title, [_bar(key, balance.needs, balance) for key in in_key_order(balance.quota.spec.hard)])
        yield _balance_table(title if view != "page" else "", balance, view)
    if namespace.quotas:
        yield from _cron_sections(namespace, view)
    if namespace.quotas and (rows := list(namespace.admitted())):
        yield _admitted_table(rows)

    needs = namespace.needs
    limited = {key for policy in namespace.quotas if not policy.scopes for key in policy.spec.hard}
    limited |= {f"requests.{key}" for key in limited}
    keys = [key for key in in_key_order(needs.peak) if needs.peak[key] and key not in limited]
    costly = [key for key in keys if is_capacity(key)]
    title = _needs_title(namespace)
    if view == "page" and costly and not namespace.quotas:
        yield Bars(title, [_bar(key, needs) for key in costly])
        title = ""
    if view != "table" or not (costly or namespace.quotas):
        costly += [key for key in keys if key.startswith("count/")]
    if costly:
        yield Table(title, _columns("Key"), [[key, *_levels(key, needs)] for key in costly])
    if not namespace.quotas:
        yield from _cron_sections(namespace, view)
    if view != "table" and (scoped := list(namespace.by_scope())):
        cells: list[list[Cell]] = [
            [scope_text(scope), key, *_levels(key, levels)]
            for scope, levels in scoped
            for key in in_key_order(filter(is_capacity, levels.peak))
        ]
        yield Table("Needs by scope", _columns("Scope", "Key"), cells)
    if lines := list(_timings(namespace)):
        yield Prose("Pods that come and go", lines)


def _cron_sections(namespace: NamespaceQuota, view: View) -> Iterator[Section]:
    if namespace.cron_jobs:
        from podledger.reports.cron_jobs import cron_sections

        yield from cron_sections(namespace, namespace.cron_jobs, view)


def _needs_title(namespace: NamespaceQuota) -> str:
    if namespace.quotas:
        return "Needs that no quota of the whole namespace limits"
    if not namespace.ledger.scenario.could_list("ResourceQuota", namespace.name):
        return "Needs (its ResourceQuotas could not be listed)"
    return "Needs (there is no ResourceQuota)"


def _columns(*first: str) -> list[Column]:
    return [Column(title) for title in (*first, *map(str.title, _LEVELS))]


def _levels(key: str, needs: Needs) -> list[Cell]:
    return [Amount(key, level.get(key, 0)) for level in needs]


def _bar(key: str, needs: Needs, balance: Balance | None = None) -> Bar:
    steady, autoscaled, peak = (level.get(key, 0) for level in needs)
    parts = [("steady", steady), ("autoscaling", autoscaled - steady), ("more at the peak", peak - autoscaled)]
    if balance is None:
        return Bar(key, key, peak, parts)
    hard, others = balance.quota.spec.hard[key], balance.others.get(key, 0)
    return Bar(key, key, hard, [*[("others", others)] * bool(others), *parts, ("free", max(0, hard - others - peak))])


def _balance_table(title: str, balance: Balance, view: View) -> Table:
    hard = balance.quota.spec.hard
    shorts = [balance.short(level) for level in balance.needs]
    rows: list[list[Cell]] = []
    for key in in_key_order(hard):
        verdicts = (
            Tag(f"{human(key, short[key])} short {when}", "bad" if short is shorts[0] else "warn")
            for short, when in zip(shorts, ("when steady", "autoscaled", "at the peak"), strict=True)
            if key in short
        )
        row = [key, Amount(key, hard[key]), Amount(key, balance.others.get(key, 0)), *_levels(key, balance.needs)]
        gauge = [Gauge(balance.total(balance.needs.peak, key), hard[key])] * (view != "table")
        rows.append([*row, *gauge, next(verdicts, Tag("fits", "good"))])
    columns = [*_columns("Key", "Hard", "Others"), *[Column("Peak use")] * (view != "table"), Column("Verdict")]
    if not any(balance.others.get(key) for key in hard):
        columns, rows = columns[:2] + columns[3:], [row[:2] + row[3:] for row in rows]
    return Table(title, columns, rows)


def _admitted_table(rows: Sequence[Admitted]) -> Table:
    cells: list[list[Cell]] = []
    for row in rows:
        why = listed([f"{excess.key} of {excess.quota.name}" for excess in row.limiting], 3) or None
        if row.is_queued:
            why = "its queue in Kueue"
        if row.rejection:
            why = "refused: see the findings"
        got = Tag(f"{row.admitted} of {row.wanted}", "good" if row.admitted == row.wanted else "bad")
        cells.append([short_name(row.owner.kind, (row.entry or row.owner).name), got, row.room, why])
    titles = ("Workload", "Admitted", "Room for more", "Limiting key")
    return Table("Replicas", [Column(title) for title in titles], cells)


def _timings(namespace: NamespaceQuota) -> Iterator[str]:
    for timing, how in _WHEN.items():
        entries = [entry for entry in namespace.entries if entry.timing == timing and entry.counts.steady]
        entries = [entry for entry in entries if not entry.is_scheduled]
        if names := [short_name(entry.owner.kind, entry.name) for entry in entries]:
            yield f"{listed(names)}: {how}."
