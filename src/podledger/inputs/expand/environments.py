"""Which roots are separate environments.

Two roots that define the same workload, pointer or policy cannot both be applied to one cluster. The folder at which
their paths part is an environment's, as `overlays/production` or `clusters/staging` is. A root in none of these folders
belongs to every environment.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from podledger.inputs.expand.output import Manifest
from podledger.inputs.expand.roots import POLICY_KINDS, Tree, is_pointer


class Group(NamedTuple):
    folders: list[Path]
    """Real paths. Empty if the input is one environment, and several if each application has its own overlay for it."""
    own: list[Tree]
    trees: list[Tree]
    """With those that it shares, in the order of the input."""


def grouped(trees: Sequence[Tree]) -> list[Group]:
    rivals = _rivals(trees)
    folders = _parting_folders(rivals)
    if not folders:
        return [Group([], list(trees), list(trees))]
    folders |= _sibling_folders(trees, folders)
    home = {tree: _folder_of(tree, folders) for tree in trees}
    clusters = _by_last_name(sorted({folder for folder in home.values() if folder}), rivals, folders)
    groups = [Group(cluster, [], []) for cluster in clusters]
    for tree in trees:
        owners = [group for group in groups if home[tree] in group.folders] or _named_in_path(tree, groups)
        for group in owners:
            group.own.append(tree)
        for group in owners or groups:
            group.trees.append(tree)
    return groups


def _place(tree: Tree) -> Path | None:
    """An object that is repeated within one plain folder, or in files that the user named, is only a slip."""
    entry = tree.root.entry
    if entry.kind != "plain" or tree.place is None or len(tree.outputs) > 1 or any(map(is_pointer, tree.manifests())):
        return tree.place
    return None if entry.is_named else tree.place.parent


def _rivals(trees: Sequence[Tree]) -> list[list[Path]]:
    """For each object that is defined more than once, the places that define it, in order."""
    definitions: defaultdict[object, dict[Path, Manifest]] = defaultdict(dict)
    for tree in trees:
        if place := _place(tree):
            for key, manifest in tree.definitions():
                definitions[key][place] = manifest
    rivals = []
    for manifests in definitions.values():
        first, *others = manifests.values()
        # Applications often repeat their namespace's policy.
        is_policy = first.kind in POLICY_KINDS
        if others and not (is_policy and all(other.raw.get("spec") == first.raw.get("spec") for other in others)):
            rivals.append(sorted(manifests))
    return rivals


def _parting_folders(rivals: list[list[Path]]) -> set[Path]:
    depths: dict[Path, int] = {}
    for places in rivals:
        for pair in pairwise(places):
            shared = len(Path(os.path.commonpath(pair)).parts)
            for place in pair:
                depths[place] = max(depths.get(place, 0), shared + 1)
    return {Path(*place.parts[:depth]) for place, depth in depths.items()}


def _folder_of(tree: Tree, folders: set[Path]) -> Path | None:
    place = tree.place
    return next((folder for folder in (place, *place.parents) if folder in folders), None) if place else None


def _sibling_folders(trees: Sequence[Tree], folders: set[Path]) -> set[Path]:
    """An overlay beside them that builds on the same base is an environment too, even if it renames its objects."""
    bases: defaultdict[Path, set[Path]] = defaultdict(set)
    for tree in trees:
        if folder := _folder_of(tree, folders):
            bases[folder.parent] |= tree.folders
    siblings = set()
    for tree in trees:
        if tree.place and _folder_of(tree, folders) is None:
            for folder in (tree.place, *tree.place.parents):
                if bases.get(folder.parent, set()) & tree.folders and not any(folder in own.parents for own in folders):
                    siblings.add(folder)
    return siblings


def _by_last_name(homes: list[Path], rivals: list[list[Path]], folders: set[Path]) -> list[list[Path]]:
    """`web/overlays/prod` and `api/overlays/prod` are one environment, unless they too define the same object."""
    contested: set[str] = set()
    for places in rivals:
        owners = {next(folder for folder in (place, *place.parents) if folder in folders) for place in places}
        names = [owner.name for owner in owners]
        contested.update(name for name in names if names.count(name) > 1)
    clusters: dict[Path | str, list[Path]] = {}
    for folder in homes:
        clusters.setdefault(folder if folder.name in contested else folder.name, []).append(folder)
    return list(clusters.values())


def _named_in_path(tree: Tree, groups: list[Group]) -> list[Group]:
    """`quotas/prod/shop.yaml` is for `overlays/prod`."""
    if tree.place is None:
        return []
    named = []
    for group in groups:
        folder = group.folders[0]
        own_part = tree.place.relative_to(os.path.commonpath([tree.place, folder]))
        if folder.name in own_part.parts:
            named.append(group)
    return named


def name_of(group: Group) -> Path:
    """A real path, with a star where its folders differ."""
    names = []
    for folder in group.folders:
        places = [tree.place for tree in group.own if tree.place and tree.place.is_relative_to(folder)]
        common = Path(os.path.commonpath(places))
        names.append(common.parent if common != folder and not common.is_dir() else common)
    if len(names) == 1:
        return names[0]
    if len({len(folder.parts) for folder in group.folders}) > 1:
        return Path(os.path.commonpath(group.folders), "**", group.folders[0].name)
    columns = zip(*(folder.parts for folder in group.folders), strict=True)
    return Path(*(column[0] if len(set(column)) == 1 else "*" for column in columns))
