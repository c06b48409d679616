"""`quota` and its result."""

from __future__ import annotations

from functools import partial
from typing import Any

from podledger.api.arguments import require_count, scenarios_of, selection_of
from podledger.api.records import Amounts, Record, decoded
from podledger.api.result import Result
from podledger.model.target import Target
from podledger.questions import quota as question
from podledger.questions.environments import for_each


class Needs(Record, frozen=True):
    """By quota key: as declared, with every autoscaler at its maximum, and with rollout surge on top."""

    steady: Amounts
    autoscaled: Amounts
    peak: Amounts


class ResourceQuota(Record, frozen=True):
    name: str
    hard: Amounts
    others: Amounts
    """What the rest of the namespace holds."""
    needs: Needs
    short: Needs


class Namespace(Record, frozen=True):
    name: str
    needs: Needs
    quotas: tuple[ResourceQuota, ...]
    environment: str | None = None


class QuotaResult(Result):
    """What `quota` returns."""

    def _read(self, data: dict[str, Any]) -> None:
        self.namespaces = decoded(data["namespaces"], tuple[Namespace, ...])


def quota(
    subject: Any = None,
    *,
    state: Any = None,
    target: Target | None = None,
    namespace: str | None = None,
    selector: str | None = None,
    include_tests: bool = False,
    node_count: int | None = None,
    max_rollouts: int | None = None,
) -> QuotaResult:
    """How much quota does this need, and is it there? As `podledger quota`."""
    require_count("max_rollouts", max_rollouts)
    scenarios = scenarios_of(subject, state, target, namespace, node_count, include_tests=include_tests)
    ask = partial(question.quota, selection=selection_of(namespace, selector), max_rollouts=max_rollouts)
    return QuotaResult(for_each(scenarios, ask))
