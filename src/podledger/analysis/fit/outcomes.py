"""Whether each workload's Pods find a node."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from podledger.analysis.coverage import of_placement
from podledger.analysis.fit.headroom import Headroom, headroom
from podledger.analysis.fit.pending import Diagnosis, diagnose
from podledger.analysis.fit.placement import Demand, Schedule, shape_of
from podledger.analysis.ledger.charges import Ledger
from podledger.analysis.ledger.entry import Entry
from podledger.analysis.scenario import Scenario, Selection
from podledger.kube.scheduler.node_load import Strategy
from podledger.kube.scheduler.placement import Placement
from podledger.kube.selectors import parse_selector, selects
from podledger.kube.validation import is_extended
from podledger.model.errors import InputError, unknown
from podledger.model.finding import Assumption, assume
from podledger.model.policy import Namespace
from podledger.model.workload import Workload


class Outcome(Struct, frozen=True):
    entry: Entry
    per_node: dict[str, int]
    """Its Pods that run already, and those that were placed."""
    newly_placed: int
    pending: int
    failed: Demand | None
    diagnosis: Diagnosis | None
    headroom: Headroom | None

    @property
    def placed(self) -> int:
        return sum(self.per_node.values())


class Fit:
    def __init__(
        self,
        scenario: Scenario,
        selection: Selection,
        *,
        strategy: Strategy = "least-allocated",
        drains: Sequence[str] = (),
        added: Sequence[str] = (),
        with_headroom: bool = False,
    ) -> None:
        if not scenario.nodes:
            fix = "give Nodes with --state or --cluster, or invent some with --node 3x4cpu,16Gi"
            raise InputError("there is no node to place Pods on", fix)
        self.scenario = scenario
        self.ledger = Ledger(scenario, selection)
        self.lost = list(dict.fromkeys(name for drain in drains for name in _drained(scenario, drain)))
        self._diagnoses: dict[Demand, Diagnosis] = {}
        self.schedule = Schedule(self.ledger, strategy, self.lost, added, self._diagnose)
        self._with_headroom = with_headroom

        demands: dict[tuple[int, int], list[Demand]] = {}
        for demand in self.schedule.demands:
            demands.setdefault(_identity(demand.entry), []).append(demand)
        entries = {_identity(entry): entry for entry in self.ledger.entries}
        if self.lost:
            # Losing a node is a question about everything that runs, not about the subject alone.
            for identity, (demand, *_) in demands.items():
                if selection.shows(
                    demand.entry.owner.namespace, demand.entry.owner.metadata.labels, demand.entry.labels
                ):
                    entries.setdefault(identity, demand.entry)
        self.outcomes = [self._outcome(entry, demands.get(identity, ())) for identity, entry in entries.items()]
        own = (found for outcome in self.outcomes for found in outcome.entry.assumptions)
        self.assumptions = list(dict.fromkeys([*self.ledger.assumptions, *own, *self._assumed(added)]))

    def _diagnose(self, placement: Placement, demand: Demand, only_on: str | None) -> None:
        self._diagnoses[demand] = diagnose(placement, demand.shape, only_on)

    def _outcome(self, entry: Entry, demands: Sequence[Demand]) -> Outcome:
        loads = self.schedule.placement.loads
        per_node: Counter[str] = Counter()
        if entry.is_live:
            running = (
                pod.node_name for pod in entry.pods if pod.node_name and not (pod.is_finished or pod.is_terminating)
            )
            per_node.update(name for name in running if name not in loads or not loads[name].is_lost)
        for demand in demands:
            per_node.update(demand.per_node)
        failed = next((demand for demand in demands if demand.pending), None)
        room = self._headroom(entry, demands)
        if demands or room:
            gaps = (
                assume(case, entry.ref, name=entry.spec.scheduler_name) for case in not_evaluated(entry, self.scenario)
            )
            entry = replace(entry, assumptions=(*entry.assumptions, *gaps, *of_placement(entry.spec, entry.ref)))
        return Outcome(
            entry,
            dict(sorted(per_node.items())),
            sum(demand.pods - demand.pending for demand in demands),
            sum(demand.pending for demand in demands),
            failed,
            self._diagnoses.get(failed) if failed else None,
            room,
        )

    def _headroom(self, entry: Entry, demands: Sequence[Demand]) -> Headroom | None:
        """Each workload alone, on top of everything that was placed."""
        if not self._with_headroom or entry.owner.kind == "DaemonSet" or entry.rejection or entry.spec.node_name:
            return None
        running = self.schedule.pods_of(entry.owner.key)
        shape = (
            demands[0].shape if demands else running[-1][0] if running and not entry.pod_set.name else shape_of(entry)
        )
        quota = self.schedule.quota_room(entry)
        return replace(headroom(self.schedule.placement, shape), quota=quota[0] if quota else None)

    def _assumed(self, added: Sequence[str]) -> Iterator[Assumption]:
        schedule = self.schedule
        if schedule.unknown_nodes:
            yield assume("unknown-nodes", nodes=len(schedule.unknown_nodes))
        if schedule.left_pending:
            yield assume("state-pending", pods=schedule.left_pending)
        if (
            len(self.scenario.nodes) > len(added)
            and "Pod" not in self.scenario.complete
            and not self.scenario.live_pods
        ):
            yield assume("empty-nodes")
        placed = sum(bool(demand.per_node) and demand.nodes is None for demand in schedule.demands)
        for demand in self._diagnoses:
            if placed > bool(demand.per_node) and demand.nodes is None and len(self.scenario.nodes) > 1:
                yield assume("node-choice")
                return


def _identity(entry: Entry) -> tuple[int, int]:
    """What stays the same when an entry is copied."""
    return id(entry.owner), id(entry.pod_set)


def _drained(scenario: Scenario, drain: str) -> list[str]:
    names = [node.name for node in scenario.nodes]
    if drain in names:
        return [drain]
    if "=" not in drain:
        raise unknown("node", drain, names)
    selector = parse_selector(drain)
    if chosen := [node.name for node in scenario.nodes if selects(selector, node.metadata.labels)]:
        return chosen
    key = selector.match_expressions[0].key
    known = {f"{name}={value}" for node in scenario.nodes for name, value in node.metadata.labels.items()}
    raise unknown("node label", drain, sorted(label for label in known if label.startswith(f"{key}=")) or sorted(known))


def not_evaluated(entry: Entry, scenario: Scenario) -> Iterator[str]:
    spec, owner = entry.spec, entry.owner
    claims = isinstance(owner, Workload) and owner.spec.volume_claim_templates
    if claims or any(volume.persistent_volume_claim or volume.ephemeral for volume in spec.volumes):
        yield "not-evaluated/volumes"
    if spec.resource_claims:
        yield "not-evaluated/resource-claims"
    elif scenario.features.dra_extended_resources and any(map(is_extended, entry.charge.requests)):
        yield "not-evaluated/extended-resources"
    if spec.scheduler_name not in ("", "default-scheduler"):
        yield "not-evaluated/scheduler"
    rules = (spec.affinity.pod_affinity, spec.affinity.pod_anti_affinity) if spec.affinity else ()
    selectors = [term.namespace_selector for rule in rules if rule for term in rule.required if term.namespace_selector]
    keys = {key for found in selectors for key in (*found.match_labels, *(r.key for r in found.match_expressions))}
    if keys - {"kubernetes.io/metadata.name"} and not scenario.of(Namespace):
        yield "not-evaluated/namespace-selector"
