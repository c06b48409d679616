"""Which roots are separate environments.

A table of podledger.toml, a chart's values file, a helmfile's environment and a folder in `clusters` each make one. So
do roots that define the same workload, pointer or policy, since they cannot both be applied to one cluster: the folder
at which their paths part is an environment's, as `overlays/production` is. Any other root belongs to every environment.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from copy import copy
from itertools import pairwise
from pathlib import Path

from podledger.inputs.conventions import CLUSTERS, ENVIRONMENT_HOLDERS, SHARED_NAMES, is_stage
from podledger.inputs.expand.output import POLICY_KINDS, Manifest
from podledger.inputs.expand.roots import Tree
from podledger.inputs.expand.values_files import BARE

Parts = tuple[str, ...]
"""A real path. Tuples compare and hash much faster than Paths do."""


class Group:
    """The trees of one environment."""

    def __init__(self, label: str = "", declared: str | None = None) -> None:
        self.label = label
        """The name of its folders or of its values files. Empty if it is all of the input, or of its table."""
        self.declared = declared
        self.folders: list[Path] = []
        """Real paths. There are several if each application has its own overlay for it."""
        self.own: list[Tree] = []
        self.trees: list[Tree] = []
        """With those that it shares, in the order of the input."""

    def with_trees(self, trees: list[Tree]) -> Group:
        other = copy(self)
        other.trees = trees
        return other


def grouped(trees: Sequence[Tree]) -> list[Group]:
    layout = _Layout(trees)
    groups: dict[Hashable, Group] = {}
    owners: dict[Tree, list[Group]] = {}
    tables: dict[str | None, list[Tree]] = {}
    for tree in trees:
        tables.setdefault(tree.root.declared, []).append(tree)
    for declared, own in sorted(tables.items(), key=lambda table: table[0] is None):
        its_layout = layout if declared is None else _Layout(own)
        for tree in sorted(own, key=lambda tree: its_layout.homes.get(tree, ())):
            if identity := its_layout.identity(tree):
                label, key = identity
                group = groups.setdefault((declared, key), Group(label, declared))
                owners[tree] = [group]
                if (home := its_layout.homes.get(tree)) and Path(*home) not in group.folders[-1:]:
                    group.folders.append(Path(*home))
        if declared is not None:
            parts = [group for group in groups.values() if group.declared == declared]
            parts = parts or [groups.setdefault((declared, ""), Group("", declared))]
            owners |= {tree: parts for tree in own if tree not in owners}
    _place_the_rest([tree for tree in trees if tree not in owners], groups, owners)
    if not groups:
        groups[None] = Group()
    for tree in trees:
        for group in owners.get(tree, ()):
            group.own.append(tree)
        for group in owners.get(tree) or groups.values():
            group.trees.append(tree)
    return list(groups.values())


def _place_the_rest(trees: list[Tree], groups: dict[Hashable, Group], owners: dict[Tree, list[Group]]) -> None:
    """A bare chart goes where it has no values file, and `quotas/prod/shop.yaml` is for `overlays/prod`."""
    having: dict[Path | None, set[Group]] = {}
    for tree, its_groups in owners.items():
        having.setdefault(tree.path, set()).update(its_groups)
    for tree in (tree for tree in trees if tree.root.variant):
        others = [group for group in groups.values() if group not in having.get(tree.path, ())]
        owners[tree] = others or [groups.setdefault((None, BARE.name), Group(BARE.name))]
    by_label: dict[str, list[Group]] = {}
    for group in groups.values():
        by_label.setdefault(group.label or group.declared or "", []).append(group)
    for tree in trees:
        if tree not in owners and tree.place:
            named = [group for name in set(tree.place.parts) for group in by_label.get(name, ())]
            if named := [group for group in named if _is_named_in_path(group, tree)]:
                owners[tree] = named


def _is_named_in_path(group: Group, tree: Tree) -> bool:
    """The name must stand in the part of the path that the environment's own folder does not share."""
    if not group.folders or tree.place is None:
        return (group.label or group.declared) in tree.root.entry.folders
    parts = tree.place.parts
    return group.label in parts[_shared_length(parts, group.folders[0].parts) :]


