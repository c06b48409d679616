"""The `table` and `wide` formats."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from textwrap import wrap

from podledger.model.finding import Finding
from podledger.model.life import Life
from podledger.model.report import Bars, Code, Facts, Group, Headline, Prose, Report, Section, Table, Tag, Timeline
from podledger.model.usage_chart import UsageChart
from podledger.model.week_chart import WeekChart
from podledger.render.cells import advice_lines, by_severity, cell_text, grouped, printable
from podledger.render.terminal_table import table_lines

_STYLES = {"title": "1", "dim": "2", "bad": "31", "good": "32", "warn": "33", "accent": "36"}
_SEVERITY_TONES = {"error": "bad", "warning": "warn", "note": "dim"}
_WIDEST_PROSE = 100


class Terminal:
    def __init__(self, width: int = 80, colour: bool = False, wide: bool = False, wrap: bool = True) -> None:
        self._width = max(40, width)
        self._colour = colour
        self._wide = wide
        self._prose_width = min(self._width, _WIDEST_PROSE) if wrap else sys.maxsize

    def report(self, report: Report) -> str:
        sections = report.sections("wide" if self._wide else "table")
        blocks = [list(self._section(section, 0)) for section in sections]
        if headline := report.headline():
            blocks.insert(0, list(self._headline(headline, sections)))
        if report.caveats:
            lines = [self._paint("Assumptions", "title")]
            for message, objects in grouped(report.caveats, 1000 if self._wide else 4):
                lines += self._wrapped(message, "? ", "  ")
                lines += (self._paint(line, "dim") for line in self._wrapped(objects, "  ", "  "))
            blocks.append(lines)
        if report.findings:
            blocks.append([self._paint("Findings", "title"), *self.findings(report.findings)])
        return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"

    def _headline(self, headline: Headline, sections: Sequence[Section]) -> Iterator[str]:
        yield from (self._paint(line, headline.tone) for line in self._wrapped(headline.sentence))
        for line in advice_lines(headline, sections):
            yield from self._wrapped(line)

    def sections(self, sections: Sequence[Section]) -> str:
        return "\n\n".join("\n".join(self._section(section, 0)) for section in sections) + "\n"

    def findings(self, findings: Sequence[Finding]) -> Iterator[str]:
        for finding in by_severity(findings):
            # The place is never wrapped, so that an editor can follow it.
            place = f" {printable(str(finding.source))}" if finding.source else ""
            if finding.environment:
                place += f" in {printable(finding.environment)}"
            yield self._paint(f"{finding.severity}[{finding.rule}]", _SEVERITY_TONES[finding.severity]) + place
            yield from self._wrapped(
                f"{finding.object}: {finding.message}" if finding.object else finding.message, "  ", "  "
            )
            yield from self._wrapped(finding.fix, "  fix: ", "       ")

    def _paint(self, text: str, tone: str) -> str:
        return f"\x1b[{_STYLES[tone]}m{text}\x1b[0m" if self._colour and text and tone in _STYLES else text

    def _wrapped(self, text: str, first: str = "", rest: str = "", indent: int = 0) -> list[str]:
        width = self._prose_width - indent
        return wrap(printable(text), width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)

    def _section(self, section: Section, indent: int) -> Iterator[str]:
        if section.title and not isinstance(section, Life):
            yield from (self._paint(line, "title") for line in self._wrapped(section.title, indent=indent))
        match section:
            case Table():
                yield from table_lines(section, None if self._wide else self._width - indent, self._paint)
                yield from self._section(Prose("", section.notes, "dim"), indent)
            case Facts():
                yield from self._facts(section, indent)
            case Prose():
                first, rest = ("- ", "  ") if section.title else ("", "")
                for text in section.lines:
                    yield from (self._paint(line, section.tone) for line in self._wrapped(text, first, rest, indent))
            case Code():
                yield from (f"  {printable(line)}".rstrip() for line in section.text.rstrip("\n").split("\n"))
            case Bars() | Timeline() | UsageChart():
                yield from self._chart(section, indent)
            case WeekChart():
                from podledger.render.week_table import week_table

                yield from list(self._section(week_table(section), indent))[bool(section.title) :]
            case Life():
                yield from self._life(section, indent)
            case Group():
                for number, inner in enumerate(section.sections):
                    yield from [""] * bool(number)
                    yield from (f"  {line}".rstrip() for line in self._section(inner, indent + 2))

    def _chart(self, section: Bars | Timeline | UsageChart, indent: int) -> Iterable[str]:
        from podledger.render.tables import timeline_table
        from podledger.render.terminal_charts import bars_lines
        from podledger.render.usage_table import usage_table

        if isinstance(section, Bars):
            return bars_lines(section, self._width - indent, self._paint, self._wide)
        table = timeline_table(section) if isinstance(section, Timeline) else usage_table(section)
        return list(self._section(table, indent))[bool(section.title) :]

    def _facts(self, facts: Facts, indent: int) -> Iterator[str]:
        left = min(30, max((len(name) for name, _ in facts.items), default=0)) + 2
        for name, cell in facts.items:
            label = f"{printable(name) + '  ':<{left}}"
            lines = self._wrapped(cell_text(cell, self._wide), label, " " * left, indent) or [label.rstrip()]
            yield from (self._paint(line, cell.tone if isinstance(cell, Tag) else "plain") for line in lines)

    def _life(self, life: Life, indent: int) -> Iterator[str]:
        from podledger.render.tables import chart_title
        from podledger.render.terminal_charts import chart_lines

        for number, chart in enumerate(life.charts):
            yield from [""] * bool(number)
            yield self._paint(printable(chart_title(chart)), "title")
            # With one phase and nothing added, the steps that say "none" would only bury the sum.
            plain = len(chart.phases) == 1 and not chart.overhead and chart.pod_level is None
            steps = [chart.steps[0], chart.steps[4]] if plain else chart.steps
            for position, step in enumerate(steps, 1):
                yield from self._wrapped(f"{step.title}. {step.text}", f"{position}. ", "   ", indent)
            if not plain or len(chart.phases[0].blocks) > 1:
                yield ""
                yield from (f"   {line}" for line in chart_lines(chart, self._width - indent - 3, self._paint))
