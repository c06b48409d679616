"""ClusterQueues and their cohorts, and what is free in each (`pkg/cache/scheduler/resource_node.go`)."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from podledger.analysis.kueue.workloads import FlavorResource, QueuedWorkload, Reservation, Usage
from podledger.model.kueue import ClusterQueue, Cohort, ResourceGroup
from podledger.model.quantity import whole
from podledger.model.source import FieldPath


class QuotaNode:
    """A cohort or a ClusterQueue. Each figure is by flavor and resource."""

    def __init__(self, name: str, groups: Sequence[ResourceGroup] = ()) -> None:
        self.name = name
        self.parent: QuotaNode | None = None
        self.children: list[QuotaNode] = []
        self.height = 0
        self.nominal: Usage = {}
        self.borrowing_limit: Usage = {}
        self.lending_limit: Usage = {}
        self.total: Usage = defaultdict(int)
        """Its own quota and what its children lend."""
        self.kept: Usage = defaultdict(int)
        """The part of `total` that it does not lend."""
        self.used: Usage = defaultdict(int)
        for group in groups:
            for flavor in group.flavors:
                for quota in flavor.resources:
                    key = FlavorResource(flavor.name, quota.name)
                    self.nominal[key] = _rounded(key, quota.nominal_quota)
                    if quota.borrowing_limit is not None:
                        self.borrowing_limit[key] = _rounded(key, quota.borrowing_limit)
                    if quota.lending_limit is not None:
                        self.lending_limit[key] = _rounded(key, quota.lending_limit)

    def ancestors(self) -> Iterator[QuotaNode]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def change(self, key: FlavorResource, *, quota: int = 0, used: int = 0) -> None:
        """Adds to its quota or its use, and passes on what that changes in its cohorts."""
        node: QuotaNode | None = self
        while node and (quota or used):
            kept_before, used_before = node.kept[key], node.used[key]
            kept = kept_before
            node.used[key] = used_before + used
            if quota:
                node.total[key] += quota
                if key in node.lending_limit:
                    kept = node.kept[key] = max(0, node.total[key] - node.lending_limit[key])
                    quota -= kept - kept_before
            if kept or kept_before:
                used = max(0, used_before + used - kept) - max(0, used_before - kept_before)
            node = node.parent

    def charge(self, usage: Usage, sign: int = 1) -> None:
        for key, milli in usage.items():
            self.change(key, used=sign * milli)

    def unused_kept(self, key: FlavorResource) -> int:
        return max(0, self.kept[key] - self.used[key])

    def balance(self, key: FlavorResource) -> int:
        """What it could take now. It is negative where a quota was lowered below its use."""
        if self.parent is None:
            return self.total[key] - self.used[key]
        available = self.parent.balance(key) + (self.unused_kept(key) if self.lending_limit else 0)
        if key in self.borrowing_limit:
            return min(available, self.total[key] + self.borrowing_limit[key] - self.used[key])
        return available

    def free(self, key: FlavorResource) -> int:
        return max(0, self.balance(key))

    def most(self, key: FlavorResource) -> int:
        """What it could take if nothing were in use."""
        if self.parent is None:
            return self.total[key]
        available = self.kept[key] + self.parent.most(key)
        if key in self.borrowing_limit:
            return min(available, self.total[key] + self.borrowing_limit[key])
        return available

    def holds(self, key: FlavorResource, request: int) -> bool:
        """Whether the request needs nothing from above this node."""
        return self.used[key] + request <= self.total[key]

    def borrows(self, keys: Iterable[FlavorResource]) -> bool:
        return any(self.used[key] > self.total[key] for key in keys)

    def lowest_that_holds(self, key: FlavorResource, request: int) -> QuotaNode:
        """Follows `FindHeightOfLowestSubtreeThatFits`. If none does, it returns the root."""
        node = self
        while node.parent and not node.holds(key, request):
            request -= node.unused_kept(key)
            node = node.parent
        return node


class QueueNode(QuotaNode):
    """A ClusterQueue, with the Workloads that hold its quota."""

    def __init__(self, given: ClusterQueue) -> None:
        super().__init__(given.name, given.spec.resource_groups)
        self.object = given
        self.spec = given.spec
        self.root: QuotaNode = self
        self.is_in_cycle = False
        self.group_of = {name: group for group in given.spec.resource_groups for name in group.covered_resources}
        self.flavors = list(dict.fromkeys(key.flavor for key in self.nominal))
        self.admitted: dict[QueuedWorkload, Reservation] = {}
        self.by_priority: defaultdict[int, dict[QueuedWorkload, Reservation]] = defaultdict(dict)
        """The same Workloads, for the search for victims."""

    @property
    def is_strict(self) -> bool:
        return self.spec.queueing_strategy == "StrictFIFO"

    @property
    def cohort_name(self) -> str:
        return self.spec.cohort_name or self.spec.cohort

    def path_of(self, key: FlavorResource) -> FieldPath:
        """Of its quota, in the ClusterQueue."""
        group = self.group_of[key.resource]
        flavor = [flavor.name for flavor in group.flavors].index(key.flavor)
        resource = [quota.name for quota in group.flavors[flavor].resources].index(key.resource)
        return (
            "spec",
            "resourceGroups",
            self.spec.resource_groups.index(group),
            "flavors",
            flavor,
            "resources",
            resource,
        )

    def fits(self, usage: Usage) -> bool:
        return all(milli <= self.free(key) for key, milli in usage.items())


def queues_below(node: QuotaNode) -> Iterator[QueueNode]:
    if isinstance(node, QueueNode):
        yield node
    for child in node.children:
        yield from queues_below(child)


def build_tree(cluster_queues: Sequence[ClusterQueue], cohorts: Sequence[Cohort]) -> dict[str, QueueNode]:
    """Returns the ClusterQueues by name. A cohort needs no object."""
    parent_names = {cohort.name: cohort.spec.parent_name or cohort.spec.parent for cohort in cohorts}
    cohort_nodes = {cohort.name: QuotaNode(cohort.name, cohort.spec.resource_groups) for cohort in cohorts}

    def attach(child: QuotaNode, name: str) -> None:
        child.parent = cohort_nodes.setdefault(name, QuotaNode(name))
        child.parent.children.append(child)

    for name, parent_name in parent_names.items():
        if parent_name and not _leads_into_cycle(name, parent_names):
            attach(cohort_nodes[name], parent_name)
    queues = {given.name: QueueNode(given) for given in cluster_queues}
    for queue in queues.values():
        queue.is_in_cycle = _leads_into_cycle(queue.cohort_name, parent_names)
        if queue.cohort_name and not queue.is_in_cycle:
            attach(queue, queue.cohort_name)
            *_, queue.root = queue.ancestors()
    for node in (*cohort_nodes.values(), *queues.values()):
        for key, milli in node.nominal.items():
            node.change(key, quota=milli)
        for steps, ancestor in enumerate(node.ancestors(), 1):
            ancestor.height = max(ancestor.height, steps)
    return queues


def _leads_into_cycle(name: str, parent_names: dict[str, str]) -> bool:
    seen = set()
    while name and name not in seen:
        seen.add(name)
        name = parent_names.get(name, "")
    return bool(name)


def _rounded(key: FlavorResource, milli: int) -> int:
    """Kueue counts cpu in thousandths, and all else in whole units."""
    return int(milli) if key.resource == "cpu" else whole(milli) * 1000
