"""What an operator wrote into a Pod before the API server saw it."""

from __future__ import annotations

from podledger.analysis.admission.request import Request
from podledger.kube.draft import Draft


def credit(request: Request, draft: Draft) -> None:
    """It runs before any container is injected, so the paths are still those of the operator's template."""
    if assembly := request.pod_set.assembly:
        draft.changes[:0] = assembly.changes
