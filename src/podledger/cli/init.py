"""`podledger init`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from podledger.cli.help import Command
from podledger.cli.options import SUBJECT, shared
from podledger.cli.output import write
from podledger.inputs.settings import FILE_NAME, find_settings
from podledger.model.errors import InputError, Problem
from podledger.questions.init import init
from podledger.workspace.options import Options


@click.command("init", cls=Command)
@click.option("--write", "writes", is_flag=True, help=f"Save it as {FILE_NAME}, if there is none.")
@shared(*SUBJECT)
def command(options: Options, writes: bool) -> None:
    """Print the environments as a podledger.toml.

    Finds the roots and the environments of the working folder, or of the sources, as check does. Edit the result where
    that differs from what you deploy, and give each environment its state.

    \b
    Example:
      podledger init --write
    """
    if writes and (existing := find_settings()):
        raise InputError(
            [Problem("there are settings already", "leave out --write, and copy what you need", str(existing))]
        )
    text = init(options)
    if not writes:
        write(text)
        return
    with Path(FILE_NAME).open("x", encoding="utf-8", errors="replace") as file:
        file.write(text)
    print(f"wrote {FILE_NAME}", file=sys.stderr)
