"""Roots: what the sources hold, each with all that it has led to."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from podledger.inputs.expand.charts import chart_definition, folder_files
from podledger.inputs.expand.checkout import Checkout
from podledger.inputs.expand.kustomization import Cycle, Reach, is_component, read_kustomization
from podledger.inputs.expand.output import POINTER_KINDS, Manifest, Output
from podledger.inputs.feeds import gitops_kinds, small_text
from podledger.inputs.folders import Entry, real
from podledger.model.meta import Key

POLICY_KINDS = ("ResourceQuota", "LimitRange")
_OBJECT = re.compile(r"""^(?=.*\bapiVersion["']?\s*:)(?=.*\bkind["']?\s*:)""", re.DOTALL)


def is_pointer(manifest: Manifest) -> bool:
    """One that a cluster has stored is not followed: what it made is in that cluster already."""
    return (manifest.group, manifest.kind) in POINTER_KINDS and not manifest.text("metadata", "uid")


class Root:
    """What can be said of an entry before anything is run."""

    def __init__(self, entry: Entry, checkout: Checkout) -> None:
        self.entry = entry
        self.checkout = checkout
        self.path = real(entry.path) if entry.path else None
        self.uses: set[Path] = set()
        """As far as its files tell."""
        self.is_component = False
        if entry.kind == "kustomization" and self.path:
            self.is_component = is_component(read_kustomization(self.path))
            try:
                self.uses = Reach(self.path).paths
            except Cycle as cycle:
                self.uses = set(cycle.folders)

    @cached_property
    def text(self) -> str | None:
        """Of all its files. None for plain input that is too large to hold."""
        if self.entry.feed is not None:
            return self.entry.feed.text()
        files = list(self.uses)
        if self.entry.kind == "chart" and self.path and (self.path / "templates").is_dir():
            files = list(folder_files(self.path / "templates"))
        elif self.entry.kind == "kustomization":
            files += [folder / "kustomization.yaml" for folder in self.uses]
        return "\n".join(small_text(file) or "" for file in files)

    @cached_property
    def applies_folders(self) -> bool:
        """Whether it may hold a Flux Kustomization or something of Argo CD's, which would use other roots."""
        text = self.text or ""
        kinds = gitops_kinds(text)
        return bool(kinds - {"HelmRelease", "Kustomization"}) or "kustomize.toolkit.fluxcd.io/v" in text

    @property
    def holds_objects(self) -> bool:
        if self.entry.kind == "plain":
            return self.text is None or _OBJECT.match(self.text) is not None
        if self.entry.kind == "chart" and self.path:
            return chart_definition(self.path).get("type") != "library"
        return self.entry.kind == "helmfile"


class Tree:
    """A root that was rendered, and the output of each pointer that it has led to."""

    def __init__(self, root: Root, first: Output) -> None:
        self.root = root
        self.outputs = [first]
        self.place = root.path
        """The real path by which it belongs to an environment."""

    @property
    def path(self) -> Path | None:
        return self.root.path

    @property
    def uses(self) -> set[Path]:
        return {path for output in self.outputs for path in output.used}

    @property
    def folders(self) -> set[Path]:
        return {path for output in self.outputs for path in output.folders}

    def manifests(self) -> Iterator[Manifest]:
        for output in self.outputs:
            yield from output.manifests

    def definitions(self) -> Iterator[tuple[tuple[str | None, Key], Manifest]]:
        """The objects that make it an environment of its own if another root defines them too."""
        for manifest in self.manifests():
            is_policy = manifest.kind in POLICY_KINDS
            if manifest.name and (is_policy or is_pointer(manifest) or manifest.has_pods):
                cluster = None if manifest.cluster == "in-cluster" else manifest.cluster
                yield (cluster, manifest.key), manifest


def independent(paths: Sequence[Path | None], uses: Sequence[set[Path]]) -> list[int]:
    """The positions of those that no other one uses. Of several that use each other, the first stays."""
    kept: list[int] = []
    left = list(range(len(paths)))
    while left:
        used = {path for index in left for path in uses[index] if path != paths[index]}
        free = [index for index in left if paths[index] not in used]
        free = free or [max(left, key=lambda index: len(uses[index]))]
        kept += free
        # What only a dropped one used is free again.
        taken = {path for index in free for path in uses[index]}
        chosen = set(free)
        left = [index for index in left if index not in chosen and paths[index] not in taken]
    return sorted(kept)
