"""`podledger explain`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from podledger.analysis.allocatable.machine_options import given_amount
from podledger.analysis.ledger.cgroups import DRIVERS, NodeOptions
from podledger.cli.help import Command
from podledger.cli.options import INPUT, PATH, output, shared
from podledger.cli.output import emit
from podledger.cli.prices import price_option
from podledger.questions.explain import explain
from podledger.render.formats import FORMATS
from podledger.workspace.options import Options

if TYPE_CHECKING:
    from podledger.platforms.prices import Prices


def _capacity(context: click.Context, parameter: click.Parameter, text: str | None) -> int | None:
    if context.resilient_parsing:
        return None
    return given_amount(parameter.opts[0], text, may_be_zero=parameter.name == "swap")


@click.command("explain", cls=Command)
@click.option(
    "--name", "names", multiple=True, metavar="NAME", help="This workload, as web or deploy/web. Default: all."
)
@click.option(
    "--cgroup", "version", type=click.Choice(["v2", "v1"]), default="v2", help="The node's cgroup version. Default: v2."
)
@click.option(
    "--cpu-weight",
    "formula",
    type=click.Choice(["quadratic", "linear"]),
    default="quadratic",
    help="The runtime's formula: linear before runc 1.3.2 and crun 1.23. Default: quadratic.",
)
@click.option(
    "--cgroup-driver",
    "driver",
    type=click.Choice(DRIVERS),
    help="The kubelet's driver. Default: that of its configuration, else both.",
)
@click.option(
    "--node-memory",
    "memory",
    callback=_capacity,
    metavar="CAPACITY",
    help="The node's memory, for oom_score_adj. Default: that of the Pod's Node in the input.",
)
@click.option(
    "--node-swap",
    "swap",
    callback=_capacity,
    metavar="CAPACITY",
    help="The node's swap, for LimitedSwap. Default: the Node's.",
)
@click.option(
    "--kubelet-config",
    type=PATH,
    metavar="FILE",
    help="The kubelet's settings, such as MemoryQoS or the CPU manager. Default: those in the input.",
)
@price_option
@shared(output(*FORMATS, "svg"), *INPUT)
def command(
    options: Options,
    output_format: str,
    names: tuple[str, ...],
    kubelet_config: str | None,
    prices: Prices | None,
    **node: Any,
) -> None:
    """Why that number, and what does the kubelet write?

    Walks a Pod from its template to its charge, draws its life, and says what would lower the charge. Then come its
    billed size on a serverless platform, and its cgroups.

    \b
    Example:
      podledger explain manifests/ --name web --node-memory 16Gi
    """
    report = explain(options, NodeOptions(**node), names=names, kubelet_config=kubelet_config, prices=prices)
    emit(report, output_format)
