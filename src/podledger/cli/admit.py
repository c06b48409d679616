"""`podledger admit`."""

from __future__ import annotations

from typing import Any

import click
from msgspec.structs import replace

from podledger.analysis.ledger.charges import Ledger
from podledger.cli.given import Given
from podledger.cli.help import Command
from podledger.cli.options import INPUT, output, shared
from podledger.cli.output import aside, write
from podledger.render.data import to_json, to_yaml
from podledger.reports.stored_pods import stored_pod


@click.command("admit", cls=Command)
@shared(output("yaml", "json"), *INPUT)
def command(given: Given) -> None:
    """What Pod would the API server store?

    Prints a List with one Pod for each Pod template. Refusals go to standard error, and the exit status is then 1.
    On a serverless platform each Pod has the platform's adjustments and annotations.

    \b
    Example:
      podledger admit web.yaml --state limitrange.yaml
    """
    given.list_nothing_for_placement()
    ledgers = {name: Ledger(scenario, given.selection) for name, scenario in given.scenarios().items()}
    pods, findings = [], []
    for name, ledger in ledgers.items():
        pods += [_marked(stored_pod(entry), name) for entry in ledger.entries if entry.rejection is None]
        findings += [replace(finding, environment=name) for finding in ledger.findings]
    write((to_json if given.output == "json" else to_yaml)({"apiVersion": "v1", "kind": "List", "items": pods}))
    aside(findings, [assumption for ledger in ledgers.values() for assumption in ledger.assumptions])
    if len(pods) < sum(len(ledger.entries) for ledger in ledgers.values()):
        raise click.exceptions.Exit(1)


def _marked(pod: dict[str, Any], environment: str | None) -> dict[str, Any]:
    if environment is None:
        return pod
    annotations = pod["metadata"].get("annotations", {}) | {"podledger/environment": environment}
    return pod | {"metadata": pod["metadata"] | {"annotations": annotations}}
