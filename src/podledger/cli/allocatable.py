"""`podledger allocatable`."""

from __future__ import annotations

from typing import Any

import click

from podledger.analysis.allocatable.machine_options import MachineOptions
from podledger.cli.help import Command
from podledger.cli.options import INPUT, PATH, output, shared
from podledger.cli.output import aside, emit, write
from podledger.inputs.kubelet_config import read_kubelet_config
from podledger.model.errors import InputError
from podledger.questions.allocatable import allocatable
from podledger.render.data import to_yaml
from podledger.render.formats import FORMATS
from podledger.reports.allocatable import AllocatableReport
from podledger.workspace.options import Options


@click.command("allocatable", cls=Command)
@click.option("--cpu", metavar="N", help="The machine's cores.")
@click.option("--memory", metavar="CAPACITY", help="Its memory as the kernel reports it: a Node's status.capacity.")
@click.option(
    "--nominal-memory", metavar="SIZE", help="The advertised size. Default: --memory. Alone, it gives an estimate."
)
@click.option("--ephemeral-storage", metavar="CAPACITY", help="The size of the kubelet's file system.")
@click.option("--disk-size", metavar="SIZE", help="GKE: the boot disk's size. Default: --ephemeral-storage.")
@click.option("--hugepages", multiple=True, metavar="SIZE=TOTAL", help="Huge pages set aside, such as 2Mi=1Gi.")
@click.option("--max-pods", type=int, metavar="N", help="The kubelet's maxPods. Default: the platform's.")
@click.option("--eni-pods", type=int, metavar="N", help="EKS: the Pods that the ENIs allow. Default: --max-pods.")
@click.option(
    "--variant",
    "variants",
    multiple=True,
    metavar="NAME",
    help="GKE: shared-core, ubuntu, image-streaming, local-ssd. EKS: bottlerocket, arm64. AKS: windows. "
    "OpenShift: fencing.",
)
@click.option(
    "--kubelet-config",
    type=PATH,
    metavar="FILE",
    help="A KubeletConfiguration, a kubelet's /configz, or OpenShift's KubeletConfig.",
)
@click.option("--auto-sizing/--no-auto-sizing", default=None, help="OpenShift. Default: what the release does.")
@shared(output(*FORMATS, "kubeletconfig"), *INPUT)
def command(
    options: Options, output_format: str, kubelet_config: str | None, hugepages: tuple[str, ...], **machine: Any
) -> None:
    """What does a machine leave for Pods?

    Goes from capacity through each reservation down to allocatable. --platform all compares the platforms. Given
    Nodes, it finds the formula behind their figures. For OpenShift, -o kubeletconfig prints a resource that pins the
    result. Standard input is read only with -.

    \b
    Example:
      podledger allocatable --platform all --cpu 4 --nominal-memory 16Gi
      kubectl get nodes -o json | podledger allocatable -
    """
    described = MachineOptions(hugepages=dict(map(_pages, hugepages)), **machine)
    config = None if kubelet_config is None else (read_kubelet_config(kubelet_config), kubelet_config)
    allocation = allocatable(options, described, config)
    if output_format == "kubeletconfig":
        write(to_yaml(allocation.pinned()))
        aside(allocation.findings, allocation.assumptions)
    else:
        emit(AllocatableReport(allocation), output_format)


def _pages(text: str) -> tuple[str, str]:
    size, equals, total = text.partition("=")
    if not equals:
        raise InputError(f'--hugepages: "{text}" names no page size', "write SIZE=TOTAL, such as 2Mi=1Gi")
    return size.removeprefix("hugepages-"), total
