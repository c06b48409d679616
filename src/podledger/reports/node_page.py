"""The page of `nodes`: the drawings first, and for each node its bars, its eviction order and its Pods."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from podledger.analysis.allocatable.kubelet_settings import only_settings
from podledger.analysis.nodes.rows import NodeRows
from podledger.analysis.pressure.nodes import Pressure
from podledger.model.errors import InputError
from podledger.model.finding import Assumption
from podledger.model.report import Bar, Bars, Group, Prose, Section, Table
from podledger.model.usage import Usage
from podledger.reports.node_headline import fullness
from podledger.reports.node_sections import NodeSections
from podledger.reports.nodes import NodesReport
from podledger.reports.pressure import PressureReport

_NOT_OF_THE_ORDER = ("eviction-thresholds", "oom-one-process", "usage-shared-out")
"""Assumptions of the parts of `pressure` that this page leaves to it."""


def node_page(report: NodesReport) -> tuple[Sequence[Section], Sequence[Assumption]]:
    rows = report._rows
    sections = list(report.sections("page"))
    if not rows.nodes:
        return sections, ()
    orders, assumptions = _eviction_orders(rows)
    bars: dict[str, list[Bar]] = {node.name: [] for node in rows.nodes}
    pods: dict[str, list[Section]] = {f"Pods on {node.name}": [] for node in rows.nodes}
    overview = next(section for section in sections if isinstance(section, Table))
    totals: list[Section] = []
    rest: list[Section] = []
    kept = totals
    for section in sections:
        if isinstance(section, Bars) and section.title.endswith("of each node"):
            kept = rest
            for bar in section.bars:
                bars[bar.label].append(bar)
        elif section.title in pods:
            pods[section.title].append(section)
        elif section is not overview:
            kept.append(section)

    nodes = {node.name: node for node in rows.nodes}
    tables = NodeSections(rows, "page")
    details = {
        name: Group(
            name,
            [
                Bars("", [replace(bar, label="") for bar in own], are_sums=True),
                tables.resources_of(nodes[name]),
                *orders.get(f"Node {name}", ()),
                *pods[f"Pods on {name}"],
            ],
        )
        for name, own in bars.items()
    }
    each = [Bars("Each node", [bar for own in bars.values() for bar in own], are_sums=True)]
    listed = list(overview.rows)
    if not rows.is_sorted:
        listed.sort(key=lambda row: -fullness(nodes[str(row[0])])[0])
    overview = replace(overview, rows=listed, details=[details[str(row[0])] for row in listed])
    tiles, *totals = totals
    return [tiles, *(each if any(bars.values()) else ()), overview, *totals, *rest], assumptions


def _eviction_orders(rows: NodeRows) -> tuple[dict[str, list[Section]], list[Assumption]]:
    """By the title that `pressure` gives the node."""
    scenario, usage = rows.fills.scenario, Usage()
    names = [node.name for node in rows.nodes]
    try:
        usage.add_metrics(scenario.objects.values())
        pressure = Pressure(scenario, usage, rows._pods, only_settings(scenario.objects.values()), names=names)
    except InputError as error:
        # What `pressure` cannot answer must not cost the reader the rest of the page.
        why = Prose("Eviction order", [f"Not known: {error.problems[0].message}."], "dim")
        return {f"Node {name}": [why] for name in names}, []
    orders = {
        group.title: [section for section in group.sections if section.title.startswith("Eviction order")]
        for group in PressureReport(pressure, is_narrowed=True).sections("page")
        if isinstance(group, Group)
    }
    return orders, [found for found in pressure.assumptions if found.id not in _NOT_OF_THE_ORDER]
