"""`podledger check`."""

from __future__ import annotations

import sys

import click
from msgspec.structs import replace

from podledger.cli.help import Command
from podledger.cli.options import BASE, FAIL_ON, IGNORE, INPUT, MACHINES, STRICT, output, shared
from podledger.cli.output import emit
from podledger.questions.check import check
from podledger.render.formats import FORMATS
from podledger.workspace.options import Options


@click.command("check", cls=Command)
@shared(output(*FORMATS, "sarif", "github"), FAIL_ON, IGNORE, BASE, STRICT, *INPUT, MACHINES)
@click.option(
    "--comment",
    metavar="FILE",
    help="With --base: also fail for what diff finds, and write a pull request's comment to FILE, in Markdown. "
    "FILE is empty if no workload changes and nothing is found.",
)
def command(options: Options, output_format: str, comment: str | None) -> None:
    """Is anything wrong? The CI gate.

    Finds Pods that admission refuses, replicas that quota or the nodes won't hold, stalled rollouts and unit mistakes.
    To leave out one object's finding, annotate it with podledger/ignore: RULE. Exits with 1 if a
    finding is an error; see --fail-on.

    \b
    Example:
      podledger check manifests/ --state cluster.json -o github
      podledger check . --base origin/main
    """
    # A gate whose source was forgotten must not pass on the state of podledger.toml.
    options = replace(options, is_piped=not sys.stdin.isatty())
    if comment is None:
        report = check(options)
    else:
        from podledger.cli.comment import write_comment
        from podledger.questions.review import review

        report, said = review(options)
        write_comment(said, comment)
    if output_format in ("sarif", "github"):
        from podledger.cli.annotations import annotate

        annotate(report, output_format)
    else:
        emit(report, output_format)
