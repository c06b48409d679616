"""One workload's Pods during one run of the steps: created, Pending, Ready, terminating and gone."""

from __future__ import annotations

from collections import Counter, deque
from typing import Literal

from msgspec import Struct

from podledger.analysis.cluster.new_nodes import AddedNode, copy_of
from podledger.analysis.cluster.refusals import ClaimInUse, QuotaRefusal, Refusal
from podledger.analysis.cluster.state import ClusterState, Revision
from podledger.analysis.ledger.quota_tracker import Cost
from podledger.analysis.rollout.plan import RolloutPlan, Slot
from podledger.kube.scheduler.node_info import PodInfo
from podledger.kube.scheduler.shape import PodShape
from podledger.model.meta import Ref


class Replica(Struct, eq=False):
    info: PodInfo
    slot: Slot
    is_new: bool
    node: str | None = None
    state: Literal["pending", "starting", "ready", "terminating", "gone"] = "pending"


class Block(Struct, frozen=True):
    """What kept the controller from its next move."""

    refusal: Refusal | None
    """None for a Pod that the input shows as Pending, when there is no Node to try it on."""
    pod: Replica | None = None
    """The one that is Pending."""

    @property
    def by(self) -> Literal["admission", "quota", "nodes"]:
        return "nodes" if self.pod else "quota" if isinstance(self.refusal, QuotaRefusal) else "admission"


