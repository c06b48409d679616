"""`podledger diff`."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import click

from podledger.cli.given import Given
from podledger.cli.help import Command
from podledger.cli.options import INPUT, MACHINES, output, shared
from podledger.cli.output import emit
from podledger.cli.strict import is_strict, strict_option
from podledger.inputs.repository import has_chart
from podledger.model.errors import InputError, Problem
from podledger.model.finding import Assumption
from podledger.model.inventory import Inventory
from podledger.questions.diff import diff
from podledger.questions.environments import for_each, sides_of
from podledger.reports.base import BaseReport

_FORMS = "give OLD NEW, or NEW with --state or --cluster, or --base REV with the sources"


@click.command("diff", cls=Command)
@click.option("--base", metavar="REV", help="Compare the sources with what they were at this git revision.")
@strict_option
@shared(output(), *INPUT, MACHINES)
def command(given: Given, base: str | None, strict: bool | None) -> None:
    """What does the change cost, and does its rollout finish?

    Compares OLD with NEW, NEW with the state, or the working tree with a git revision, and steps each rollout against
    quota and nodes. If NEW has several sources, give each with -f. Exits with 1 if a rollout stalls or an
    update is refused.

    \b
    Example:
      podledger diff old.yaml new.yaml
      podledger diff manifests/ --cluster
      podledger diff --base origin/main manifests/ --state cluster.json -o markdown
    """
    problems: list[Problem] = []

    def gathered(reader: Callable[[], Inventory]) -> Inventory:
        try:
            return reader()
        except InputError as error:
            problems.extend(found for found in error.problems if found not in problems)
            return Inventory()

    assumptions: list[Assumption] = []
    if base is None:
        old_sources, sources = _sides(given)
        old = gathered(lambda: _read_side(given, old_sources, sources)) if old_sources else None
    else:
        from podledger.cli.base import old_side

        old, sources, assumptions = old_side(given, base)
        old_sources = []
    new = gathered(lambda: _read_side(given, sources, old_sources)) if sources else Inventory()
    if problems:
        raise InputError(dict.fromkeys([*problems, *given.state_problems()]))

    def compare(sides: tuple[Inventory | None, Inventory]) -> BaseReport:
        before, after = sides
        after.assumptions += assumptions
        scenario = given.with_dry_runs(given.scenario_of(after), before)
        if before is None and not (scenario.state or given.has_state):
            raise InputError("there is nothing to compare with", _FORMS)
        return diff(before, scenario, given.selection, strict=is_strict(strict), is_comment=given.output == "markdown")

    emit(for_each(given.chosen(sides_of(old, new), new), compare), given.output)


def _sides(given: Given) -> tuple[Sequence[str], Sequence[str]]:
    named = list(given.sources)
    old, new = (named, given.files) if given.files else (named[:-1], named[-1:])
    if len(old) > 1:
        raise InputError("diff takes one OLD and one NEW", "give a folder, or each source of NEW with -f")
    has_state = given.has_state or any(table.state for table in given.repository_settings.environments.values())
    if not new or not (old or has_state):
        raise InputError("there is nothing to compare" + " with" * bool(new), _FORMS)
    if [*old, *new, *given.states].count("-") > 1:
        raise InputError("standard input can be read only once", "save one side to a file")
    return old, new


def _read_side(given: Given, sources: Sequence[str], other: Sequence[str]) -> Inventory:
    """A chart may be compared with rendered manifests, so Helm's options need a chart on one side only."""
    return given.read_subject(sources, needs_chart=not (given.read_options().chart_options() and has_chart(other)))
