"""`podledger drain`."""

from __future__ import annotations

import click

from podledger.cli.help import Command
from podledger.cli.options import IGNORE, INPUT, MACHINES, SIZE, STRICT, output, replace_option, shared
from podledger.cli.output import emit
from podledger.questions.drain import drain
from podledger.workspace.options import Options


@click.command("drain", cls=Command)
@click.option("--name", "names", multiple=True, metavar="NODE", help="Drain this node. * matches any text.")
@click.option("--each", is_flag=True, help="Drain each of the named or selected nodes alone, and not all together.")
@replace_option
@shared(output(), SIZE, IGNORE, STRICT, *INPUT, MACHINES)
def command(
    options: Options, output_format: str, names: tuple[str, ...], each: bool, replaced: tuple[str, ...]
) -> None:
    """Does kubectl drain finish?

    Evicts a node's Pods under their PodDisruptionBudgets and places the replacements, on paper: no cluster is changed.
    The nodes that --name or -l chooses are drained together; with none chosen, every node is tried alone. A subject is
    applied first. Exits with 1 if a drain stalls or leaves a Pod Pending.

    \b
    Example:
      podledger drain --cluster
      podledger drain --cluster --name worker-1
      podledger drain budgets.yaml --state dump.json -l pool=web --each
      podledger drain --cluster --replace pool=web:m7g.xlarge:5 --machines aws --fetch
    """
    emit(drain(options, names=names, each=each, replaced=replaced), output_format)
