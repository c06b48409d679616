"""Which Pods each spread constraint, affinity term and anti-affinity term is about."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from podledger.analysis.plan.demand import Group
from podledger.kube.releases import Features
from podledger.kube.scheduler.topology import Topology
from podledger.model.machine_type import HOSTNAME
from podledger.model.meta import LabelSelector
from podledger.model.pod import TopologySpreadConstraint


class Tie(NamedTuple):
    kind: Literal["spread", "affinity", "anti-affinity"]
    owner: Group
    key: str
    matched: list[Group]
    constraint: TopologySpreadConstraint | None = None

    @property
    def is_wide(self) -> bool:
        """Whether its domains may span several nodes, as zones do."""
        return self.key != HOSTNAME


def ties_of(groups: Sequence[Group], features: Features, namespaces: Mapping[str, Mapping[str, str]]) -> list[Tie]:
    """The scheduler's own rules do the matching: a Pod is matched if the rule's tally would count it."""
    labelled: dict[tuple[str, str], list[Group]] = {}
    for group in groups:
        for label in group.shape.labels.items():
            labelled.setdefault(label, []).append(group)
    ties: list[Tie] = []
    for group in groups:
        shape = group.shape
        spreads = [c for c in shape.spec.topology_spread_constraints if c.when_unsatisfiable == "DoNotSchedule"]
        own = [Tie("spread", group, constraint.topology_key, [], constraint) for constraint in spreads]
        own += (Tie("affinity", group, term.topology_key, []) for term in shape.affinity)
        own += (Tie("anti-affinity", group, term.topology_key, []) for term in shape.anti_affinity)
        if not own:
            continue
        topology = Topology([], features, namespaces)
        by_tally = {rule.tally: tie for rule, tie in zip(topology.rules(shape), own, strict=True)}
        selectors = [constraint.label_selector for constraint in spreads]
        selectors += (term.label_selector for term in (*shape.affinity, *shape.anti_affinity))
        for other in _candidates(selectors, labelled, groups):
            for tally in topology.resident(other.shape).tallies:
                if tally in by_tally:
                    by_tally[tally].matched.append(other)
        ties += own
    return ties


def _candidates(
    selectors: Sequence[LabelSelector | None],
    labelled: Mapping[tuple[str, str], Sequence[Group]],
    groups: Sequence[Group],
) -> Sequence[Group]:
    """Every group that one of the selectors could match, in order. Trying all would be quadratic in workloads."""
    possible: set[Group] = set()
    for selector in filter(None, selectors):
        choices = [[label] for label in selector.match_labels.items()]
        for term in selector.match_expressions:
            if term.operator == "In":
                choices.append([(term.key, value) for value in term.values])
        if not choices:
            return groups
        rarest = min(choices, key=lambda labels: sum(len(labelled.get(label, ())) for label in labels))
        for label in rarest:
            possible.update(labelled.get(label, ()))
    return [group for group in groups if group in possible]


def label_keys(groups: Sequence[Group], ties: Sequence[Tie]) -> set[str]:
    """The node labels that have a bearing on where the Pods may run."""
    keys = {tie.key for tie in ties}
    for spec in (group.shape.spec for group in groups):
        keys |= spec.node_selector.keys()
        if spec.affinity and spec.affinity.node_affinity and (required := spec.affinity.node_affinity.required):
            keys |= {found.key for term in required.node_selector_terms for found in term.match_expressions}
    return keys - {HOSTNAME}
