"""Whether quota and the nodes hold each workload, and its next rollout. It reads what the apply left."""

from __future__ import annotations

from collections.abc import Iterator

from podledger.analysis.checks.failures import (
    AutoscalerOverQuota,
    Failure,
    HistoryOverQuota,
    NoNodeFits,
    ObjectOverQuota,
    OtherOsPossible,
    QuotaBelowUse,
    ReplicasOverQuota,
    RolloutHindered,
    WaitsForNodes,
)
from podledger.analysis.cluster.applied import Applied
from podledger.analysis.cluster.assumptions import of_added_nodes, of_pod_placement
from podledger.analysis.cluster.refusals import ClaimRefused, KubeletRefusal, NodeRefusal, QuotaRefusal, Unschedulable
from podledger.analysis.cluster.replicas import Batch, Replicas
from podledger.analysis.cluster.shapes import first_ordinal, shape_of
from podledger.analysis.ledger.edits import lower_request
from podledger.analysis.ledger.quota_assumptions import may_be_counted
from podledger.analysis.ledger.quota_tracker import Cost, QuotaLimit, add_cost
from podledger.analysis.ledger.quota_usage import QuotaNeed
from podledger.analysis.rollout.result import RolloutResult
from podledger.analysis.rollout.verdict import Rollouts
from podledger.kube.quota import Excess
from podledger.kube.requests import charge
from podledger.kube.scheduler.kubelet import runs_other_os
from podledger.kube.scheduler.node_info import PodInfo
from podledger.kube.scheduler.node_table import Free
from podledger.kube.scheduler.shape import PodShape
from podledger.model.finding import Assumption
from podledger.model.meta import Key
from podledger.model.quantity import MI
from podledger.model.remedy import Edit


