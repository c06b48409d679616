"""`--strict`, for the commands whose answer can be a failure."""

from __future__ import annotations

import click

from podledger.inputs.settings import find_settings, read_settings

strict_option = click.option(
    "--strict/--no-strict",
    default=None,
    help="Exit with 1 also if something that could change the answer was not evaluated.",
)
"""A decorator. The command's function takes `strict: bool | None`."""


def is_strict(flag: bool | None) -> bool:
    """Without the option, podledger.toml decides."""
    if flag is not None:
        return flag
    file = find_settings()
    return file is not None and read_settings(file, {}).strict
