"""The whole document: one file that asks the network for nothing."""

from __future__ import annotations

import re
from base64 import b64encode
from collections import Counter
from hashlib import sha256

from markupsafe import Markup

from podledger.model.report import Facts, Report
from podledger.render.cells import by_severity, cell_text, grouped
from podledger.render.html.body import Body
from podledger.render.html.environment import HERE, templates
from podledger.render.html.tables import PAGE_ROWS, content

_STYLES = ("base", "tables", "charts", "life", "usage", "week")
_SCRIPTS = ("pool", "tables", "heat", "plot", "life", "decks", "address", "print", "main")
# A page on disk cannot import modules, so they are joined into one scope.
_MODULE_SYNTAX = re.compile(r"^import .*\n|^export ", re.MULTILINE)
_FINDINGS_ABOVE_DETAILS = 5


def page(report: Report) -> str:
    sections = list(report.sections("page"))
    headline = sections[0] if sections and isinstance(sections[0], Facts) else None
    answer = report.headline()
    worst = answer.details if answer else ""
    body = Body(sections[1:] if headline else sections, worst)
    parts = body.parts()
    style = _joined("styles", _STYLES, "css")
    script = '(() => {\n"use strict";\n' + _MODULE_SYNTAX.sub("", _joined("scripts", _SCRIPTS, "js")) + "})();"
    findings = by_severity(report.findings)
    return (
        templates()
        .get_template("page.html")
        .render(
            title=report.title,
            target=report.target,
            answer=answer,
            worst_link=body.links.get(worst),
            headline=headline,
            tiles=[(name, content(cell), len(cell_text(cell))) for name, cell in headline.items] if headline else [],
            findings=findings,
            severities=Counter(finding.severity for finding in findings),
            findings_shown=_FINDINGS_ABOVE_DETAILS if any(part.kind == "cards" for part in parts) else PAGE_ROWS,
            assumptions=grouped(report.caveats, len(report.caveats)),
            parts=parts,
            pool=body.pool.json(),
            style=Markup(style),
            script=Markup(script),
            style_hash=_hash(style),
            script_hash=_hash(script),
        )
    )


def _joined(folder: str, names: tuple[str, ...], suffix: str) -> str:
    return "".join((HERE / folder / f"{name}.{suffix}").read_text("utf-8") for name in names)


def _hash(source: str) -> str:
    return b64encode(sha256(source.encode()).digest()).decode()
