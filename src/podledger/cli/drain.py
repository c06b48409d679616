"""`podledger drain`."""

from __future__ import annotations

from functools import partial

import click

from podledger.cli.given import Given
from podledger.cli.help import Command
from podledger.cli.options import INPUT, MACHINES, output, shared
from podledger.cli.output import emit
from podledger.cli.strict import is_strict, strict_option
from podledger.questions.drain import drain, require_nodes


@click.command("drain", cls=Command)
@click.option("--name", "names", multiple=True, metavar="NODE", help="Drain this node. * matches any text.")
@click.option("--each", is_flag=True, help="Drain each of the named or selected nodes alone, and not all together.")
@strict_option
@shared(output(), *INPUT, MACHINES)
def command(given: Given, names: tuple[str, ...], each: bool, strict: bool | None) -> None:
    """Does kubectl drain finish?

    Evicts a node's Pods under their PodDisruptionBudgets and places the replacements, on paper: no cluster is changed.
    The nodes that --name or -l chooses are drained together; with none chosen, every node is tried alone. A subject is
    applied first. Exits with 1 if a drain stalls or leaves a Pod Pending.

    \b
    Example:
      podledger drain --cluster
      podledger drain --cluster --name worker-1
      podledger drain budgets.yaml --state dump.json -l pool=web --each
    """
    require_nodes(given.platform)
    question = partial(drain, names=names, selector=given.selection.labels, each=each, strict=is_strict(strict))
    emit(given.answer(question), given.output)
