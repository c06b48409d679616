"""`--dry-run server`, which is imported only when it is given."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial

from msgspec.structs import replace

from podledger.analysis.admission.request import Request
from podledger.analysis.admission.stand_ins import stand_ins
from podledger.analysis.ledger.entries import Entries
from podledger.analysis.ledger.entry import Entry
from podledger.analysis.scenario import Scenario
from podledger.inputs.cluster.dry_run import dry_runs
from podledger.inputs.cluster.kubectl import Kubectl
from podledger.model.dry_run import Attempt, DryRun, TemplateKey
from podledger.reports.dry_run_pods import pod_to_send


def ask_server(
    kubectl: Kubectl, scenarios: Iterable[Scenario], progress: Callable[[str], None]
) -> dict[TemplateKey, DryRun]:
    """For every template that a report on these is about. Pods that differ only in their name are sent once."""
    attempts: dict[str, Attempt] = {}
    templates: dict[TemplateKey, tuple[str, bool]] = {}
    for scenario in scenarios:
        stand_ins_for = cache(partial(stand_ins, scenario))
        for entry in _planned(scenario):
            pod, is_exact = pod_to_send(entry, scenario)
            namespace, unnamed = entry.owner.namespace, pod["metadata"] | {"generateName": ""}
            content = json.dumps([namespace, unnamed, pod["spec"]], default=str)
            attempts.setdefault(content, Attempt(namespace, pod, stand_ins_for(namespace)))
            templates[Request(scenario, entry.owner, entry.pod_set).template_key] = content, is_exact
    try:
        answers = dict(zip(attempts, dry_runs(kubectl, list(attempts.values()), progress), strict=True))
    finally:
        progress("")
    return {key: replace(answers[content], is_exact=is_exact) for key, (content, is_exact) in templates.items()}


def _planned(scenario: Scenario) -> Iterator[Entry]:
    """Pods that exist have been through admission already."""
    entries = Entries(scenario)
    for owner in entries.owners:
        if entries.is_reported(owner):
            yield from (entry for entry in entries.of(owner) if not entry.is_live)
