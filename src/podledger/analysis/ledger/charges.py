"""What each workload is charged, and whether its first Pod would be created."""

from __future__ import annotations

from collections.abc import Iterator

from podledger.analysis.ledger.entries import Entries
from podledger.analysis.ledger.entry import Entry
from podledger.analysis.quota.use import QuotaUse
from podledger.analysis.scenario import Scenario, Selection
from podledger.analysis.workloads import adapter_of
from podledger.kube import quota
from podledger.model.finding import Assumption, Finding
from podledger.model.meta import Object
from podledger.model.workload import Workload


class Ledger:
    """The reported workloads that `selection` shows, in input order."""

    def __init__(self, scenario: Scenario, selection: Selection | None = None) -> None:
        self.scenario = scenario
        self.all_entries = Entries(scenario)
        self.quota_use = QuotaUse(self.all_entries)
        self.entries: list[Entry] = []
        self.uncounted: list[Object] = []
        """Objects that make Pods of a size that cannot be known."""
        left_out: list[Assumption] = []
        selection = selection or Selection()
        parents = {id(scenario.ownership.parent_of(child)) for child in scenario.of(Workload)}
        for owner in self.all_entries.owners:
            if not self.all_entries.is_reported(owner):
                continue
            made = self.all_entries.of(owner)
            labels = owner.metadata.labels
            self.entries += (
                self.judged(entry) for entry in made if selection.shows(owner.namespace, labels, entry.labels)
            )
            if not made and id(owner) not in parents and selection.shows(owner.namespace, labels):
                left_out += self._leave_out(owner)

        self.findings = [*scenario.findings, *(found for entry in self.entries for found in findings_of(entry))]
        assumed = (assumption for entry in self.entries for assumption in entry.assumptions)
        self.assumptions = list(dict.fromkeys([*scenario.assumptions, *assumed, *left_out]))

    def _leave_out(self, owner: Object) -> list[Assumption]:
        reasons = adapter_of(owner).left_out(owner, self.scenario) if isinstance(owner, Workload) else ()
        if reasons:
            self.uncounted.append(owner)
        return [reason.about(owner.ref) for reason in reasons]

    def judged(self, entry: Entry) -> Entry:
        """The entry with quota's verdict on its first Pod, taken alone against the state."""
        if entry.is_live or entry.rejection or entry.owner.namespace not in self.scenario.quotas:
            return entry
        standings = self.quota_use.standings(entry.owner.namespace, entry.owner.key)
        rejection = quota.refusal(entry.spec, standings, self.scenario.features)
        entry.rejection = rejection
        return entry

    def by_namespace(self) -> dict[str, list[Entry]]:
        grouped: dict[str, list[Entry]] = {}
        for entry in self.entries:
            grouped.setdefault(entry.owner.namespace, []).append(entry)
        return dict(sorted(grouped.items()))


def findings_of(entry: Entry) -> Iterator[Finding]:
    if rejection := entry.rejection:
        whose = (
            f"the Pods of {entry.pod_set.name}"
            if entry.pod_set.name
            else "it"
            if entry.owner.kind == "Pod"
            else "its Pods"
        )
        message = f"{rejection.by or 'the API server'} refuses {whose}: {rejection.cause}"
        place = (
            entry.pod_set.source.at("metadata", *rejection.mark) if rejection.mark else entry.locate(*rejection.path)
        )
        yield Finding("pod-refused", "error", message, entry.ref, place, rejection.fix)
    for remark in entry.admission.remarks:
        place = entry.pod_set.source.at("metadata", *remark.mark) if remark.mark else entry.locate(*remark.path)
        yield Finding(remark.rule, remark.severity, remark.message, entry.ref, place, remark.fix)