class Capacity:
    """A workload gets the first failure that applies: one that cannot run has no next rollout to speak of."""

    def __init__(self, applied: Applied) -> None:
        self._applied = applied
        self._ledger = applied.ledger
        self._quotas = applied.state.quotas
        self._rollouts = Rollouts(applied)
        self._full: set[tuple[Key, str]] = set()
        """The quota keys that some failure names."""
        self.assumptions: list[Assumption] = list(applied.assumptions)

        workloads = [applied.workloads[entry] for entry in self._ledger.entries]
        self.failures: list[Failure] = list(self._objects())
        running = []
        for replicas in workloads:
            if failure := self._over_quota(replicas) or self._without_node(replicas) or self._at_zero(replicas):
                self.failures.append(failure)
            elif not (replicas.entry.rejection or replicas.is_stopped_by_quota):
                running.append(replicas)
        for replicas in running:
            if replicas.on_added_nodes:
                self.failures.append(WaitsForNodes(replicas.entry, replicas.on_added_nodes))
            self.failures += filter(
                None, (self._other_os(replicas), self._autoscaled(replicas), self._rollout(replicas))
            )
        self.failures += self._histories(workloads)
        self.failures += self._lowered_quotas()

    def _name(self, refusal: QuotaRefusal) -> None:
        self._full.update((excess.quota.key, excess.key) for excess in refusal.excesses)

    def _objects(self) -> Iterator[ObjectOverQuota]:
        shown_owners = {entry.owner.key for entry in self._ledger.entries}
        for key, (given, refusal, _) in self._applied.creation.refused_objects.items():
            self._name(refusal)
            is_shown = key in shown_owners or self._ledger.shows(given)
            if is_shown and not may_be_counted(given, self._applied.scenario):
                yield ObjectOverQuota(given, refusal)

    def _over_quota(self, replicas: Replicas) -> ReplicasOverQuota | None:
        entry, refusal = replicas.entry, replicas.creation_refusal
        if not (replicas.is_stopped_by_quota and isinstance(refusal, QuotaRefusal)):
            return None
        self._name(refusal)
        is_said_already = entry.rejection or self._applied.creation.refused_workload(entry.owner)
        return None if is_said_already else ReplicasOverQuota(entry, replicas.created_at_best, refusal)

    def _without_node(self, replicas: Replicas) -> NoNodeFits | None:
        entry, refusal, pod = replicas.entry, replicas.node_refusal, replicas.refused_pod
        if refusal is None or pod is None or not self._applied.is_unschedulable(replicas):
            return None
        if isinstance(refusal, ClaimRefused):  # admission has said so
            return None
        short = {name: pod.shape.requests[name] for name in pod.shape.requests if name in _lacking(refusal)}
        most_free = self._most_free(pod, next(iter(short))) if short else 0
        edit = self._lower_to(replicas, *next(iter(short.items())), most_free) if len(short) == 1 else None
        wanted = max(replicas.wanted, replicas.unscheduled)
        return NoNodeFits(entry, replicas.unscheduled_at_best, wanted, refusal, short, most_free, edit)

    def _at_zero(self, replicas: Replicas) -> NoNodeFits | None:
        """A workload that an autoscaler will wake has no Pod to place yet, so its first one is tried."""
        entry, state = replicas.entry, self._applied.state
        is_asleep = replicas.wanted == 0 < entry.counts.most and not entry.traits.is_per_node
        if not (is_asleep and state.has_nodes) or entry.rejection or entry.spec.scheduling_gates:
            return None
        pod = PodInfo(shape_of(entry), ordinal=first_ordinal(entry))
        with state.fork():
            state.finish_jobs(())
            refusal = state.schedule(pod)
            if refusal is None or isinstance(refusal, ClaimRefused) or state.preempt(pod):
                self.assumptions += of_added_nodes(state.added_nodes)
                return None
        self.assumptions += of_pod_placement(entry, state.scenario)
        short = {name: pod.shape.requests[name] for name in pod.shape.requests if name in _lacking(refusal)}
        return NoNodeFits(entry, 1, 1, refusal, short, self._most_free(pod, next(iter(short))) if short else 0, None)

    def _other_os(self, replicas: Replicas) -> OtherOsPossible | None:
        entry, scheduler = replicas.entry, self._applied.state.scheduler
        if entry.spec.os is None or entry.spec.node_name or not self._applied.state.has_nodes:
            return None
        allowed = scheduler.feasible(PodInfo(shape_of(entry)), scopes=("node",))
        for node in scheduler.nodes.infos:
            if node.bit & allowed and runs_other_os(node, entry.spec):
                return OtherOsPossible(entry, node.name)
        return None

    def _most_free(self, pod: PodInfo, resource: str) -> int:
        scheduler = self._applied.state.scheduler
        nodes = scheduler.feasible(pod, scopes=("node",))
        if not nodes:
            return 0
        return scheduler.table.best(nodes, lambda read: read(Free(resource))).free.get(resource, 0)

    def _lower_to(self, replicas: Replicas, resource: str, request: int, most_free: int) -> Edit | None:
        """Only if the Pods that are left over then do fit, and no LimitRange could object."""
        entry, state = replicas.entry, self._applied.state
        if not replicas.is_placed or entry.traits.is_per_node or entry.owner.namespace in state.scenario.limit_ranges:
            return None
        step = MI if resource == "memory" else 1
        lowered = lower_request(entry, resource, request - most_free // step * step, state.scenario.features)
        if lowered is None or not 0 < most_free < request:
            return None
        spec, edit = lowered
        old = replicas.batches[0]
        shape = PodShape(
            entry.ref, old.shape.labels, spec, charge(spec, state.scenario.features).requests, entry.controller
        )
        smaller = Batch(shape, old.count, first_ordinal=old.first_ordinal)
        with state.fork():
            for pod in replicas.pods:
                state.scheduler.unbind(pod)
            return edit if all(state.schedule(smaller.pod(number)) is None for number in range(old.count)) else None

    def _autoscaled(self, replicas: Replicas) -> AutoscalerOverQuota | None:
        entry, scenario = replicas.entry, self._applied.scenario
        if entry.timing != "always" or not replicas.created == replicas.wanted < entry.counts.most:
            return None
        room = self._applied.creation.room(replicas, at=entry.counts.most)
        if room is None or replicas.wanted + room[0] >= entry.counts.most:
            return None
        scaler = scenario.autoscaler_of(entry.owner)
        editable = scaler if scaler and scenario.is_reported(scaler) else None
        return AutoscalerOverQuota(entry, editable, replicas.wanted + room[0], room[1])

    def _rollout(self, replicas: Replicas) -> RolloutHindered | None:
        """The worse of the one that this apply may start, and of the one after it."""
        upcoming = self._hindered(self._rollouts.upcoming(replicas))
        if upcoming is None or upcoming.verdict != "stalls":
            following = self._hindered(self._rollouts.following(replicas))
            if following and (upcoming is None or following.verdict == "stalls"):
                return RolloutHindered(replicas.entry, following, changes_size=False)
        if upcoming is None or upcoming.plan is None:
            return None
        plan = upcoming.plan
        differs = any(pod.shape.requests != plan.new.shape.requests for pod in plan.existing)
        return RolloutHindered(replicas.entry, upcoming, changes_size=differs and not replicas.entry.is_live)

    def _hindered(self, result: RolloutResult | None) -> RolloutResult | None:
        """Unless another failure is its cause."""
        if result is None:
            return None
        self.assumptions += result.assumptions
        block = result.run.block if result.run else None
        refusal = block.refusal if block else None
        if isinstance(refusal, QuotaRefusal) and any((e.quota.key, e.key) in self._full for e in refusal.excesses):
            return None
        return None if result.verdict == "completes" or self._rollouts.is_short(result) else result

    def _histories(self, workloads: list[Replicas]) -> Iterator[HistoryOverQuota]:
        """Once for each key, about the first workload that adds to it."""
        evaluator = self._ledger.existing.evaluator
        gathered: Cost = {}
        first: dict[QuotaLimit, tuple[QuotaNeed, str]] = {}
        for entry in (replicas.entry for replicas in workloads):
            namespace = entry.owner.namespace
            if not any(limit.key.startswith("count/") for limit in self._quotas.limits(namespace)):
                continue
            for need in (evaluator.of_object(entry.owner), evaluator.of_entry(entry)):
                for usage, count in need.history:
                    cost = self._quotas.cost(namespace, [(usage, count)])
                    add_cost(gathered, cost)
                    for limit in cost:
                        first.setdefault(limit, (need, usage.kind))
        for limit, (need, kind) in first.items():
            if (limit.quota.key, limit.key) not in self._full:
                for excess in self._quotas.excess({limit: gathered[limit]}):
                    yield HistoryOverQuota(need.owner, kind, excess)

    def _lowered_quotas(self) -> Iterator[QuotaBelowUse]:
        for limit, used in self._applied.creation.others.items():
            policy = limit.quota
            is_applied = self._applied.scenario.in_subject(policy) and not policy.metadata.uid
            is_shown = self._ledger.selection.namespace in (None, policy.namespace)
            if used > limit.hard and is_applied and is_shown and (policy.key, limit.key) not in self._full:
                yield QuotaBelowUse(Excess(policy, limit.key, limit.hard, used, 0, used))


def _lacking(refusal: NodeRefusal) -> set[str]:
    if isinstance(refusal, Unschedulable):
        return {reason.resource for reason in refusal.error.reasons}
    return {refusal.resource} if isinstance(refusal, KubeletRefusal) else set()
