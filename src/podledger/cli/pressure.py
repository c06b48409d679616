"""`podledger pressure`."""

from __future__ import annotations

import click

from podledger.analysis.allocatable.kubelet_settings import cluster_settings, given_settings
from podledger.analysis.pressure.nodes import Pressure
from podledger.analysis.scenario import Scenario
from podledger.cli.given import Given
from podledger.cli.help import Command
from podledger.cli.options import INPUT, PATH, output, shared
from podledger.cli.output import emit
from podledger.cli.usage import answer_with_usage, usage_option
from podledger.inputs.kinds import METRICS
from podledger.inputs.kubelet_config import read_kubelet_config
from podledger.model.usage import Usage
from podledger.reports.pressure import PressureReport


@click.command("pressure", cls=Command)
@usage_option
@click.option("--kubelet-config", type=PATH, metavar="FILE", help="The kubelet's settings, for its thresholds.")
@click.option(
    "--name", "names", multiple=True, metavar="NODE", help="Show this node, and all its Pods. * matches any text."
)
@shared(output(), *INPUT)
def command(given: Given, usage_files: tuple[str, ...], kubelet_config: str | None, names: tuple[str, ...]) -> None:
    """Who is evicted first?

    For each node: the kubelet's eviction order, the distance to its thresholds, containers near their memory limit,
    and the kernel's likely OOM victim. With no usage, it shows the order if every Pod grew to its limit.

    \b
    Example:
      podledger pressure --cluster
      kubectl top pod -A --containers | podledger pressure --state cluster.json --usage -
    """
    given.kinds = ("Node", "Pod", "PriorityClass", "RuntimeClass", "LimitRange", *METRICS)

    def question(scenario: Scenario, usage: Usage) -> PressureReport:
        if kubelet_config is None:
            settings = cluster_settings(scenario.objects.values(), scenario.assumptions)
        else:
            settings = given_settings(read_kubelet_config(kubelet_config), kubelet_config)
        pressure = Pressure(
            scenario, usage, given.selection, settings, names=names, follows_kubelets=given.kube_version is None
        )
        return PressureReport(pressure, is_narrowed=bool(names))

    emit(answer_with_usage(given, usage_files, question), given.output)
