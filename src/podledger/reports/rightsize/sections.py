"""What people read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from podledger.analysis.rightsize.advice import ContainerAdvice, Verdict, WorkloadAdvice
from podledger.analysis.rightsize.outcome import Rightsizing
from podledger.kube.requests import CAPPED
from podledger.model.quantity import Amounts, human
from podledger.model.report import Amount, Cell, Column, Facts, Group, Prose, Section, Table, Tag, View
from podledger.platforms.prices import Prices
from podledger.reports.rightsize.details import details, remarks_on
from podledger.reports.rightsize.effects import node_facts, overhead_sections, quota_table, reservation_table
from podledger.reports.rightsize.wording import gain, money, name_of, part_name, reason, share_above, span, timestamp
from podledger.reports.words import listed

_BACK_TEST = "Exceeded: how often the last quarter of the history was above what the rule gives for the time before."


class Sections:
    def __init__(self, outcome: Rightsizing, prices: Prices | None, view: View, is_narrowed: bool) -> None:
        self._outcome, self._prices, self._view, self._is_narrowed = outcome, prices, view, is_narrowed
        self._has_history = outcome.history is not None
        self._with_namespace = len({advice.entry.owner.namespace for advice in outcome.workloads}) > 1
        self._details: dict[WorkloadAdvice, Group] = {}
        if view == "page" or is_narrowed:
            self._details = {each: details(each, self._has_history, view == "page") for each in outcome.workloads}

    def all(self) -> Iterator[Section]:
        outcome = self._outcome
        yield from self._changes("Too low", "too-low")
        yield from self._changes("Too high", "too-high")
        yield from self._freed()
        yield from self._idle()
        if self._view == "page" or not self._is_narrowed:
            yield from self._remarks()
            yield from self._without_advice()
        if outcome.quota:
            yield quota_table("Quota", outcome.quota)
        if outcome.nodes:
            yield node_facts("Nodes, as plan would buy them", outcome.nodes)
        for overhead in outcome.overheads:
            yield from overhead_sections(overhead)
        if outcome.reservations:
            yield reservation_table(outcome.reservations, is_whole=self._view != "table")
        if self._view != "page":
            yield from self._details.values()
        yield self._basis()

    def _name(self, advice: WorkloadAdvice) -> str:
        return name_of(advice, self._with_namespace)

    def _changes(self, title: str, verdict: Verdict) -> Iterator[Section]:
        rows: list[list[Cell]] = []
        # What is most short of room comes first, which is what frees least.
        for advice in self._outcome.workloads[:: -1 if verdict == "too-low" else 1]:
            for part in advice.parts:
                for resource in CAPPED:
                    if part.verdict(resource) == verdict:
                        rows.append([self._name(advice), part_name(part), resource, *_values(part, resource)])
        if rows:
            columns = [Column(name) for name in ("Workload", "Container", "Resource", "Request", "Limit")]
            is_last = verdict == "too-high" or not self._outcome.containers_with("too-high")
            notes = [_BACK_TEST] if is_last and self._has_history else []
            yield Table(title, [*columns, Column("Exceeded", drop=1)], rows, notes=notes)

    def _freed(self) -> Iterator[Section]:
        outcome = self._outcome
        is_page = self._view == "page"
        shown = [advice for advice in outcome.workloads if is_page or advice.is_changed]
        if not shown:
            return
        rows: list[list[Cell]] = []
        for advice in shown:
            freed = advice.freed_of_bill or advice.freed
            cells = _sums(freed) if advice.has_advice else [None, None]
            rows.append([self._name(advice), advice.pods, *cells, _status(advice, outcome.written.get(advice))])
        columns = [Column(title) for title in ("Workload", "Pods", "CPU", "Memory", "Rollout")]
        bill = outcome.freed_of_bill
        notes = ["The change in each Pod's effective request, times its Pods. A minus takes more."]
        if bill:
            notes = [
                f"The change in what is billed for each Pod, times its Pods. In requests, it {gain(outcome.freed)}."
            ]
        if bill and self._prices:
            monthly = self._prices.monthly(bill)
            notes.append(f"That is {money(abs(monthly))} a month {'less' if monthly >= 0 else 'more'}.")
        if any(advice.is_blocked for advice in shown):
            notes.append("Advice that is held back is not in the totals.")
        total: list[Cell] = ["total", None, *_sums(bill or outcome.freed), ""]
        groups = [self._details[advice] for advice in shown] if is_page else []
        yield Table("What it frees", columns, rows, [total], notes, groups)

    def _idle(self) -> Iterator[Section]:
        rows: list[list[Cell]] = []
        for advice in self._outcome.workloads:
            if advice.sampled:
                rows.append([self._name(advice), advice.pods, *_sums(advice.idle)])
        if rows:
            columns = [Column(title) for title in ("Workload", "Pods", "CPU", "Memory")]
            note = "One sample shows where to look, and no peak, so it gives no advice. A minus uses more than it asks."
            yield Table("Requested and idle in one sample", columns, rows, notes=[note])

    def _remarks(self) -> Iterator[Section]:
        lines: list[str] = []
        for advice in self._outcome.workloads:
            lines += (f"{self._name(advice)}: {remark}" for remark in remarks_on(advice))
        if lines:
            yield Prose("To apply it", lines)

    def _without_advice(self) -> Iterator[Section]:
        names: dict[str, list[str]] = {}
        for advice in self._outcome.workloads:
            for part in () if advice.sampled else advice.containers:
                if why := reason(part, self._has_history):
                    names.setdefault(why, []).append(f"{part.name} of {self._name(advice)}")
        most = 6 if self._view == "table" else 1000
        if names:
            yield Prose("No advice", [f"{listed(some, most)}: {why}." for why, some in names.items()])

    def _basis(self) -> Section:
        outcome, policy = self._outcome, self._outcome.policy
        items: list[tuple[str, Cell]] = []
        if history := outcome.history:
            window = history.window
            asked, seen = span(window.end - window.start), span(outcome.longest_span)
            shortfall = "" if seen == asked else f", with data for {seen if outcome.longest_span else 'none of it'}"
            items.append(("History", f"{asked} until {timestamp(window.end)}{shortfall}"))
            cpu = f"{policy.cpu_percentile}th percentile + {policy.cpu_margin}%"
            items.append(("Policy", f"{policy.name}: cpu at the {cpu}, memory at the peak + {policy.peak_margin}%"))
        hints = []
        if outcome.applicable and not outcome.nodes and not outcome.freed_of_bill:
            hints.append("--machines FILE, or Nodes in the input, for nodes and money")
        if not self._details and any(advice.has_advice for advice in outcome.workloads):
            hints.append("--name NAME for a workload's derivation")
        if hints:
            items.append(("More", "; ".join(hints)))
        return Facts("Basis" if items else "", items)


def _sums(amounts: Amounts) -> Sequence[Cell]:
    return [Amount(name, amounts[name], is_sum=True) if name in amounts else None for name in CAPPED]


def _values(part: ContainerAdvice, resource: str) -> list[Cell]:
    assert part.recommended is not None
    request = change(resource, part.current.requests.get(resource), part.recommended.requests.get(resource))
    limit = change(resource, part.current.limits.get(resource), part.recommended.limits.get(resource))
    need, test = part.needs.get(resource), part.back_tests.get(resource)
    if need and need.is_cut_off:
        return [request, limit, Tag("OOM-killed" if resource == "memory" else "throttled", "bad")]
    return [request, limit, share_above(test) if test else Tag("not tested", "dim") if need else None]


def change(resource: str, old: int | None, new: int | None) -> str:
    before, after = ("none" if milli is None else human(resource, milli) for milli in (old, new))
    return before if old == new else f"{before} to {after}"


def _status(advice: WorkloadAdvice, is_written: bool | None) -> Cell:
    if advice.rejection:
        return Tag("refused: held back", "bad")
    if advice.is_blocked:
        return Tag("stalls: held back", "bad")
    if not advice.is_changed:
        return Tag("no change" if advice.has_advice else "no advice", "dim")
    words: list[str] = [advice.rollout.verdict if advice.rollout else "none" if advice.holder else "not tried"]
    if is_written is not None:
        words.append("written" if is_written else "not written")
    is_smooth = is_written is not False and (advice.rollout is None or advice.rollout.verdict == "completes")
    return Tag(", ".join(words), "plain" if is_smooth else "warn")
