"""Lays a table out in a given width. Nothing is cut: columns are dropped by rank, and long text wraps."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from textwrap import wrap

from podledger.model.report import Cell, Gauge, Table, Tag
from podledger.render.cells import cell_text, is_numeric, printable

Paint = Callable[[str, str], str]
"""Gives text a tone, or `title`."""
_GAP = 2
_NARROWEST_TEXT = 26
_GAUGE = 8


def width_of(text: str) -> int:
    """Returns how many columns of a terminal the text takes."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _text(cell: Cell, in_full: bool) -> str:
    if not isinstance(cell, Gauge) or cell.whole <= 0:
        return cell_text(cell, in_full)
    filled = min(_GAUGE, (2 * cell.used * _GAUGE + cell.whole) // (2 * cell.whole))
    return f"{'█' * filled}{'·' * (_GAUGE - filled)} {cell_text(cell):>4}"


def _tone(cell: Cell) -> str:
    if isinstance(cell, Gauge) and cell.whole > 0:
        return "bad" if cell.used > cell.whole else "warn" if cell.used * 10 >= cell.whole * 9 else "plain"
    return cell.tone if isinstance(cell, Tag) else "plain"


def table_lines(table: Table, width: int | None, paint: Paint) -> Iterator[str]:
    """With no `width`, every column stays, no line wraps and no sum is rounded."""
    rows = [*table.rows, *table.totals]
    texts = [[_text(cell, in_full=width is None) for cell in row] for row in rows]
    count = range(len(table.columns))
    right = [is_numeric(row[index] for row in table.rows) for index in count]
    heads = [_head(printable(column.title).upper(), two_lines=width is not None) for column in table.columns]
    natural = [max(width_of(text) for text in (*heads[index], *(row[index] for row in texts))) for index in count]
    floors = [n if right[i] else min(n, max(_NARROWEST_TEXT, *map(width_of, heads[i]))) for i, n in enumerate(natural)]
    kept, widths, gap = _fitted(table, natural, floors, width)
    if width is not None and gap < _GAP:
        # After one space, `4.35 cores` would run together with the number before it.
        of_two_words = [index for index in kept if right[index] and any(" " in row[index] for row in texts)]
        for index in of_two_words[: max(0, width + gap - sum(widths[index] + gap for index in kept))]:
            widths[index] += 1

    def line(cells: Sequence[str], tones: Sequence[str]) -> Iterator[str]:
        text, start = "", 0
        for index in kept:
            cell, room = cells[index], widths[index]
            spare = room - width_of(cell)
            if spare < 0 and (index == kept[-1] or start + width_of(cell) > (width or 0)):
                *full, cell = wrap(cell, max(room, (width or 0) - start), break_on_hyphens=False) or [""]
                for part in full:
                    yield text + paint(part, tones[index])
                    text = " " * start
                spare = room - width_of(cell)
            painted = paint(cell, tones[index])
            start += room + gap
            if spare >= 0:
                text += (" " * spare + painted if right[index] else painted + " " * spare) + " " * gap
            else:
                yield text + painted
                text = " " * start
        if text.strip():
            yield text.rstrip()

    for level in range(2):
        yield from line([head[level] for head in heads], ["dim"] * len(heads))
    for number, (row, cells) in enumerate(zip(rows, texts, strict=True)):
        if number == len(table.rows):
            yield paint("─" * (sum(widths[index] + gap for index in kept) - gap), "dim")
        yield from line(cells, [_tone(cell) for cell in row] if number < len(table.rows) else ["title"] * len(cells))


def _head(title: str, two_lines: bool) -> tuple[str, str]:
    above, _, below = title.rpartition(" ") if two_lines else ("", "", title)
    return above, below


def _fitted(table: Table, natural: list[int], floors: list[int], width: int | None) -> tuple[list[int], list[int], int]:
    """The columns that stay, the width of each, and the gap between them."""
    kept, widths = list(range(len(natural))), list(natural)
    if width is None:
        return kept, widths, _GAP

    def excess(sizes: list[int], gap: int) -> int:
        return sum(sizes[index] + gap for index in kept) - gap - width

    for rank in sorted({column.drop for column in table.columns} - {0}, reverse=True):
        # The most useful optional columns are worth wrapping a few names for, and the next ones narrow gaps.
        if excess(floors if rank == 1 else natural, 1 if rank == 2 else _GAP) <= 0:
            break
        kept = [index for index in kept if table.columns[index].drop != rank]
    # Narrow gaps are better than a wrapped name, or than running over the edge.
    gap = 1 if excess(natural, _GAP) > 0 and (excess(natural, 1) <= 0 or excess(floors, _GAP) > 0) else _GAP
    while excess(widths, gap) > 0 and (loose := [index for index in kept if widths[index] > floors[index]]):
        widths[max(loose, key=widths.__getitem__)] -= 1
    return kept, widths, gap
