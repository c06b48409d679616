"""Applying a Namespace leaves the labels and annotations that others put on it, such as a mesh's or Pod Security's."""

from __future__ import annotations

from copy import copy

from msgspec.structs import replace

from podledger.model.finding import Assumption, assume
from podledger.model.inventory import Inventory
from podledger.model.meta import LAST_APPLIED, Object
from podledger.model.policy import Namespace

_BOOKKEEPING = (
    "kubernetes.io/metadata.name",
    "kubectl.kubernetes.io/",
    "app.kubernetes.io/",
    "meta.helm.sh/",
    "kustomize.toolkit.fluxcd.io/",
    "helm.toolkit.fluxcd.io/",
    "argocd.argoproj.io/",
)
"""Set by the server or by the tool that applies, and not worth an assumption."""


def as_applied(subject: Inventory, state: Inventory, earlier: Inventory) -> tuple[Inventory, list[Assumption]]:
    """The subject, with each Namespace that the state has too as the server would then store it."""
    merged: list[Namespace] = []
    assumptions = []
    for key, written in subject.objects.items():
        stored = state.objects.get(key) if isinstance(written, Namespace) else None
        if not isinstance(written, Namespace) or stored is None or stored is written:
            continue
        owned = _applied_before(stored, earlier.objects.get(key))
        metadata, unsure = written.metadata, []
        for field in ("labels", "annotations"):
            own = getattr(metadata, field)
            others = {
                name: value
                for name, value in getattr(stored.metadata, field).items()
                if name not in own and name != LAST_APPLIED and name not in (owned or {}).get(field, ())
            }
            metadata = replace(metadata, **{field: others | own})
            if owned is None:
                unsure += [name for name in others if not name.startswith(_BOOKKEEPING)]
        # A manifest in the state is the version that was applied before, so all that it has is the author's.
        is_manifest = owned is None and not (stored.metadata.uid or stored.source.file in state.snapshots)
        if unsure:
            case = "namespace-labels/removed" if is_manifest else "namespace-labels/kept"
            assumptions.append(assume(case, written.ref, keys=tuple(unsure)))
        if not is_manifest and metadata != written.metadata:
            merged.append(replace(written, metadata=metadata))
    if merged:
        subject = copy(subject)
        subject.objects = subject.objects | {namespace.key: namespace for namespace in merged}
    return subject, assumptions


def _applied_before(stored: Object, earlier: Object | None) -> dict[str, set[str]] | None:
    """The keys that the author's last apply set, which the next one removes if it lacks them. None if unknown."""
    import json

    if earlier is not None:
        return {"labels": set(earlier.metadata.labels), "annotations": set(earlier.metadata.annotations)}
    try:
        metadata = json.loads(stored.metadata.annotations[LAST_APPLIED])["metadata"]
        return {field: set(metadata.get(field) or ()) for field in ("labels", "annotations")}
    except (KeyError, ValueError, TypeError, AttributeError):
        return None