def cluster_folder(path: Path) -> Path | None:
    """The folder in `clusters` that the path lies in."""
    parts = path.parts
    for depth in range(len(parts) - 2, max(0, len(parts) - 6), -1):
        if parts[depth] == CLUSTERS:
            name = parts[depth + 1]
            return None if name in SHARED_NAMES or name.startswith("_") else Path(*parts[: depth + 2])
    return None


class _Layout:
    """The folders at which some trees part."""

    def __init__(self, trees: Sequence[Tree]) -> None:
        self._clusters = {tree: folder.parts for tree in trees if (folder := _cluster_of(tree))}
        self._places = {tree: place.parts for tree in trees if (place := _place(tree))}
        self._rivals = self._find_rivals(trees)
        self._rivalling = {tree for rivals in self._rivals for tree in rivals}
        self._labels: dict[Parts, str] = {}
        folders = self._parting_folders(trees)
        folders |= _overlay_folders(trees, folders)
        # Where rivals part above their overlays, the folder at which they do is no environment itself.
        folders &= {_folder_of(tree, folders) for tree in trees if tree.root.kind != "plain" or tree in self._rivalling}
        folders |= set(self._clusters.values())
        if folders:
            folders |= _sibling_folders(trees, folders)
        self.homes = {tree: home for tree in trees if (home := _folder_of(tree, folders))}
        self._contested: set[str] = set()
        for rivals in self._rivals:
            homes = {(self._label(tree), self.homes.get(tree)) for tree in rivals}
            self._contested.update(label for label, count in Counter(label for label, _ in homes).items() if count > 1)

    def identity(self, tree: Tree) -> tuple[str, Hashable] | None:
        """Its environment's label and key. `web/overlays/prod` and `api/overlays/prod` are one, unless rivals."""
        label = self._label(tree)
        if not label:
            return None
        return label, (label, self.homes.get(tree)) if label in self._contested else label

    def _label(self, tree: Tree) -> str:
        variant, home = tree.root.variant, self.homes.get(tree)
        if variant and variant.name not in (BARE.name, tree.root.declared):
            return variant.name
        return "" if home is None else self._labels.get(home) or re.sub(r"\.ya?ml(\.gotmpl)?$", "", home[-1])

    def _find_rivals(self, trees: Sequence[Tree]) -> list[list[Tree]]:
        """For each object that is defined in more than one place, the trees that define it."""
        definitions: defaultdict[Hashable, dict[Tree, Manifest]] = defaultdict(dict)
        for tree in trees:
            # A cluster's own folder says more than an object that two of its roots happen to apply.
            outputs = [tree.first] if tree in self._clusters else tree.outputs
            for output in outputs if tree in self._places else ():
                for key, manifest in output.definitions:
                    definitions[key][tree] = manifest
        rivals: dict[tuple[Tree, ...], None] = {}
        for manifests in definitions.values():
            if len(manifests) > 1 and len({self._places[tree] for tree in manifests}) > 1:
                first, *others = manifests.values()
                # Applications often repeat their namespace's policy.
                if first.kind not in POLICY_KINDS or any(
                    each.raw.get("spec") != first.raw.get("spec") for each in others
                ):
                    rivals[tuple(manifests)] = None
        return [*map(list, rivals), *_rivals_by_base(trees)]

    def _parting_folders(self, trees: Sequence[Tree]) -> set[Parts]:
        files = {self._places[tree] for tree in trees if tree in self._places and _is_file(tree)}
        depths: dict[Parts, int] = {}
        stems: dict[Parts, set[str]] = {}
        for rivals in self._rivals:
            for pair in pairwise(sorted({self._places[tree] for tree in rivals})):
                shared = _shared_length(*pair)
                for place, other in (pair, pair[::-1]):
                    depths[place] = max(depths.get(place, 0), shared + 1)
                    if place in files and len(place) == shared + 1:
                        stems.setdefault(place, set()).add(other[-1])
        # Files are environments only where most of a folder's are: `prod.yaml` beside `staging.yaml`.
        in_folder, rival_in_folder = Counter(place[:-1] for place in files), Counter(place[:-1] for place in stems)
        for place, others in stems.items():
            if rival_in_folder[place[:-1]] * 2 > in_folder[place[:-1]] and cluster_folder(Path(*place[:-1])) is None:
                self._labels[place] = _own_words(place[-1], others)
            else:
                del depths[place]
        return {place[:depth] for place, depth in depths.items()}


