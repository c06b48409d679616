"""Cells and remarks as plain text, for every renderer that prints words."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from podledger.model.finding import SEVERITIES, Caveat, Finding
from podledger.model.quantity import human
from podledger.model.report import Amount, Cell, Gauge, Tag

_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Control and direction characters from the input are shown as escapes, so that they stay text."""
    return text if text.isprintable() else _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def percent(gauge: Gauge) -> str:
    """Truncated, as kubectl does, so that 100% means full."""
    return f"{gauge.used * 100 // gauge.whole}%" if gauge.whole > 0 else "-"


def cell_text(cell: Cell) -> str:
    match cell:
        case None:
            return "-"
        case str():
            return printable(cell)
        case Amount():
            return (
                ("+" if cell.signed and cell.milli > 0 else "")
                + human(cell.resource, cell.milli)
                + printable(cell.suffix)
            )
        case Tag():
            return printable(cell.text)
        case Gauge():
            return percent(cell)
        case float():
            return f"{cell:,.2f}" if abs(cell) >= 1 or round(cell, 2) == round(cell, 9) else f"{cell:.3g}"
    return str(cell)


def is_numeric(column: Iterable[Cell]) -> bool:
    """Whether a column is set to the right."""
    return not any(isinstance(cell, str | Tag) and cell != "" for cell in column)


def by_severity(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))


def grouped(caveats: Sequence[Caveat], most: int = 4) -> list[tuple[str, str]]:
    """Each message once, with the objects that it is about."""
    objects: dict[str, list[str]] = {}
    for caveat in caveats:
        objects.setdefault(caveat.message, []).extend([str(caveat.object)] if caveat.object else [])
    return [
        (message, ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else ""))
        for message, names in objects.items()
    ]
