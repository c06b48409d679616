"""docs/project/performance.md has a table for each benchmark, and a recorded run replaces that table alone."""

import re
from pathlib import Path

from benchmarks import record
from benchmarks.timing import Figure


def test_every_benchmark_has_its_table():
    names = [path.stem.removeprefix("bench_") for path in Path(record.__file__).parent.glob("bench_*.py")]
    tables = re.findall(r"^<!-- figures: (\w+) -->\n\n\|", record.PAGE.read_text(), re.MULTILINE)
    assert sorted(tables) == sorted(names)


def test_a_run_replaces_its_own_table_and_marks_a_miss():
    other = "\nText.\n\n<!-- figures: b -->\n\n| kept |\n"
    figures = [Figure("time", 2.125001, 2, "1 s"), Figure("MiB", 346.4)]
    assert record.with_figures("<!-- figures: a -->\n\n| old |\n| rows |\n" + other, "a", figures) == (
        "<!-- figures: a -->\n\n| Figure | Measured | Goal, at most | Detail |\n|---|---|---|---|\n"
        "| time | 2.13 (missed) | 2 | 1 s |\n| MiB | 346 |  |  |\n" + other
    )
