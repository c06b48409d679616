"""`podledger diff`."""

from __future__ import annotations

import click
from msgspec.structs import replace

from podledger.cli.help import Command
from podledger.cli.options import BASE, FAIL_ON, IGNORE, INPUT, MACHINES, STRICT, output, shared
from podledger.cli.output import emit
from podledger.cli.prices import price_option
from podledger.model.errors import InputError
from podledger.platforms.prices import Prices
from podledger.questions.diff import diff
from podledger.workspace.options import Options


@click.command("diff", cls=Command)
@click.option(
    "--to-kube-version",
    "to_version",
    metavar="VERSION",
    help="Judge the new side by this version. With one source, or a state alone, both sides are the same objects.",
)
@price_option
@shared(output(), BASE, FAIL_ON, IGNORE, STRICT, *INPUT, MACHINES)
def command(options: Options, output_format: str, to_version: str | None, prices: Prices | None) -> None:
    """What does the change cost, and does its rollout finish?

    Compares OLD with NEW, NEW with the state, or the working tree with a git revision, and steps each rollout against
    quota and nodes. If NEW has several sources, give each with -f. Exits with 1 for each error that the change
    brings, such as a rollout that stalls.

    \b
    Example:
      podledger diff old.yaml new.yaml
      podledger diff manifests/ --cluster
      podledger diff --base origin/main manifests/ --state cluster.json -o markdown
      podledger diff manifests/ --cluster --to-kube-version 1.35
    """
    old: tuple[str, ...] = ()
    if options.base is None:
        typed = click.get_current_context().obj
        old, new = (
            (typed["sources"], typed["files"]) if typed["files"] else (typed["sources"][:-1], typed["sources"][-1:])
        )
        if len(old) > 1:
            raise InputError("diff takes one OLD and one NEW", "give a folder, or each source of NEW with -f")
        options = replace(options, sources=new)
    emit(
        diff(options, old, to_version=to_version, prices=prices, is_comment=output_format == "markdown"), output_format
    )
