"""The tables that `show` adds on a serverless platform, or when it is given prices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from podledger.analysis.ledger.entry import Entry
from podledger.kube.requests import CAPPED
from podledger.model.quantity import Amounts, human, in_order
from podledger.model.report import Amount, Bars, Cell, Column, Section, Table, View
from podledger.reports.bills import bar, beyond_size, bill_totals, money, monthly_cost, total_cost
from podledger.reports.words import amounts

if TYPE_CHECKING:
    from podledger.platforms.prices import Prices


def bill_tables(
    entries: Sequence[Entry], prices: Prices | None, view: View, label: Callable[[Entry], Cell]
) -> list[Section]:
    several = len({entry.owner.namespace for entry in entries}) > 1

    def table(
        title: str, columns: list[Column], rows: list[tuple[Entry, list[Cell]]], total: list[Cell], note: str
    ) -> Table:
        first = 0 if several else 1
        lines = [[entry.owner.namespace, label(entry), *row][first:] for entry, row in rows]
        heads = [Column("Namespace", 1), Column("Workload"), *columns][first:]
        return Table(title, heads, lines, [["", "steady", *total][first:]] if total else (), [note], subject=1 - first)

    sections: list[Section] = []
    bills = [(entry, entry.bill) for entry in entries if entry.bill]
    asked, billed, waste = bill_totals(entries)
    if bills:
        columns = [Column(f"{part} {name}") for part in ("Asked", "Billed", "Waste") for name in ("CPU", "memory")]
        columns += [Column("Pods", 2)]
        rows = [(e, [*_pairs(bill.asked, bill.billed, bill.waste), e.steady.pods]) for e, bill in bills]
        total = [
            *_pairs(asked, billed, waste, is_sum=True),
            sum(entry.steady.pods for entry, bill in bills if bill.billed),
        ]
        note = "Rows are per Pod. Asked is the request before the platform adjusts it, and waste is billed less asked."
        if extra := {name: milli for name, milli in billed.items() if name not in CAPPED}:
            note += f" Also billed, in total: {amounts(extra)}."
        if view != "table" and extra:
            columns.append(Column("Also billed", 3))
            rows = [(e, [*row, amounts(beyond_size(bill))]) for (e, row), (_, bill) in zip(rows, bills, strict=True)]
            total.append(amounts(extra))
        sections.append(table("Asked against billed", columns, rows, total, note))
        if view == "page" and billed:
            bars = [bar(name, name, billed[name], waste[name]) for name in CAPPED]
            sections.append(Bars("Billed in total", bars, are_sums=True))
        if trims := [(e, [_short(bill.trim), *_pairs(bill.trimmed_size)]) for e, bill in bills if bill.trim]:
            columns = [Column("Trim"), Column("Then CPU"), Column("Then memory")]
            note = "The smallest cut to the requests or limits that set each Pod's size."
            sections.append(table("The next size down", columns, trims, [], note))
    if prices:
        columns = [Column("Pods"), Column("Monthly cost")]
        rows = [(entry, [entry.steady.pods, monthly_cost(entry, prices)]) for entry in entries]
        total = [sum(entry.steady.pods for entry in entries), total_cost(entries, prices)]
        if bills:
            columns.append(Column("Of which waste"))
            for (entry, row), (_, bill) in zip(rows, bills, strict=True):
                row.append(money(prices.monthly(bill.waste) * entry.steady.pods) if bill.billed else None)
            total.append(money(prices.monthly(waste)))
        note = f"The {'billed sizes' if bills else 'requests'} of the steady Pods, at your prices, for 730 hours."
        sections.append(table("Cost", columns, rows, total, note))
    return sections


def _pairs(*parts: Amounts, is_sum: bool = False) -> list[Cell]:
    return [Amount(name, part[name], is_sum=is_sum) if name in part else None for part in parts for name in CAPPED]


def _short(cut: Amounts) -> str:
    return ", ".join(f"{human(name, cut[name])} {name}" for name in in_order(cut))
