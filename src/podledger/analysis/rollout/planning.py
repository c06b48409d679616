"""Turns a workload, and what it was before, into a plan."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from podledger.analysis.fit.placement import shape_of
from podledger.analysis.ledger.entry import Entry
from podledger.analysis.rollout.budget import Budget, plus
from podledger.analysis.rollout.plan import Existing, Plan, Size
from podledger.analysis.rollout.surroundings import Surroundings
from podledger.kube import controllers, quota
from podledger.kube.controllers import Update
from podledger.kube.requests import resized
from podledger.kube.scheduler.shape import PodShape
from podledger.model.pod import Pod
from podledger.model.workload import Workload


def make_plan(new: Entry, old: Entry | None, update: Update, replaces: bool, around: Surroundings) -> Plan:
    """`new` is charged from its template. `old` belongs to `around.before`, if there is one."""
    owner, scenario = new.owner, around.scenario
    assert isinstance(owner, Workload)
    budget = around.budget(owner.namespace)
    slots = _slots(new, around)
    live = [pod for pod in new.pods or (old.pods if old else ()) if not pod.is_finished]
    existing = _from_manifest(old, around) if old and not live else list(_live(live, owner, replaces, around))

    used = plus(budget.used, budget.held_by_pods(owner.key), -1)
    claims = budget.claims(new) if owner.spec.volume_claim_templates else ()
    claimed: frozenset[int | str] = frozenset()
    if any(claims):
        # The steady share has a claim for every ordinal, but the steps have yet to make those of new ones.
        claimed = frozenset([*(pod.slot for pod in existing), *(n for n in slots if budget.has_claims(owner, n))])
        used = plus(used, claims, -sum(slot not in claimed for slot in slots))
    if owner.kind == "Deployment" and old is None:
        used = plus(used, budget.replica_set, -1)

    partition = controllers.partition(owner) if replaces else 0
    is_rescaled = old is not None and old.counts.steady != len(slots)
    return Plan(
        kind=owner.kind,
        name=owner.name,
        slots=slots,
        update=update,
        new=_size(new, budget),
        existing=existing,
        replaces=replaces,
        old=_size(around.from_template(old) or old, budget) if old and (is_rescaled or partition) else None,
        is_rescaled=is_rescaled,
        old_replicas=max(old.counts.steady if old else 0, sum(not pod.is_terminating for pod in existing)),
        partition=partition,
        first_ordinal=controllers.first_ordinal(owner),
        is_ordered=owner.spec.pod_management_policy != "Parallel",
        limits=budget.limits,
        used=[max(0, milli) for milli in used],
        passing=budget.passing,
        replica_set=budget.replica_set if owner.kind == "Deployment" and (replaces or not old) else (),
        claims=claims,
        claimed=claimed,
        may_shrink=owner.namespace not in scenario.limit_ranges,
    )


def _size(entry: Entry, budget: Budget) -> Size:
    return Size(shape_of(entry), budget.pod(entry.spec), entry.admission.rejection or budget.unspecified(entry.spec))


def _slots(entry: Entry, around: Surroundings) -> Sequence[int | str]:
    scenario, owner = around.scenario, entry.owner
    if owner.kind != "DaemonSet" or not scenario.nodes or not isinstance(owner, Workload):
        return range(entry.counts.steady)
    template = owner.pod_sets[0].template.spec
    return [node.name for node in controllers.eligible_nodes(template, scenario.nodes, scenario.features)]


def _from_manifest(old: Entry, around: Surroundings) -> list[Existing]:
    """The old template is taken to be running, as far as the quota and the nodes of its time let it."""
    then = around.before or around
    owner, budget = old.owner, then.budget(old.owner.namespace)
    size = _size(old, budget)
    if size.rejection:
        return []
    slots = _slots(old, then)
    others = plus(plus(budget.used, budget.held_by_pods(owner.key), -1), budget.passing, -1)
    rooms = zip(budget.limits, others, size.cost, strict=True)
    created = max(0, min([len(slots), *((limit.hard - used) // milli for limit, used, milli in rooms if milli)]))
    if then is not around:
        size = Size(size.shape, around.budget(owner.namespace).pod(old.spec))
    if not (then.scenario.nodes and around.scenario.nodes):
        slots = range(created) if then.scenario.nodes else slots[:created]
        if around.scenario.nodes:
            # Nodes come with the change, so nothing says where the old Pods are.
            slots = _slots(old, around)[:created]
        return [Existing(size, slot, is_ready=not around.scenario.nodes) for slot in slots]

    nodes = [node for _, node in then.pods_of(owner.key)][:created]
    if owner.kind == "DaemonSet":
        placed = set(nodes)
        slots = sorted(slots, key=lambda slot: slot not in placed)
    elif owner.kind == "StatefulSet" and isinstance(owner, Workload) and owner.spec.pod_management_policy != "Parallel":
        created = min(created, len(nodes) + 1)
    known = around.schedule.placement.loads
    homes = slots[: len(nodes)] if owner.kind == "DaemonSet" else nodes
    existing = [
        Existing(size, slot, str(home)) if home in known else Existing(size, slot, is_ready=False)
        for slot, home in zip(slots, homes, strict=False)
    ]
    existing += (Existing(size, slot, is_ready=False) for slot in slots[len(nodes) : created])
    return [pod for pod in existing if isinstance(pod.slot, int) or pod.slot in known]


def _live(pods: list[Pod], owner: Workload, replaces: bool, around: Surroundings) -> Iterator[Existing]:
    scenario, budget = around.scenario, around.budget(owner.namespace)
    nodes = around.schedule.placement.loads if scenario.nodes else {}
    is_stateful = owner.kind == "StatefulSet"
    start = controllers.first_ordinal(owner)
    sizes: dict[tuple[object, ...], Size] = {}
    for index, pod in enumerate(sorted(pods, key=lambda pod: pod.is_terminating)):
        if not quota.holds_quota(pod, scenario.now):
            continue
        alike = (pod.spec, pod.status, *pod.metadata.labels.items())
        if alike not in sizes:
            shape = PodShape(pod.namespace, pod.metadata.labels, pod.spec, scenario.live_charge(pod).requests)
            sizes[alike] = Size(shape, budget.pod(resized(pod.spec, pod.status, scenario.features, for_quota=True)))
        slot: int | str = index
        if is_stateful and (ordinal := pod.name.rpartition("-")[2]).isdecimal() and int(ordinal) >= start:
            slot = int(ordinal) - start
        elif owner.kind == "DaemonSet" and nodes:
            slot = pod.node_name or _pinned_to(pod)
            if slot not in nodes:
                continue
        # With no Node to try it on, a Pending Pod matters only where it keeps a StatefulSet from rolling.
        waits = is_unscheduled(pod) and bool(nodes or (is_stateful and replaces))
        yield Existing(
            sizes[alike], slot, pod.node_name if pod.node_name in nodes else None, not waits, pod.is_terminating
        )


def is_unscheduled(pod: Pod) -> bool:
    return pod.status.phase == "Pending" and not pod.node_name


def _pinned_to(pod: Pod) -> str:
    """The node that the DaemonSet controller chose (`GetTargetNodeName`)."""
    affinity = pod.spec.affinity.node_affinity if pod.spec.affinity else None
    terms = affinity.required.node_selector_terms if affinity and affinity.required else ()
    return next((name for term in terms for field in term.match_fields for name in field.values), "")
