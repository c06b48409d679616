"""`podledger machines`."""

from __future__ import annotations

import click

from podledger.cli.help import Command
from podledger.cli.output import write
from podledger.cli.progress import Progress
from podledger.questions.machines import machines


@click.command("machines", cls=Command)
@click.argument("choice", metavar="CLOUD:REGION")
@click.option("--fetch", is_flag=True, help="Download the cloud's price list, and keep it for later runs.")
@click.option("--no-cache", is_flag=True, help="Neither read nor keep a copy.")
def command(choice: str, fetch: bool, no_cache: bool) -> None:
    """Print a cloud's machine types and prices.

    Prints one region of aws, azure or gcp as a CSV that --machines reads, to commit or to edit for a discount. Add
    :spot for spot prices, and /FAMILY,FAMILY for some families alone.

    \b
    Example:
      podledger machines aws:eu-west-1 --fetch > machines.csv
      podledger machines 'aws:eu-west-1:spot/m7*,g5'
    """
    with Progress() as progress:
        table = machines(choice, fetch=fetch, cache=not no_cache, progress=progress)
    write(table)
