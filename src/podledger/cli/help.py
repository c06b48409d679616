"""The layout of `--help`: commands by job, and options by what they describe."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import click

_WIDEST_TERM = 26
"""A longer option has its text on the next line, so that the others' is not squeezed."""


class SharedOption(click.Option):
    """Listed under its `heading`, after the command's own options."""

    def __init__(self, *names: Any, heading: str, **settings: Any) -> None:
        super().__init__(*names, **settings)
        self.heading = heading


class Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows: dict[str, list[tuple[str, str]]] = {"Options": []}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                heading = option.heading if isinstance(option, SharedOption) else "Options"
                rows.setdefault(heading, []).append((record[0], meaning(option)))
        write_sections(formatter, rows)


def meaning(option: click.Option) -> str:
    return f"{option.help} Repeatable." if option.multiple else str(option.help)


def write_sections(formatter: click.HelpFormatter, sections: Mapping[str, Sequence[tuple[str, str]]]) -> None:
    """The second column starts at the same place in all of them."""
    width = max(len(term) for rows in sections.values() for term, _ in rows if len(term) <= _WIDEST_TERM)
    for heading, rows in sections.items():
        with formatter.section(heading):
            formatter.write_dl([(term.ljust(width), text) for term, text in rows], col_max=width)