def _rivals_by_base(trees: Sequence[Tree]) -> list[list[Tree]]:
    """An overlay that did not build defines nothing, but would be the rival of those that share its bases."""
    overlays = [tree for tree in trees if tree.root.kind == "kustomization" and not tree.applies_folders]
    failed = [tree for tree in overlays if tree.first.has_failed and not tree.first.manifests]
    pairs = []
    for tree in failed:
        bases = tree.first.folders
        pairs += [[tree, other] for other in overlays if other.place != tree.place and other.first.folders & bases]
    return [pair for pair in pairs if all(tree.root.may_hold_pods for tree in pair)]


def _is_file(tree: Tree) -> bool:
    return tree.root.entry.kind == "plain" and _place(tree) == tree.path


def _own_words(name: str, others: set[str]) -> str:
    """`web-prod.yaml` beside `web-staging.yaml` is for `prod`."""
    words = re.split(r"[-_.]", Path(name).stem)
    shared = set(words).intersection(*(re.split(r"[-_.]", Path(other).stem) for other in others))
    return "-".join(word for word in words if word not in shared) or Path(name).stem


def _cluster_of(tree: Tree) -> Path | None:
    folder = cluster_folder(tree.place) if tree.place and tree.applies_folders else None
    if folder is None or tree.root.entry.is_named or (folder == tree.place and _is_file(tree)):
        return folder if tree.root.kind == "helmfile" else None
    return folder


def _place(tree: Tree) -> Path | None:
    """An object that is repeated within one plain folder, or in files that the user named, is only a mistake."""
    if tree.root.kind != "plain" or tree.place is None or tree.root.hints.kinds:
        return tree.place
    return None if tree.root.entry.is_named else tree.place.parent


def _shared_length(one: Parts, other: Parts) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((depth for depth, (left, right) in pairs if left != right), min(len(one), len(other)))


def _folder_of(tree: Tree, folders: set[Parts]) -> Parts | None:
    parts = tree.place.parts if tree.place and folders else ()
    return next((parts[:depth] for depth in range(len(parts), 0, -1) if parts[:depth] in folders), None)


def _overlay_folders(trees: Sequence[Tree], folders: set[Parts]) -> set[Parts]:
    """`overlays/staging` is an environment even in a namespace of its own, and though rivals part above it."""
    overlays = {}
    for tree in trees:
        parts = tree.place.parts if tree.place and tree.root.kind == "kustomization" else ()
        if len(parts) > 2 and parts[-2] in ENVIRONMENT_HOLDERS and parts[-1] not in SHARED_NAMES:
            overlays[parts] = tree
    stages = {parts[-1] for parts in overlays if is_stage(parts[-1])}
    return {
        parts
        for parts, tree in overlays.items()
        if (len(stages) > 1 and parts[-1] in stages)
        or (_folder_of(tree, folders) and cluster_folder(Path(*parts)) is None)
    }


def _sibling_folders(trees: Sequence[Tree], folders: set[Parts]) -> set[Parts]:
    """An overlay beside them that builds on the same base is an environment too, even if it renames its objects."""
    homes = {tree: _folder_of(tree, folders) for tree in trees}
    bases: defaultdict[Parts, set[Path]] = defaultdict(set)
    for tree, home in homes.items():
        if home:
            bases[home[:-1]] |= tree.folders
    above_others = {folder[:depth] for folder in folders for depth in range(len(folder))}
    siblings = set()
    for tree, home in homes.items():
        parts = tree.place.parts if tree.place and home is None else ()
        for folder in (parts[:depth] for depth in range(1, len(parts) + 1)):
            if folder not in above_others and not tree.folders.isdisjoint(bases.get(folder[:-1], ())):
                siblings.add(folder)
    return siblings
