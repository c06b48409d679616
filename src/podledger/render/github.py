"""GitHub Actions annotations. Text from the input cannot end a workflow command or start another."""

from __future__ import annotations

from collections.abc import Callable

from podledger.model.finding import Place
from podledger.model.report import Report
from podledger.model.source import Source
from podledger.render.cells import grouped, printable

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}


def github(report: Report, place_of: Callable[[Source], Place | None]) -> str:
    lines = []
    if (headline := report.headline()) and headline.is_qualified:
        lines.append(_command("warning", headline.sentence, title="podledger"))
    for found in report.findings:
        place = place_of(found.source) if found.source else None
        where = {"file": place.file, "line": place.line} if place else {}
        text = found.text if place or not found.source else f"{found.source}: {found.text}"
        lines.append(_command(_COMMANDS[found.severity], text, **where, title=found.rule))
    for text, objects in grouped(report.caveats):
        lines.append(_command("notice", text + (f" ({objects})" if objects else ""), title="assumption"))
    return "".join(lines)


def _command(name: str, text: str, **properties: str | int | None) -> str:
    written = (
        f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
        if value
    )
    return f"::{name} {','.join(written)}::{_escaped(text)}\n"


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25")
