"""Whether quota and the nodes hold each workload, and its next rollout."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from podledger.analysis.checks import nodes
from podledger.analysis.checks.rules import finding
from podledger.analysis.coverage import of_placement
from podledger.analysis.ledger.charges import Ledger
from podledger.analysis.ledger.entry import Entry
from podledger.analysis.quota.budget import Budget, budgets
from podledger.analysis.quota.intake import Stop
from podledger.analysis.rollout import Surroundings, next_rollout
from podledger.analysis.scenario import Selection
from podledger.model.finding import Assumption, Finding
from podledger.model.meta import Object
from podledger.model.quantity import exact, human
from podledger.model.source import Source
from podledger.model.workload import Workload


class Capacity:
    """A workload gets the first finding that applies: one that cannot run has no next rollout to speak of."""

    def __init__(self, ledger: Ledger, selection: Selection) -> None:
        self._ledger = ledger
        self._selection = selection
        self._failed = {(entry.owner.key, entry.pod_set.name) for entry in ledger.entries if entry.rejection}
        self.assumptions: list[Assumption] = []

    def findings(self) -> Iterator[Finding]:
        ledger, around = self._ledger, Surroundings(self._ledger)
        if ledger.scenario.quotas:
            for budget in budgets(ledger, self._selection, limited_only=True):
                self.assumptions += budget.assumptions()
                yield from self._quota(budget)
        if ledger.scenario.nodes:
            for entry in ledger.entries:
                self.assumptions += of_placement(entry.spec, entry.ref)
            for entry, found in nodes.findings(ledger, around.schedule):
                self._failed.add((entry.owner.key, entry.pod_set.name))
                yield found
        for entry in ledger.entries:
            outcome = None if (entry.owner.key, entry.pod_set.name) in self._failed else next_rollout(entry, around)
            if outcome is None or outcome.verdict == "completes" or outcome.is_short:
                continue
            self.assumptions += outcome.assumptions
            source = _strategy(entry.owner)
            if outcome.verdict == "stalls":
                message = f"its next rollout stalls, even if only the image changes: {outcome.reason}"
                yield finding("rollout-stalls", message, entry.ref, source, outcome.advice)
            else:
                yield finding(
                    "rollout-slow", f"its next rollout is slow: {outcome.reason}", entry.ref, source, outcome.advice
                )

    def _quota(self, budget: Budget) -> Iterator[Finding]:
        named: set[tuple[str, str]] = set()
        for index in budget.shown:
            demand, intake = budget.demands[index], budget.intakes.found[index]
            owner, entry = demand.owner, demand.entry
            named |= {(stop.quota.name, stop.key) for stop in intake.stops}
            if entry is None:
                if intake.stops and not budget.may_exist(owner):
                    message = f"the API server refuses it: {_full(intake.stops)}"
                    yield finding("quota-exceeded", message, owner.ref, owner.source, _raising(intake.stops))
            elif (owner.key, entry.pod_set.name) in self._failed:
                continue
            elif intake.stops and (demand.timing == "always" or not intake.admitted):
                self._failed.add((owner.key, entry.pod_set.name))
                whose = f" of {entry.pod_set.name}" if entry.pod_set.name else ""
                count = f"{intake.admitted} of {demand.replicas} Pods{whose}" if owner.kind != "Pod" else "no more Pods"
                message = f"quota admits {count}: {_full(intake.stops)}"
                fix = f"{_raising(intake.stops)}, or ask for less"
                yield finding("quota-exceeded", message, owner.ref, _replicas(entry), fix)
            elif demand.timing == "always" and intake.admitted == demand.replicas < entry.counts.most:
                yield from self._autoscaled(budget, index, entry)
        for policy, others, *_ in budget.accounts:
            for key, most in policy.spec.hard.items() if self._is_applied(policy) else ():
                if (used := others.get(key, 0)) > most and (policy.name, key) not in named:
                    message = f"{key} is {human(key, most)}, and the namespace already uses {human(key, used)}"
                    fix = f"raise it to {exact(key, used)} or more: nothing is evicted, but replacements are refused"
                    yield finding("quota-exceeded", message, policy.ref, policy.source.at("spec", "hard", key), fix)

    def _is_applied(self, policy: Object) -> bool:
        return self._ledger.scenario.in_subject(policy) and not policy.metadata.uid

    def _autoscaled(self, budget: Budget, index: int, entry: Entry) -> Iterator[Finding]:
        steady, most = entry.counts.steady, entry.counts.most
        room = budget.intakes.room(index)
        if room and steady + room[0] < most:
            stops = budget.intakes.stops_at(index, most)
            message = f"it may scale to {most} replicas, and quota admits {steady + room[0]}: {_full(stops)}"
            fix = f"{_raising(stops)}, or lower the maximum to {steady + room[0]}"
            yield finding("autoscaler-over-quota", message, entry.ref, self._maximum(entry), fix)

    def _maximum(self, entry: Entry) -> Source:
        owner = entry.owner
        scaler = self._ledger.scenario.autoscaler_of(owner) if isinstance(owner, Workload) else None
        if scaler and self._ledger.scenario.is_reported(scaler):
            return scaler.source.at("spec", "maxReplicaCount" if scaler.kind == "ScaledObject" else "maxReplicas")
        return _replicas(entry)


def _full(stops: Sequence[Stop]) -> str:
    return "; ".join(
        f"{key} needs {human(key, needed)}, and ResourceQuota {policy.name} allows {human(key, policy.spec.hard[key])}"
        for policy, key, needed in stops
    )


def _raising(stops: Sequence[Stop]) -> str:
    return "raise " + " and ".join(f"{key} of {policy.name} to {exact(key, needed)}" for policy, key, needed in stops)


def _replicas(entry: Entry) -> Source:
    return entry.pod_set.source if entry.pod_set.name else entry.owner.source.at("spec", "replicas")


def _strategy(owner: Object) -> Source:
    """Where maxSurge is written, or else the replica count that the defaults are a share of."""
    spec = owner.spec if isinstance(owner, Workload) else None
    field = "strategy" if spec and spec.strategy else "updateStrategy" if spec and spec.update_strategy else "replicas"
    return owner.source.at("spec", field)
