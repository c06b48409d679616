"""`quota` and its result."""

from __future__ import annotations

from typing import Any, Unpack

from podledger.api.arguments import Shared, options_of, require_count
from podledger.api.records import Amounts, Record, decoded
from podledger.api.result import Result
from podledger.questions import quota as question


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


class FlavorQuota(Record, frozen=True):
    name: str
    nominal: Amounts
    used: Amounts
    borrowed: Amounts
    free: Amounts


class ClusterQueue(Record, frozen=True):
    """One of Kueue's, once the subject has been submitted."""

    name: str
    cohort: str | None
    active: bool
    admitted: int
    waiting: int
    flavors: tuple[FlavorQuota, ...]
    environment: str | None = None


class QuotaResult(Result):
    """What `quota` returns."""

    def _read(self, data: dict[str, Any]) -> None:
        self.namespaces = decoded(data["namespaces"], tuple[Namespace, ...])
        self.cluster_queues = decoded(data["clusterQueues"], tuple[ClusterQueue, ...])


def quota(
    subject: Any = None,
    *,
    max_rollouts: int | None = None,
    **shared: Unpack[Shared],
) -> QuotaResult:
    """How much quota does this need, and is it there? As `podledger quota`."""
    require_count("max_rollouts", max_rollouts)
    return QuotaResult(question.quota(options_of(subject, **shared), max_rollouts=max_rollouts))
