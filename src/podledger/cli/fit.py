"""`podledger fit`."""

from __future__ import annotations

from functools import partial

import click

from podledger.cli.given import Given
from podledger.cli.help import Command
from podledger.cli.options import INPUT, MACHINES, output, shared
from podledger.cli.output import emit
from podledger.cli.strict import is_strict, strict_option
from podledger.inputs.kinds import AUTOSCALERS, DEVICES, NODE_AUTOSCALERS, POLICIES, VOLUMES, WORKLOADS
from podledger.kube.scheduler.scoring import Strategy
from podledger.questions.fit import fit, require_nodes


@click.command("fit", cls=Command)
@click.option(
    "--node",
    "pools",
    multiple=True,
    metavar="3x4cpu,16Gi",
    help="Invent nodes, beside any in the input, less the reservations of --platform. May go on with pods=N, "
    "ephemeral-storage=SIZE, nvidia.com/gpu=N, zone=NAME, label:KEY=VALUE and taint:KEY=VALUE:EFFECT.",
)
@click.option(
    "--strategy",
    type=click.Choice(["least-allocated", "most-allocated"]),
    default="least-allocated",
    metavar="NAME",
    help="least-allocated or most-allocated. Default: least-allocated.",
)
@click.option("--headroom", is_flag=True, help="Say how many more replicas fit, and what runs out first.")
@click.option(
    "--drain", "drains", multiple=True, metavar="NODE|LABEL=VALUE", help="Lose these nodes, and move their Pods."
)
@strict_option
@shared(output(), *INPUT, MACHINES)
def command(
    given: Given,
    pools: tuple[str, ...],
    strategy: Strategy,
    headroom: bool,
    drains: tuple[str, ...],
    strict: bool | None,
) -> None:
    """Does it schedule, and if not, why?

    Admits the subject and places it on the Nodes. With state alone, explains the Pods that are Pending now. Exits with
    1 if a Pod stays Pending.

    \b
    Example:
      podledger fit web.yaml --cluster --headroom
      podledger fit manifests/ --node 3x4cpu,16Gi --platform eks
    """
    require_nodes(given.platform)
    given.kinds = (
        "Pod",
        "Node",
        *WORKLOADS,
        *AUTOSCALERS,
        *POLICIES,
        "PersistentVolumeClaim",
        "StorageClass",
        *VOLUMES,
        *DEVICES,
    )
    given.kinds += ("PodDisruptionBudget", *NODE_AUTOSCALERS)
    selection, strict = given.selection, is_strict(strict)
    question = partial(
        fit, selection=selection, pools=pools, strategy=strategy, headroom=headroom, drains=drains, strict=strict
    )
    emit(given.answer(question), given.output)