class Simulation:
    """It changes the cluster, so it belongs in a fork. With `is_elastic`, a quota grows by whatever it lacks."""

    def __init__(self, plan: RolloutPlan, state: ClusterState, is_elastic: bool = False) -> None:
        self.plan = plan
        self.block: Block | None = None
        """The first of this step."""
        self.events = 0
        self.counts = [0, 0]
        """The old and the new Pods that are not terminating."""
        self.ready = [0, 0]
        self.terminating: list[Replica] = []
        self.crowd: Counter[str | None] = Counter()
        """How many of its Pods each node runs."""
        self.has_waited_for_jobs = False
        self.preempted: dict[Ref, None] = {}
        """The workloads that lost Pods to it."""

        self._state = state
        self._nodes_added_before = len(state.added_nodes)
        self._is_elastic = is_elastic
        self._has_tried_jobs = False
        self._prerequisites = list(plan.prerequisites)
        self._starting: list[Replica] = []
        self._pending: dict[tuple[PodShape, str | None], deque[Replica]] = {}
        self._replicas: dict[PodInfo, Replica] = {}
        self._prepare_cluster()
        self._add_existing()
        self.existing = [pod for pod in self._replicas.values() if pod.state in ("ready", "pending")]

    def _prepare_cluster(self) -> None:
        plan, state = self.plan, self._state
        for limit, hard in zip(plan.limits, plan.hard, strict=True):
            state.quotas.set_hard(limit, hard)
        if plan.more_nodes:
            like, count = plan.more_nodes
            for number in range(count):
                state.add_node(copy_of(like.node, number), like.name)
        state.quotas.release(plan.steady_cost)
        for pod in plan.steady_pods:
            state.scheduler.unbind(pod)

    def _add_existing(self) -> None:
        for old in self.plan.existing:
            only_on = old.slot if isinstance(old.slot, str) else None
            info = PodInfo(old.shape, only_on=only_on, ordinal=self.plan.ordinal(old.slot), live=old.live)
            self._state.add_pod(info, old.node)
            pod = self._add(info, old.slot, is_new=not self.plan.replaces)
            if old.is_ready:
                self._start(pod)
                self._make_ready(pod)
            else:
                self._queue(pod)
            if old.is_terminating:
                self.delete(pod)
        self._starting = []

    @property
    def pending(self) -> list[Replica]:
        return [pod for queue in self._pending.values() for pod in queue if pod.state == "pending"]

    @property
    def added_nodes(self) -> list[AddedNode]:
        return self._state.added_nodes[self._nodes_added_before :]

    # What a controller does

    def prepare(self) -> bool:
        """Creates what must be there before any new Pod. Returns whether all of it is."""
        while self._prerequisites and self.create_object(*self._prerequisites[0]):
            del self._prerequisites[0]
        return not self._prerequisites

    def create_object(self, kind: str, cost: Cost) -> bool:
        while refusal := self._state.create(kind, cost):
            if not self._overcomes(refusal):
                return False
        return True

    def create(self, revision: Revision, slot: Slot = 0) -> Replica | None:
        only_on, ordinal = slot if isinstance(slot, str) else None, self.plan.ordinal(slot)
        while not isinstance(created := self._state.create_pod(revision, only_on=only_on, ordinal=ordinal), PodInfo):
            if not self._overcomes(created):
                return None
        pod = self._add(created, slot, is_new=revision is self.plan.new)
        if self._state.has_nodes or self._claim_in_use(pod):
            self._queue(pod)
        else:
            self._start(pod)
        return pod

    def delete(self, pod: Replica) -> None:
        """A Pod on a node holds its room through its grace period. One that is on none goes at once."""
        self.events += 1
        self.counts[pod.is_new] -= 1
        self.ready[pod.is_new] -= pod.state == "ready"
        self.crowd[pod.node] -= pod.state != "pending"
        if pod.state == "pending" or not pod.info.shape.spec.termination_grace_period_seconds:
            self._remove(pod)
        else:
            self._state.scheduler.terminate(pod.info)
            pod.state = "terminating"
            self.terminating.append(pod)

    # What the rest of the cluster does

    def schedule(self) -> None:
        """With no Node in the input, a Pod that the input shows as Pending stays so."""
        for alike, queue in list(self._pending.items()):
            while queue:
                pod = queue[0]
                if pod.state == "pending":
                    refusal = (
                        self._state.schedule(pod.info, alike=len(queue))
                        if self._state.has_nodes
                        else self._claim_in_use(pod)
                    )
                    if refusal or (pod.info.live and not pod.info.node):
                        self.block = self.block or Block(refusal, pod)
                        break
                    self._start(pod)
                queue.popleft()
            if not queue:
                del self._pending[alike]

    def settle(self) -> None:
        """Time passes: the Pods that started are Ready, and those that were terminating are gone."""
        self.events += len(self._starting) + len(self.terminating)
        for pod in self._starting:
            if pod.state == "starting":
                self._make_ready(pod)
        for pod in self.terminating:
            self._remove(pod)
        self._starting, self.terminating = [], []

    def wait_for_jobs(self) -> bool:
        """Whether that gave anything back."""
        if self._has_tried_jobs:
            return False
        self._has_tried_jobs = True
        self.has_waited_for_jobs = self._state.finish_jobs([self.plan.new.shape.namespace])
        if self.has_waited_for_jobs:
            self.plan.start_waiting()
        return self.has_waited_for_jobs

    def preempt(self) -> bool:
        """Whether a Pending Pod got a node at the cost of others."""
        for queue in self._pending.values():
            pod = next((pod for pod in queue if pod.state == "pending"), None)
            victims = self._state.preempt(pod.info) if pod else []
            if pod and victims:
                self._start(pod)
                for victim in victims:
                    self._lose(victim)
                return True
        return False

    def raise_quota(self, refusal: QuotaRefusal) -> None:
        """By just what is lacking."""
        needed = {(excess.quota.key, excess.key): excess.needed for excess in refusal.excesses}
        for limit in self.plan.limits:
            if (limit.quota.key, limit.key) in needed:
                self._state.quotas.set_hard(limit, needed[limit.quota.key, limit.key])

    def _claim_in_use(self, pod: Replica) -> ClaimInUse | None:
        """This keeps a Pod Pending whatever the nodes, so it is known without any."""
        shared = self._state.scheduler.bindings.shared
        for claim in shared(pod.info.shape):
            for other in self._replicas.values() if claim.is_for_one_pod else ():
                if other.state not in ("pending", "gone") and claim in shared(other.info.shape):
                    return ClaimInUse(claim)
        return None

    def _overcomes(self, refusal: Refusal) -> bool:
        if self._is_elastic and isinstance(refusal, QuotaRefusal):
            self.raise_quota(refusal)
            return True
        self.block = self.block or Block(refusal)
        return False

    def _lose(self, victim: PodInfo) -> None:
        """One of its own old Pods is replaced by another, which is Pending."""
        own = self._replicas.get(victim)
        if own is None:
            self.preempted[victim.shape.owner] = None
        elif own.state in ("starting", "ready"):
            self.ready[own.is_new] -= own.state == "ready"
            self.crowd[own.node] -= 1
            own.state, own.node = "pending", None

    def _add(self, info: PodInfo, slot: Slot, is_new: bool) -> Replica:
        self.events += 1
        self.counts[is_new] += 1
        pod = self._replicas[info] = Replica(info, slot, is_new)
        return pod

    def _queue(self, pod: Replica) -> None:
        self._pending.setdefault((pod.info.shape, pod.info.only_on), deque()).append(pod)

    def _start(self, pod: Replica) -> None:
        pod.state, pod.node = "starting", pod.info.node.name if pod.info.node else None
        self.crowd[pod.node] += 1
        self._starting.append(pod)

    def _make_ready(self, pod: Replica) -> None:
        pod.state = "ready"
        self.ready[pod.is_new] += 1

    def _remove(self, pod: Replica) -> None:
        self._state.delete_pod(pod.info)
        pod.state = "gone"
