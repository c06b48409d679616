"""Runs every rule on a ledger."""

from __future__ import annotations

from collections.abc import Collection

from msgspec.structs import replace

from podledger.analysis.checks import autoscalers, capacity, injected, pods, runtime_classes, units
from podledger.analysis.checks.ignoring import Ignores
from podledger.analysis.checks.rules import RULES
from podledger.analysis.diff import updates
from podledger.analysis.ledger.charges import Ledger
from podledger.analysis.scenario import Selection
from podledger.model.finding import SEVERITIES, Finding


class Gate:
    """`selection` is the one that made the ledger, and `ignored` holds rule ids."""

    def __init__(self, ledger: Ledger, selection: Selection | None = None, ignored: Collection[str] = ()) -> None:
        self.ledger = ledger
        scenario, selection = ledger.scenario, selection or Selection()
        # Like a filtered ledger, a filtered gate says nothing of other namespaces. Classes belong to none.
        shown = [
            found
            for found in (scenario.subject or scenario.state).objects.values()
            if not found.namespace or selection.shows(found.namespace, found.metadata.labels)
        ]
        ignores = Ignores(scenario, ignored)
        room = capacity.Capacity(ledger, selection)
        every = [
            *(
                f
                for f in ledger.findings
                if not (f.object and f.object.namespace) or selection.namespace in (None, f.object.namespace)
            ),
            *units.findings(ledger.entries, shown),
            *room.findings(),
            *(found for entry in ledger.entries for found in pods.findings(entry, scenario.features)),
            *autoscalers.findings(ledger, shown),
            *runtime_classes.findings(ledger, selection),
            *updates.findings(scenario, shown),
            *ignores.slips(shown),
        ]
        every = list(injected.with_causes(every, ledger))
        kept = [f if f.fix else replace(f, fix=RULES[f.rule].fix) for f in every if not ignores.covers(f)]
        self.findings = sorted(kept, key=_order)
        self.ignored = len(every) - len(kept)
        self.assumptions = list(dict.fromkeys([*ledger.assumptions, *room.assumptions]))


def _order(found: Finding) -> tuple[int, str, int]:
    source = found.source
    return SEVERITIES.index(found.severity), source.file if source else "", (source.line or 0) if source else 0
