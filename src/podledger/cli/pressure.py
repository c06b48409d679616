"""`podledger pressure`."""

from __future__ import annotations

import click

from podledger.cli.help import Command
from podledger.cli.options import INPUT, PATH, output, shared, usage_option
from podledger.cli.output import emit
from podledger.questions.pressure import pressure
from podledger.workspace.options import Options


@click.command("pressure", cls=Command)
@usage_option
@click.option("--kubelet-config", type=PATH, metavar="FILE", help="The kubelet's settings, for its thresholds.")
@click.option(
    "--name", "names", multiple=True, metavar="NODE", help="Show this node, and all its Pods. * matches any text."
)
@shared(output(), *INPUT)
def command(
    options: Options,
    output_format: str,
    usage_files: tuple[str, ...],
    kubelet_config: str | None,
    names: tuple[str, ...],
) -> None:
    """Who is evicted first?

    For each node: the kubelet's eviction order, the distance to its thresholds, containers near their memory limit,
    and the kernel's likely OOM victim. With no usage, it shows the order if every Pod grew to its limit.

    \b
    Example:
      podledger pressure --cluster
      kubectl top pod -A --containers | podledger pressure --state cluster.json --usage -
    """
    emit(pressure(options, usage_files=usage_files, kubelet_config=kubelet_config, names=names), output_format)
