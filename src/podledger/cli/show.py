"""`podledger show`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from podledger.cli.help import Command
from podledger.cli.options import INPUT, output, shared
from podledger.cli.output import emit
from podledger.cli.prices import price_option
from podledger.questions.show import show
from podledger.reports.ledger import SORT_KEYS
from podledger.workspace.options import Options

if TYPE_CHECKING:
    from podledger.platforms.prices import Prices


@click.command("show", cls=Command)
@click.option(
    "--sort-by",
    type=click.Choice(list(SORT_KEYS)),
    metavar="KEY",
    help=f"{', '.join(SORT_KEYS)}. Amounts go largest first.",
)
@price_option
@shared(output(), *INPUT)
def command(options: Options, output_format: str, sort_by: str | None, prices: Prices | None) -> None:
    """What is each workload charged?

    Shows each Pod's effective requests and limits after admission, and the totals when steady and at the peak.
    On a serverless platform it adds the billed size, the waste and the next size down.

    \b
    Example:
      helm template . | podledger show --sort-by cpu
      podledger show web.yaml --platform fargate --price cpu=0.04,memory=0.0045
    """
    emit(show(options, sort_by=sort_by, prices=prices), output_format)
