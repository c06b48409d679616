"""What the reported objects need under each quota key: steady, at the autoscalers' maximum, and at the peak."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from podledger.analysis.ledger.entries import Entries
from podledger.analysis.ledger.entry import Entry
from podledger.analysis.quota.objects import PerReplica, WholeUse, kept_jobs
from podledger.analysis.quota.use import is_hook
from podledger.analysis.workloads.timing import Timing as Timing
from podledger.kube import quota
from podledger.kube.quota import ONE
from podledger.model.meta import Object
from podledger.model.policy import ScopeRequirement
from podledger.model.quantity import Amounts, add
from podledger.model.workload import Workload


class Needs(NamedTuple):
    steady: Amounts
    autoscaled: Amounts
    peak: Amounts


class Demand(Struct, frozen=True):
    """What one object, or the Pods of one template, need within one set of scopes."""

    owner: Object
    entry: Entry | None
    """None for the object itself."""
    fixed: Amounts
    """What exists already, and stays."""
    each: Sequence[PerReplica]
    later: Amounts
    """Needed at the peak besides surge: a full history, and old Pods that are larger than the new."""
    timing: Timing = "always"

    @property
    def replicas(self) -> int:
        return self.entry.counts.steady if self.entry else 1

    def added(self, replicas: int) -> dict[str, int]:
        total: dict[str, int] = {}
        for usage, existing in self.each:
            add(total, usage, max(0, replicas - existing))
        return total

    def at(self, replicas: int) -> dict[str, int]:
        return add(self.added(replicas), self.fixed)


def summed(parts: Iterable[Amounts]) -> dict[str, int]:
    total: dict[str, int] = {}
    for part in parts:
        add(total, part)
    return total


def highest(parts: Iterable[Amounts], count: int | None = 1) -> dict[str, int]:
    """For each key, the sum of its `count` largest amounts."""
    by_key: dict[str, list[int]] = {}
    for part in parts:
        for key, milli in part.items():
            by_key.setdefault(key, []).append(milli)
    return {key: sum(sorted(amounts, reverse=True)[:count]) for key, amounts in by_key.items()}


def needs(demands: Iterable[Demand], max_rollouts: int | None = None) -> Needs:
    """Helm runs one hook at a time. Which workloads roll together is not known, so each key takes its worst case."""
    steady: dict[str, int] = {}
    autoscaled: dict[str, int] = {}
    later: dict[str, int] = {}
    surges: list[Amounts] = []
    hooks: dict[Timing, list[Amounts]] = {"hook-alone": [], "hook-beside": [], "hook-rolling": []}
    for demand in demands:
        add(later, demand.later)
        if demand.timing in hooks:
            hooks[demand.timing].append(demand.at(demand.replicas))
            continue
        most, top = (demand.entry.counts.most, demand.entry.counts.peak) if demand.entry else (1, 1)
        add(steady, demand.at(demand.replicas))
        add(autoscaled, demand.at(most))
        if top > most:
            surges.append(add(demand.added(top), demand.added(most), -1))
    rolling = summed([highest(surges, max_rollouts), highest(hooks["hook-rolling"])])
    running = summed([autoscaled, highest([rolling, *hooks["hook-beside"]])])
    peak = add(highest([running, *hooks["hook-alone"]]), later)
    return Needs(*({key: level.get(key, 0) for key in peak} for level in (steady, autoscaled, peak)))


def demands(
    maker: Entries,
    use: WholeUse,
    namespace: str,
    objects: Sequence[Object],
    entries: Sequence[Entry],
    scopes: Sequence[ScopeRequirement],
) -> Iterator[Demand]:
    """One for each of `objects` and then of `entries`, whatever the scopes."""
    features = maker.scenario.features
    held, usage_of = use.held(namespace, scopes), use.live_usage(scopes)
    for found in objects:
        if not quota.covers_object(scopes, found):
            yield Demand(found, None, {}, (), {})
            continue
        child, history = use.offspring.children(found)
        usage = add(use.offspring.object_usage(found), child)
        # An update is charged for its increase only.
        kept = {key: min(milli, held.get(found.key, {}).get(key, 0)) for key, milli in usage.items()}
        yield Demand(found, None, kept, [PerReplica(add(usage, kept, -1))], history)

    for entry in entries:
        pod = quota.pod_usage(entry.spec, features) if quota.covers_pod(scopes, entry.spec, features) else {}
        is_first = entry is maker.of(entry.owner)[0]
        staying = entry.pods if entry.is_live else [p for p in entry.pods if p.is_finished and is_first]
        finished = sum(found.is_finished for found in staying)
        later = {} if entry.is_live else _old_excess(entry, pod, held.get(entry.owner.key, {}))
        if pod and (history_pods := _finished_pods(entry)) > finished:
            later["count/pods"] = ONE * (history_pods - finished)
        each = [PerReplica(pod, len(staying) - finished), *use.offspring.claims(entry, scopes)]
        yield Demand(entry.owner, entry, summed(map(usage_of, staying)), each, later, entry.timing)


def _old_excess(entry: Entry, pod: Amounts, held: Amounts) -> dict[str, int]:
    """Until they are replaced, running Pods that are larger than the template hold the difference."""
    running = held.get("pods", 0) // ONE
    if not running or entry.counts.most == 0 or entry.pod_set.name:
        return {}
    staying = min(running, entry.counts.most)
    excess = {
        key: -(-milli * staying // running) - pod.get(key, 0) * staying
        for key, milli in held.items()
        if is_pod_key(key) and key != "count/pods"
    }
    return {key: milli for key, milli in excess.items() if milli > 0}


def is_pod_key(key: str) -> bool:
    """Whether Pods are what this key counts."""
    compute = key.startswith(("requests.", "limits.", "hugepages-")) and key != "requests.storage"
    return compute or key in ("pods", "count/pods", "cpu", "memory", "ephemeral-storage")


def _finished_pods(entry: Entry) -> int:
    """Finished Pods that stay beside the running ones, if none fails. Only `count/pods` counts them."""
    owner, running = entry.owner, entry.counts.steady
    if not isinstance(owner, Workload) or owner.kind not in ("Job", "CronJob") or not running:
        return running if is_hook(owner) else 0
    job = owner.spec.job_template.spec if owner.spec.job_template and owner.spec.job_template.spec else owner.spec
    runs = 1 + (kept_jobs(owner) if owner.kind == "CronJob" else 0)
    return runs * (job.completions or running) - (0 if is_hook(owner) else running)
