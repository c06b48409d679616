"""The answer of `quota`: which namespaces are short, which most, and what would be enough."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from podledger.analysis.quota.budget import Budget
from podledger.model.quantity import exact, human
from podledger.model.report import Amount, Cell, Column, Group, Headline, Table, Tag, Tone
from podledger.reports.words import counted, cpu_and_memory, listed

WHEN = ("when steady", "when autoscaled", "at the peak")


class Shortage(NamedTuple):
    """One key of one ResourceQuota that is too small, at the first level at which it is."""

    level: int
    """An index into `WHEN`."""
    quota: str
    key: str
    hard: int
    short: int
    enough: int
    """What the key must allow for the peak."""

    @property
    def urgency(self) -> tuple[int, float]:
        return self.level, -self.short / max(1, self.hard)

    @property
    def tone(self) -> Tone:
        return "warn" if self.level else "bad"

    def __str__(self) -> str:
        return f"{human(self.key, self.short)} short of {self.key} {WHEN[self.level]}"


def namespace_title(budget: Budget) -> str:
    return f"Namespace {budget.name}"


def worst_shortage(budget: Budget) -> Shortage | None:
    shortages = []
    for balance in budget.balances:
        for level, needs in enumerate(balance.needs):
            for key, short in balance.short(needs).items():
                enough = balance.total(balance.needs.peak, key)
                shortages.append(Shortage(level, balance.quota.name, key, balance.quota.spec.hard[key], short, enough))
    return min(shortages, key=lambda shortage: shortage.urgency, default=None)


def _short_first(budgets: Sequence[Budget]) -> list[tuple[Budget, Shortage | None]]:
    judged = [(budget, worst_shortage(budget)) for budget in budgets]
    return sorted(judged, key=lambda pair: pair[1].urgency if pair[1] else (len(WHEN), 0))


def quota_headline(budgets: Sequence[Budget]) -> Headline:
    short = [(budget, shortage) for budget, shortage in _short_first(budgets) if shortage]
    limited = [budget for budget in budgets if budget.quotas]
    if short:
        budget, shortage = short[0]
        verdict = f"The quota is too small in namespace {budget.name}"
        if len(budgets) > 1:
            names = listed([each.name for each, _ in short], 5)
            verdict = f"The quota is too small in {len(short):,} of {len(budgets):,} namespaces: {names}"
        worst = f"ResourceQuota {budget.name}/{shortage.quota} is {shortage}"
        fix = f"raise its {shortage.key} from {exact(shortage.key, shortage.hard)}"
        fix += f" to {exact(shortage.key, shortage.enough)}; -o resourcequota writes a quota that fits"
        return Headline(verdict, shortage.tone, worst, fix, details=namespace_title(budget))
    if limited:
        where = f"namespace {limited[0].name}" if len(limited) == 1 else counted(len(limited), "namespace")
        verdict = f"The quota is large enough in {where}, at the peak too"
        if bare := len(budgets) - len(limited):
            verdict += f". The input has no ResourceQuota for {counted(bare, 'other namespace')}"
        return Headline(verdict, "good")
    peak = {name: sum(each.needs.peak.get(f"requests.{name}", 0) for each in budgets) for name in ("cpu", "memory")}
    who = f"Namespace {budgets[0].name} needs" if len(budgets) == 1 else f"{len(budgets):,} namespaces need"
    return Headline(f"{who} requests of {cpu_and_memory(peak)} at the peak")


def namespace_table(budgets: Sequence[Budget], details: Sequence[Group]) -> Table:
    """For a page: a verdict for each namespace, which opens its details. The shortest comes first."""
    groups = {group.title: group for group in details}
    rows: list[list[Cell]] = []
    opened = []
    for budget, shortage in _short_first(budgets):
        verdict = Tag("large enough", "good") if budget.quotas else Tag("no ResourceQuota in the input", "dim")
        if shortage:
            verdict = Tag(str(shortage), shortage.tone)
        peak = [Amount(key, budget.needs.peak.get(key, 0), is_sum=True) for key in ("requests.cpu", "requests.memory")]
        rows.append([budget.name, verdict, *peak])
        opened.append(groups[namespace_title(budget)])
    titles = ("Namespace", "Quota", "Peak CPU", "Peak memory")
    return Table("Namespaces", [Column(title) for title in titles], rows, details=opened)
