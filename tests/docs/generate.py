"""`make docs`: writes the pages that are made from the code."""

import inspect
import textwrap

import click

from podledger.cli.help import meaning
from podledger.cli.main import COMMANDS, main
from tests.docs import rule_reference
from tests.support import ROOT


def options_of(command):
    return {max(found.opts, key=len): found for found in command.params if isinstance(found, click.Option)}


def commands():
    return {name: main.get_command(None, name) for name in COMMANDS}


def _rows(options):
    def row(option):
        value = option.metavar or "|".join(getattr(option.type, "choices", ()))
        written = f"{', '.join(option.opts)} {value}".strip()
        return "| `{}` | {} |".format(*(cell.replace("|", "\\|") for cell in (written, meaning(option))))

    return ["| Option | Meaning |", "|---|---|", *map(row, options), ""] if options else []


def command_reference():
    every = commands()
    shared = {
        name: found for name, found in options_of(every["fit"]).items() if not found.expose_value and name != "--output"
    }
    lines = [
        "# Commands",
        "",
        "Generated from `--help` by `make docs`. With no command, podledger runs `show`. Installed, it is also",
        "`kubectl ledger`. Exit statuses and formats are in [output](output.md).",
        "",
        "## Options that commands share",
        "",
        *_rows(shared.values()),
    ]
    for name, command in every.items():
        text, _, example = inspect.cleandoc(command.help).partition("\b\n")
        usage = " ".join(command.collect_usage_pieces(click.Context(command)))
        options = options_of(command)
        own = [found for key, found in options.items() if key not in shared or found.help != shared[key].help]
        lacking = [key for key in shared if key not in options]
        lines += [f"## {name}", "", f"`podledger {name} {usage}`", "", text.strip(), ""]
        lines += ["```sh", textwrap.dedent(example.partition("\n")[2]), "```", "", *_rows(own)]
        if len(lacking) > len(shared) / 2:
            taken = [key for key in shared if key in options and options[key] not in own]
            lines += [f"Of the shared options it takes {', '.join(f'`{key}`' for key in taken)}.", ""] * bool(taken)
        elif lacking:
            lines += [f"It takes the shared options, except {', '.join(f'`{key}`' for key in lacking)}.", ""]
    return "\n".join(lines)


if __name__ == "__main__":
    (ROOT / "docs/reference/commands.md").write_text(command_reference())
    (ROOT / "docs/reference/rules.md").write_text(rule_reference.page())
