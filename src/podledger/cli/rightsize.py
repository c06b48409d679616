"""`podledger rightsize`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import click
from msgspec.structs import replace

from podledger.analysis.rightsize.policies import DEFAULT_POLICY, POLICIES
from podledger.cli.help import Command
from podledger.cli.options import DRY_RUN, INPUT, PATH, output, shared, usage_option
from podledger.cli.output import aside, emit, write
from podledger.cli.prices import price_option
from podledger.inputs.history import TOKEN_VARIABLE
from podledger.model.errors import InputError
from podledger.render.cells import printable
from podledger.render.formats import FORMATS
from podledger.workspace.options import Options
from podledger.workspace.state import kubectl_for

if TYPE_CHECKING:
    from podledger.inputs.history.saved import HistoryReader
    from podledger.inputs.history.servers import Server
    from podledger.platforms.prices import Prices
    from podledger.reports.rightsize.report import RightsizeReport

_INPUT = [option for option in INPUT if option is not DRY_RUN]
"""A dry run would answer for the present templates alone, and the two sides would not compare."""


class _HistoryOptions(NamedTuple):
    prometheus: str | None
    prometheus_service: str | None
    token_file: str | None
    header: Sequence[str]
    ca_file: str | None
    match: Sequence[str]
    history: str | None
    until: str | None
    save: str | None
    load: str | None


@click.command("rightsize", cls=Command)
@click.option("--prometheus", metavar="URL", help="Read the history from this Prometheus-compatible server.")
@click.option(
    "--prometheus-service",
    metavar="NAMESPACE/NAME:PORT",
    help="With --cluster: read it from this Service, through your kubectl.",
)
@click.option("--token-file", type=PATH, metavar="FILE", help=f"A bearer token. Default: ${TOKEN_VARIABLE}.")
@click.option("--header", multiple=True, metavar="'NAME: VALUE'", help="Send this header too.")
@click.option("--ca-file", type=PATH, metavar="FILE", help="Trust this CA for the server's certificate.")
@click.option("--match", multiple=True, metavar="LABEL=VALUE", help="Pick one cluster of a server that has several.")
@click.option("--history", metavar="LENGTH", help="How far to look back. Default: 7d.")
@click.option("--until", metavar="TIME", help="Where the history ends, in RFC 3339. Default: now.")
@click.option("--save", type=PATH, metavar="FILE", help="Also write the history to FILE.")
@click.option("--load", type=PATH, metavar="FILE", help="Use a history that --save wrote, and ask no server.")
@usage_option
@click.option(
    "--policy",
    type=click.Choice(list(POLICIES)),
    default=DEFAULT_POLICY,
    metavar="NAME",
    help=f"{', '.join(POLICIES)}. Default: {DEFAULT_POLICY}.",
)
@click.option("--name", "names", multiple=True, metavar="NAME", help="Advise on this workload alone, and show why.")
@click.option(
    "--machines",
    type=PATH,
    metavar="FILE",
    help="The machine types, as for plan. Default: those of the Nodes in the input.",
)
@click.option(
    "--time-limit",
    type=click.FloatRange(0),
    default=2,
    metavar="SECONDS",
    help="How long to search for each plan of the nodes. Default: 2.",
)
@price_option
@click.option("--write", "writes", is_flag=True, help="Put the advice into the plain manifests among the sources.")
@shared(output(*FORMATS, "patch"), *_INPUT)
def command(
    options: Options,
    output_format: str,
    usage_files: tuple[str, ...],
    policy: str,
    names: tuple[str, ...],
    machines: str | None,
    time_limit: float,
    prices: Prices | None,
    writes: bool,
    **history_options: Any,
) -> None:
    """What should the requests be?

    Advises on each container from its usage history, tries the advice against admission, quota and the rollout, and
    says what it really frees. Measures the overhead of sandboxes, too. It never writes to a cluster.

    \b
    Example:
      podledger rightsize --cluster --prometheus http://localhost:9090
      podledger rightsize manifests/ --load history.json --write
    """
    # These import numpy, which takes long.
    from podledger.inputs.manifest_editing import ManifestEditor
    from podledger.questions.rightsize import rightsize

    if writes and not options.sources:
        raise InputError("--write edits manifest files, and none is named", "name them, or use -o patch")
    history = _HistoryOptions(**history_options)
    _refuse_unused(history)
    has_history = (history.load, history.prometheus, history.prometheus_service) != (None, None, None)
    report = rightsize(
        replace(options, machines=machines),
        history_reader=partial(_history_reader, history) if has_history else None,
        usage_files=usage_files,
        policy=policy,
        names=names,
        time_limit=time_limit,
        prices=prices,
        writer=ManifestEditor() if writes else None,
        is_for_a_patch=output_format == "patch",
    )
    options.progress("")
    if output_format == "patch":
        _print_patches(report)
    else:
        emit(report, output_format)


def _history_reader(options: _HistoryOptions, shared_options: Options) -> HistoryReader:
    """Every option is checked before any input is read."""
    from podledger.inputs.history import promql, saved
    from podledger.inputs.history.reading import read_history

    if options.load is not None:
        return saved.loading(options.load)
    window, matchers = promql.window(options.history or "7d", options.until), promql.matchers(options.match)
    read = partial(
        read_history, _server(options, shared_options), window, matchers=matchers, tell=shared_options.progress
    )
    return read if options.save is None else saved.saving(read, options.save)


def _refuse_unused(options: _HistoryOptions) -> None:
    named = [f"--{name.replace('_', '-')}" for name, value in options._asdict().items() if value not in (None, ())]
    sources = [flag for flag in named if flag in ("--prometheus", "--prometheus-service", "--load")]
    if len(sources) > 1:
        raise InputError(f"{sources[0]} and {sources[1]} both give the history", "keep one")
    for flag in named:
        if flag in ("--token-file", "--header", "--ca-file") and options.prometheus is None:
            raise InputError(f"{flag} is for a server that is reached by its URL", "add --prometheus URL")
        if flag in ("--match", "--history", "--until", "--save") and sources in ([], ["--load"]):
            raise InputError(f"{flag} is for a history that is read from a server", "add --prometheus URL, or drop it")


def _server(options: _HistoryOptions, shared_options: Options) -> Server:
    from podledger.inputs.history.servers import ServiceServer, UrlServer, read_token

    if options.prometheus_service is not None:
        if shared_options.cluster is None:
            raise InputError("--prometheus-service is reached through a cluster", "add --cluster")
        return ServiceServer(options.prometheus_service, kubectl_for(shared_options.cluster))
    headers = {}
    for text in options.header:
        name, colon, value = text.partition(":")
        if not colon:
            raise InputError("a --header has no colon", "write it like 'X-Scope-OrgID: shop'")
        headers[name.strip()] = value.strip()
    token = read_token(options.token_file) if options.token_file else os.environ.get(TOKEN_VARIABLE, "").strip()
    return UrlServer(options.prometheus or "", token=token, headers=headers, ca_file=options.ca_file)


def _print_patches(report: RightsizeReport) -> None:
    from podledger.render.data import to_yaml
    from podledger.reports.rightsize.patches import patches

    pieces = []
    for patch in patches(report.outcome):
        comments = "".join(f"# {printable(line)}\n" for line in patch.comments)
        pieces.append(f"---\n{comments}{to_yaml(patch.document)}" if patch.document else comments)
    write("".join(pieces) or "# Nothing is to change.\n")
    aside(report.findings, report.assumptions)
