"""`nodes` and its result."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

from podledger.api.arguments import scenarios_of, selection_of, texts
from podledger.api.records import Amounts, Record, decoded
from podledger.api.result import Result
from podledger.model.target import Target
from podledger.questions import nodes as question
from podledger.questions.environments import for_each


class Node(Record, frozen=True):
    """`used` is None without metrics. `allocatable` is empty for a node that only its Pods name."""

    name: str
    pods: int
    allocatable: Amounts
    requests: Amounts
    limits: Amounts
    free: Amounts | None
    used: Amounts | None


class BoundPod(Record, frozen=True):
    node: str
    namespace: str
    name: str
    requests: Amounts
    limits: Amounts
    used: Amounts | None


class Group(Record, frozen=True):
    kind: str | None
    namespace: str | None
    name: str | None
    pods: int
    requests: Amounts
    limits: Amounts
    used: Amounts | None


class NodesResult(Result):
    """What `nodes` returns. `pods` and `groups` are empty unless they were asked for."""

    def _read(self, data: dict[str, Any]) -> None:
        self.nodes = decoded(data["nodes"], tuple[Node, ...])
        self.pods = decoded(data.get("pods", ()), tuple[BoundPod, ...])
        self.groups = decoded(data.get("groups", ()), tuple[Group, ...])


def nodes(
    subject: Any = None,
    *,
    state: Any = None,
    target: Target | None = None,
    namespace: str | None = None,
    selector: str | None = None,
    names: str | Iterable[str] = (),
    pods: bool = False,
    group_by: str | None = None,
    sort_by: str = "name",
) -> NodesResult:
    """How full is each node? As `podledger nodes`."""
    ask = partial(
        question.nodes,
        selection=selection_of(namespace, selector),
        names=texts(names),
        depth="pods" if pods else "nodes",
        group_by=group_by,
        sort_by=sort_by,
    )
    return NodesResult(for_each(scenarios_of(subject, state, target, namespace), ask))
