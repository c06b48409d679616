"""Flux creates an object that is marked IfNotPresent, and never updates it."""

from __future__ import annotations

from copy import copy

from podledger.model.finding import Assumption, assume
from podledger.model.hooks import is_never_updated
from podledger.model.inventory import Inventory


def with_kept_objects(subject: Inventory, state: Inventory, earlier: Inventory) -> tuple[Inventory, list[Assumption]]:
    """Returns the subject with the version that exists in the place of each such object."""
    kept = {}
    for key, written in subject.objects.items() if state or earlier else ():
        if written.metadata.annotations and is_never_updated(written.metadata):
            stored = state.objects.get(key) or earlier.objects.get(key)
            if stored is not None and stored is not written:
                kept[key] = stored
    if not kept:
        return subject, []
    subject = copy(subject)
    subject.objects = subject.objects | kept
    bearing = [stored for stored in kept.values() if stored.kind not in ("ConfigMap", "Secret")]
    return subject, [assume("never-updated", stored.ref) for stored in bearing]
