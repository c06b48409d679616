"""What the reported objects need under each quota key: steady, at the autoscalers' maximum, and at the peak."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from podledger.analysis.ledger.entry import Entry
from podledger.analysis.ledger.existing import Existing
from podledger.analysis.ledger.quota_usage import QuotaNeed, Usages, amounts_within
from podledger.analysis.workloads import timing
from podledger.kube.quota import ONE, is_pod_key
from podledger.model.policy import ScopeRequirement
from podledger.model.quantity import Amounts, add


class Needs(NamedTuple):
    steady: Amounts
    autoscaled: Amounts
    peak: Amounts


def needs(
    parts: Iterable[QuotaNeed],
    scopes: Sequence[ScopeRequirement],
    existing: Existing,
    max_rollouts: int | None = None,
) -> Needs:
    """Within these scopes. The peak also has a full history, and old Pods that are larger than the new."""

    def amounts(usages: Usages) -> dict[str, int]:
        return amounts_within(usages, scopes, existing.scenario.features)

    steady: dict[str, int] = {}
    autoscaled: dict[str, int] = {}
    later: dict[str, int] = {}
    surges: list[Amounts] = []
    hooks: list[tuple[timing.Timing, Amounts]] = []
    for need in parts:
        entry = need.entry
        add(later, amounts(need.history))
        if entry and entry.is_hook:
            hooks.append((entry.timing, amounts(need.at(need.replicas))))
            continue
        most, top = (entry.counts.most, entry.counts.peak) if entry else (1, 1)
        add(steady, amounts(need.at(need.replicas)))
        add(autoscaled, amounts(need.at(most)))
        surge = add(amounts(need.added(top)), amounts(need.added(most)), -1) if top > most else {}
        if entry and entry.deployer:
            add(surge, amounts([(existing.evaluator.pod(entry.deployer.spec), 1)]))
        if surge:
            surges.append(surge)
        if entry and not entry.is_live and (held := existing.usage_of_entry(entry)):
            add(later, _old_excess(entry, amounts([(need.each[0].usage, 1)]), amounts(held)))

    peak = add(timing.peak(autoscaled, surges, hooks, max_rollouts), later)
    return Needs(*({key: level.get(key, 0) for key in peak} for level in (steady, autoscaled, peak)))


def _old_excess(entry: Entry, new_pod: Amounts, held: Amounts) -> dict[str, int]:
    """Until they are replaced, running Pods that are larger than the template hold the difference."""
    running = held.get("pods", 0) // ONE
    staying = min(running, entry.counts.most)
    excess = {}
    for key, milli in held.items() if staying else ():
        more = -(-milli * staying // running) - new_pod.get(key, 0) * staying
        if more > 0 and is_pod_key(key) and key != "count/pods":
            excess[key] = more
    return excess
