"""Puts a benchmark's figures into its table in docs/project/performance.md."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "project" / "performance.md"
_HEADING = "| Figure | Measured | Goal, at most | Detail |\n|---|---|---|---|\n"


def with_figures(page, name, figures):
    """The page, with new rows in the table that follows the line `<!-- figures: NAME -->`."""
    old_table = re.search(rf"^<!-- figures: {name} -->\n\n((?:\|.*\n)+)", page, re.MULTILINE)
    if not old_table:
        raise LookupError(f"{PAGE.name} has no table after <!-- figures: {name} -->")
    rows = "".join(_row(figure) for figure in figures)
    return page[: old_table.start(1)] + _HEADING + rows + page[old_table.end(1) :]


def _row(figure):
    is_whole = figure.value >= 100 or figure.value == int(figure.value)
    measured = f"{figure.value:.0f}" if is_whole else f"{figure.value:.2f}"
    if figure.misses:
        measured += " (missed)"
    goal = "" if figure.most is None else f"{figure.most:g}"
    return f"| {figure.name} | {measured} | {goal} | {figure.detail} |\n"
