"""What Kubernetes charges each Pod, and why. Only the names in `__all__` are public."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from podledger.api import (
        Allocatable,
        CheckResult,
        DiffResult,
        DrainResult,
        Finding,
        FitResult,
        InputError,
        KubernetesObject,
        Ledger,
        NodesResult,
        Objects,
        PlanResult,
        Quantity,
        QuotaResult,
        RightsizeResult,
        Target,
        WorkloadCharge,
        allocatable,
        charge,
        check,
        diff,
        drain,
        fit,
        load,
        nodes,
        plan,
        quota,
        rightsize,
    )

__version__ = "0.2.0"
__all__ = [
    "Allocatable",
    "CheckResult",
    "DiffResult",
    "DrainResult",
    "Finding",
    "FitResult",
    "InputError",
    "KubernetesObject",
    "Ledger",
    "NodesResult",
    "Objects",
    "PlanResult",
    "Quantity",
    "QuotaResult",
    "RightsizeResult",
    "Target",
    "WorkloadCharge",
    "allocatable",
    "charge",
    "check",
    "diff",
    "drain",
    "fit",
    "load",
    "nodes",
    "plan",
    "quota",
    "rightsize",
]


def __getattr__(name: str) -> Any:
    # Late, so that the command line does not pay for what it does not use.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from podledger import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
