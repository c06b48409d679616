"""Which ConfigMaps a cluster is asked for: by name, and only those of an injector or operator that it has."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from podledger.inputs.installations import config_maps
from podledger.model.components import COMPONENTS
from podledger.model.meta import Object


def wanted_config_maps(groups: Collection[str] | None, hooks: Iterable[Object]) -> list[str]:
    """`groups` are the API groups that it serves, if known. The labels of its webhook configurations name revisions."""
    labels = [hook.metadata.labels for hook in hooks]
    names = []
    for name, owner in config_maps().items():
        component = COMPONENTS[owner]
        revisions = {each[component.revision_label] for each in labels if component.revision_label in each}
        if groups is None or component.api_group in groups or revisions:
            names += [name, *(f"{name}-{revision}" for revision in sorted(revisions - {"default"}))]
    return names
