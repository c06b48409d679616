"""`podledger snapshot`."""

from __future__ import annotations

import click

from podledger.cli.help import Command
from podledger.cli.options import (
    NAMESPACE_ONLY,
    PATH,
    STATE_SOURCES,
    SUBJECT,
    shared,
)
from podledger.cli.output import aside, write
from podledger.inputs.cluster.snapshot_file import check_destination, refuse_a_loss, save
from podledger.questions.snapshot import snapshot
from podledger.reports.snapshot import snapshot_lines
from podledger.workspace.options import Options


@click.command("snapshot", cls=Command)
@click.option(
    "--to", type=PATH, default="-", metavar="FILE", help="A new file, or a snapshot. Default: standard output."
)
@shared(*SUBJECT, *STATE_SOURCES, NAMESPACE_ONLY)
def command(options: Options, to: str) -> None:
    """Save the state for offline use.

    Writes a List that --state reads, with only the fields that podledger needs: no Secrets, and no env values or
    annotations beyond the few that a rule reads.

    \b
    Example:
      podledger snapshot --cluster --to prod.json
      podledger nodes --state prod.json
    """
    if to != "-":
        check_destination(to)
    taken = snapshot(options)
    lines = snapshot_lines(taken.inventory)
    if to == "-":
        write(b"".join(lines).decode())
    else:
        refuse_a_loss(to, taken.inventory)
        save(to, lines)
    aside(taken.findings, taken.assumptions)
