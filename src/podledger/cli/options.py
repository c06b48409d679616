"""The options that commands share."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import click

from podledger.cli.given import Given
from podledger.cli.help import SharedOption
from podledger.kube.releases import DEFAULT_VERSION, VERSIONS
from podledger.platforms.names import PLATFORMS
from podledger.render.formats import FORMATS

F = TypeVar("F", bound=Callable[..., Any])
Decorator = Callable[[Any], Any]


def _keep(context: click.Context, parameter: click.Parameter, value: Any) -> None:
    setattr(context.ensure_object(Given), str(parameter.name), value)
    context.meta[str(parameter.name)] = value  # as it was typed, whatever defaults are mixed in later


def _option(*names: str, heading: str = "Options", **settings: Any) -> Decorator:
    return click.option(*names, cls=SharedOption, heading=heading, expose_value=False, callback=_keep, **settings)


_of_subject = partial(_option, heading="What you would apply (the subject)")
_of_charts = partial(_option, heading="Helm charts")
_of_state = partial(_option, heading="What the cluster already has (the state)")
_filter = partial(_option, heading="What to show")
_of_target = partial(_option, heading="Whose rules apply (the target)")


PATH = click.Path(allow_dash=True, readable=False)
"""For completion only: the reader words the errors."""

HELM = (
    _of_charts("--values", multiple=True, type=PATH, metavar="FILE", help="A values file for a Helm chart."),
    _of_charts("--set", "settings", multiple=True, metavar="KEY=VALUE", help="A value for a Helm chart."),
    _of_charts("--set-string", "string_settings", multiple=True, metavar="KEY=TEXT", help="The same, always as text."),
    _of_charts("--set-json", "json_settings", multiple=True, metavar="KEY=JSON", help="The same, as JSON."),
    _of_charts("--set-file", "file_settings", multiple=True, metavar="KEY=FILE", help="The same, from a file."),
    _of_charts("--release", metavar="NAME", help="The release's name. Default: the one in the state that it matches."),
    _of_charts("--api-versions", multiple=True, metavar="API,API", help="More APIs for a chart's .Capabilities."),
    _of_charts(
        "--charts",
        multiple=True,
        type=PATH,
        metavar="DIR",
        help="A folder of the charts that releases and dependencies name.",
    ),
    _of_charts("--fetch", is_flag=True, help="Download charts with your helm, and remote Kustomize bases."),
)
SUBJECT = (
    click.argument("sources", nargs=-1, type=PATH, metavar="[SOURCE]...", expose_value=False, callback=_keep),
    _of_subject(
        "-f",
        "--filename",
        "files",
        multiple=True,
        type=PATH,
        metavar="SOURCE",
        help="As SOURCE: a file, a folder, a chart, a Kustomize folder, a Flux or Argo CD repository, or - for "
        "standard input.",
    ),
    _of_subject("--exclude", multiple=True, metavar="GLOB", help="Leave these paths of a folder out."),
    _of_subject("--environment", metavar="NAME", help="Of several overlays or clusters, take this one alone."),
    *HELM,
    _of_charts("--include-tests", is_flag=True, help="Count what helm test creates, too."),
)
STATE_SOURCES = (
    _of_state(
        "--state",
        "states",
        multiple=True,
        type=PATH,
        metavar="SOURCE",
        help="A snapshot, a dump or manifests of Nodes, Pods, workloads and policies.",
    ),
    _of_state("--cluster", is_flag=True, help="Read the state from a cluster, through your kubectl or oc."),
    _of_state("--context", metavar="NAME", help="The kubeconfig context for --cluster."),
    _of_state("--kubeconfig", type=PATH, metavar="FILE", help="The kubeconfig for --cluster."),
    _of_state("--as", "as_user", metavar="USER", help="Read the cluster as this user."),
    _of_state("--as-group", "as_groups", multiple=True, metavar="GROUP", help="With --as, as a member of this group."),
    _of_state("--request-timeout", metavar="TIME", help="For each request to the cluster, such as 30s. Default: 2m."),
)
DRY_RUN = _of_state(
    "--dry-run",
    type=click.Choice(("none", "server")),
    default="none",
    metavar="server",
    help="With --cluster, have the API server and its webhooks admit each distinct Pod. Nothing is stored.",
)
STATE = (
    *STATE_SOURCES,
    DRY_RUN,
    _of_state(
        "--node-count",
        type=click.IntRange(0),
        metavar="N",
        help="Nodes that a DaemonSet runs on, if the input has no Node.",
    ),
)
MACHINES = _option(
    "--machines",
    "machine_list",
    type=PATH,
    metavar="FILE",
    help="The machine types that node autoscalers choose from, with their prices, as for plan.",
)
FILTERS = (
    _filter("-n", "--namespace", metavar="NAME", help="Show this namespace, and put objects that name none in it."),
    _filter("-A", "--all-namespaces", is_flag=True, help="Show every namespace, even with -n."),
    _filter("-l", "--selector", metavar="SELECTOR", help="Show what has these labels, such as app=web."),
)
NAMESPACE_ONLY = _option(
    "-n", "--namespace", metavar="NAME", help="For objects that name none, and to read if you may not read them all."
)
"""`-n` where nothing is filtered."""
TARGET = (
    _of_target(
        "--kube-version",
        metavar="VERSION",
        help=f"Kubernetes {VERSIONS[0]} to {VERSIONS[-1]}. Default: the cluster's, else {DEFAULT_VERSION}.",
    ),
    _of_target("--feature-gates", multiple=True, metavar="A=true,B=false", help="Gates that differ from the defaults."),
    _of_target("--platform", default="upstream", metavar="NAME", help=f"{', '.join(PLATFORMS)}. Default: upstream."),
    _of_target("--platform-version", metavar="VERSION", help="The platform's release, where its rules depend on one."),
)
INPUT = (*SUBJECT, *STATE, *FILTERS, *TARGET)


def output(*formats: str) -> Decorator:
    """`-o`. The first format is the default."""
    names = formats or FORMATS
    return _option(
        "-o",
        "--output",
        type=click.Choice(names),
        default=names[0],
        metavar="FORMAT",
        help=f"{', '.join(names)}. Default: {names[0]}.",
    )


def shared(*options: Decorator) -> Callable[[F], F]:
    """Add shared options to a command, whose function then takes a `Given` first."""

    def decorate(function: F) -> F:
        decorated: Any = click.make_pass_decorator(Given, ensure=True)(function)
        for option in reversed(options):
            decorated = option(decorated)
        return decorated  # type: ignore[no-any-return]

    return decorate
