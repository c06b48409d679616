"""`podledger completion`."""

from __future__ import annotations

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from podledger.cli.help import Command
from podledger.cli.output import write

_SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command("completion", cls=Command)
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print a shell completion script.

    \b
    Example:
      eval "$(podledger completion bash)"
    """
    write(_SHELLS[shell](context.find_root().command, {}, "podledger", "_PODLEDGER_COMPLETE").source())
