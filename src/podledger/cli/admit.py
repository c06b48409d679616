"""`podledger admit`."""

from __future__ import annotations

import click

from podledger.cli.help import Command
from podledger.cli.options import INPUT, output, shared
from podledger.cli.output import aside, write
from podledger.questions.admit import admit
from podledger.render.data import to_json, to_yaml
from podledger.workspace.options import Options


@click.command("admit", cls=Command)
@shared(output("yaml", "json"), *INPUT)
def command(options: Options, output_format: str) -> None:
    """What Pod would the API server store?

    Prints a List with one Pod for each Pod template. Refusals go to standard error, and the exit status is then 1.
    On a serverless platform each Pod has the platform's adjustments and annotations.

    \b
    Example:
      podledger admit web.yaml --state limitrange.yaml
    """
    stored = admit(options)
    write((to_json if output_format == "json" else to_yaml)({"apiVersion": "v1", "kind": "List", "items": stored.pods}))
    aside(stored.findings, stored.assumptions)
    if stored.failed:
        raise click.exceptions.Exit(1)
