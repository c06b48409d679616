"""Pods that would stay Pending."""

from __future__ import annotations

from collections.abc import Iterator

from podledger.analysis.checks.pods import spelt
from podledger.analysis.checks.rules import finding
from podledger.analysis.fit.placement import Demand, Schedule
from podledger.analysis.ledger.charges import Ledger
from podledger.analysis.ledger.entry import Entry
from podledger.analysis.quota.use import is_passing
from podledger.kube.scheduler.placement import Placement
from podledger.kube.scheduler.preemption import preemption
from podledger.kube.scheduler.shape import PodShape
from podledger.model.finding import Finding
from podledger.model.quantity import human

_Bound = tuple[PodShape, str, bool]


def findings(ledger: Ledger, schedule: Schedule) -> list[tuple[Entry, Finding]]:
    """A Job's Pods end, so they are off the nodes while what is Pending tries again. All is then put back."""
    rows = {id(entry.owner) for entry in ledger.entries}
    mine = [d for d in schedule.demands if d.cause in (None, "scheduler", "kubelet") and id(d.entry.owner) in rows]
    stuck = [demand for demand in mine if demand.cause]
    if not stuck:
        return []
    placement = schedule.placement
    jobs = (owner for owner in ledger.all_entries.owners if is_passing(owner))
    removed = [(shape, node, False) for owner in jobs for shape, node in schedule.pods_of(owner.key)]
    for bound in removed:
        placement.unbind(*bound)
    added: list[_Bound] = []
    found = []
    for demand in (demand for demand in stuck if not is_passing(demand.entry.owner)):
        retried = _placed(placement, demand, added, removed) if demand.cause == "scheduler" else ()
        if pending := demand.pending - sum(1 for _ in retried):
            found.append((demand.entry, _finding(demand, pending, placement)))
    for demand in mine:
        # One Pod at a time gets a Job done. A CronJob's must also fit on later runs, beside what has come since.
        is_open = is_passing(demand.entry.owner) and (not demand.per_node or demand.entry.owner.kind == "CronJob")
        if is_open and demand.pods and not _has_room(placement, demand):
            found.append((demand.entry, _finding(demand, demand.pods, placement)))
    for bound in reversed(added):
        placement.unbind(*bound)
    for bound in removed:
        placement.bind(*bound)
    return found


def _has_room(placement: Placement, demand: Demand) -> bool:
    shape = demand.shape
    if demand.entry.timing == "hook-alone":
        placement = Placement((load.node for load in placement.loads.values()), placement.features)
    is_free = any(not placement.reasons(shape, load.name) for load in placement.considered(shape))
    return is_free or (demand.cause != "kubelet" and preemption(placement, shape) is not None)


def _placed(placement: Placement, demand: Demand, added: list[_Bound], removed: list[_Bound]) -> Iterator[str]:
    shape = demand.shape
    may_preempt = placement.lowest_priority < shape.priority
    pins = [name for name in demand.nodes if name not in demand.per_node] if demand.nodes else None
    for number in range(demand.pending):
        only_on = pins[number] if pins else None
        node = placement.place(shape, only_on)
        if node is None and may_preempt and (chosen := preemption(placement, shape, only_on)):
            for victim in chosen.victims:
                bound = (victim, chosen.node, (victim, False) not in placement.loads[chosen.node].pods)
                placement.unbind(*bound)
                if bound in added:
                    added.remove(bound)
                else:
                    removed.append(bound)
            node = placement.place(shape, chosen.node)
        if node is not None:
            added.append((shape, node, False))
            yield node
        elif only_on is None:
            return


def _finding(demand: Demand, pending: int, placement: Placement) -> Finding:
    entry, reason = demand.entry, (demand.reason or placement.message(demand.shape)).rstrip(".")
    which = (
        "it fits"
        if entry.owner.kind == "Pod"
        else f"{pending} of its {max(demand.pods, entry.counts.steady)} Pods {'fits' if pending == 1 else 'fit'}"
    )
    requests = entry.charge.requests
    short = {
        name: milli
        for name, milli in requests.items()
        if f"Insufficient {name}" in reason or reason.endswith(f"OutOf{name}")
    }
    if short:
        name = next(iter(short))
        path = max(entry.spec.located(), key=lambda found: found[1].resources.requests.get(name, 0))[0]
        is_pod_level = entry.spec.resources and name in entry.spec.resources.requests
        source = entry.locate(*(() if is_pod_level else path), "resources", "requests", name)
        pins = set(demand.nodes or placement.loads) - set(demand.per_node if demand.nodes else ())
        loads = (placement.loads[pin] for pin in pins)
        free = [load.free.get(name, 0) for load in loads if not load.excludes(entry.spec, placement.features)]
        fix = f"lower the request of {spelt(short)} for each Pod, or make room on a node"
        if 0 < (most := max(free, default=0)) < short[name]:
            fix += f"; the most {name} that one has left is {human(name, most)}"
    else:
        spec = entry.pod_set.template.spec
        fields = (
            ("nodeName", spec.node_name),
            ("nodeSelector", spec.node_selector and "selector" in reason),
            ("affinity", spec.affinity and "affinity" in reason),
            ("topologySpreadConstraints", "topology spread" in reason),
        )
        source = entry.locate(*[field for field, is_cause in fields if is_cause][:1])
        fix = "loosen its placement rules, or add a node that meets them"
    return finding("no-node-fits", f"{which} no node: {reason}", entry.ref, source, fix)
