"""What a filter is, and what it says (`pkg/scheduler/framework`)."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, TypeAlias, TypeVar

from msgspec import Struct

from podledger.kube.journal import Journal
from podledger.kube.releases import Features
from podledger.kube.scheduler.bindings import Bindings
from podledger.kube.scheduler.node_info import NodeInfo, PodInfo
from podledger.kube.scheduler.node_list import NodeList, NodeSet
from podledger.kube.scheduler.node_table import NodeTable
from podledger.kube.scheduler.pod_index import PodIndex
from podledger.kube.scheduler.shape import PodShape
from podledger.kube.volumes.claim import ClaimProblem
from podledger.model.meta import Object
from podledger.model.node import Taint

if TYPE_CHECKING:
    from podledger.kube.dra.catalogue import DeviceCatalogue

T = TypeVar("T", bound=Object)
Scope: TypeAlias = Literal["node", "room", "neighbours", "domains"]
"""What a filter's answer depends on: the Node alone, its free resources, the other Pods on it, or Pods on any node."""


class Reason(NamedTuple):
    """Why a filter refuses a node."""

    text: str
    """In the scheduler's words."""
    field: str = ""
    """The field of the Pod's spec to look at."""
    resource: str = ""
    """The one that the node has too little of."""
    taint: Taint | None = None
    claim: ClaimProblem | None = None


Refusals: TypeAlias = Iterable[tuple[Reason, NodeSet]]


class Lister(Protocol):
    """The cluster's objects, by record type."""

    def of(self, kind: type[T]) -> Sequence[T]: ...

    @property
    def devices(self) -> DeviceCatalogue: ...


class Handle(Struct, frozen=True):
    """What the scheduler lends its filters."""

    features: Features
    objects: Lister
    nodes: NodeList
    table: NodeTable
    pods: PodIndex
    journal: Journal
    bindings: Bindings


class Filter:
    """One scheduler plugin. Only `refusals` must be written."""

    scope: Scope = "node"
    counts_victims_out = True
    """False if preemption takes no account of what its victims would give back."""

    def __init__(self, handle: Handle) -> None:
        self.handle = handle
        self.nodes = handle.nodes

    def pre_filter(self, pod: PodInfo) -> Reason | NodeSet | None:
        """A reason that fails the Pod on every node, or the only nodes that are worth trying."""
        return None

    def refusals(self, pod: PodInfo, among: NodeSet) -> Refusals:
        """The nodes that it refuses. They may include others than `among`; a node in two sets has both reasons."""
        raise NotImplementedError

    def keeps_alike_apart(self, shape: PodShape) -> bool:
        """Whether one such Pod bears on where the next may go, other than by the resources that it takes."""
        return False

    def shape_added(self, shape: PodShape) -> None:
        """Once, before the first Pod of this shape is bound."""

    def pod_moved(self, pod: PodInfo, node: NodeInfo, change: int) -> None:
        """It came (1) or left (-1). This is called for what a fork takes back, too."""

    def reserve(self, pod: PodInfo, node: NodeInfo) -> None:
        """The Pod is about to be bound. What is allocated for it here must go through the journal."""


class FitError(Struct, frozen=True):
    """Why a Pod fits no node."""

    nodes: int
    counts: dict[Reason, int]
    """How many nodes each reason rules out."""
    of_pod: Reason | None = None
    """One that holds for every node, and is not counted."""

    @property
    def reasons(self) -> list[Reason]:
        return [self.of_pod] if self.of_pod else list(self.counts)

    @property
    def message(self) -> str:
        """The first sentence of the scheduler's FailedScheduling event (`FitError.Error`)."""
        if not self.nodes:
            return "no nodes available to schedule pods"
        by_text: Counter[str] = Counter()
        for reason, count in self.counts.items():
            by_text[reason.text] += count
        counted = ", ".join(sorted(f"{count} {text}" for text, count in by_text.items()))
        return f"0/{self.nodes} nodes are available: {self.of_pod.text if self.of_pod else counted}."
