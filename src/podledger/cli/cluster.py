"""`--cluster`, which is imported only when it is given."""

from __future__ import annotations

import re
import sys
from collections.abc import Collection, Sequence
from typing import Any

from podledger.cli.progress import Progress
from podledger.inputs.cluster.kubectl import Kubectl
from podledger.inputs.cluster.listing import read_cluster
from podledger.model.errors import InputError
from podledger.model.inventory import Inventory
from podledger.render.cells import printable

_UNITS = {"ms": 0.001, "s": 1, "": 1, "m": 60, "h": 3600}


def cluster_state(
    flags: Sequence[str],
    timeout: str | None,
    kinds: Sequence[str],
    namespaces: Collection[str],
    for_charts: bool,
    custom_pods: Sequence[Any],
) -> Inventory:
    kubectl = kubectl_for(flags, timeout)
    with Progress() as progress:

        def prompt(text: str) -> None:
            progress("")
            print("\n".join(map(printable, text.split("\n"))), end="", file=sys.stderr, flush=True)

        return read_cluster(kubectl, kinds, namespaces, progress, prompt, for_charts, custom_pods)


def kubectl_for(flags: Sequence[str], timeout: str | None) -> Kubectl:
    return Kubectl(flags, _seconds("2m" if timeout is None else timeout))


def _seconds(text: str) -> float:
    """As in kubectl, 0 is no limit."""
    match = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?)(ms|s|m|h|)", text)
    if match is None:
        raise InputError(f'"{text}" is not a time for --request-timeout', "write it like 30s or 2m")
    return float(match[1]) * _UNITS[match[2]] or float("inf")
