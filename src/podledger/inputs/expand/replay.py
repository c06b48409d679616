"""The old side of `--base`, rendered from the roots that the new side found, without looking for them again."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from podledger.inputs.expand.following import Follower
from podledger.inputs.expand.parts import Part
from podledger.inputs.expand.roots import Root, Tree
from podledger.inputs.folders import real

_Key = tuple[str, str | None, str | None]


class Replay(NamedTuple):
    """The environments that a change touches, as the new side has them."""

    parts: Sequence[Part]
    untouched: Sequence[str]

    def parts_from(self, roots: Sequence[Root], follower: Follower) -> list[Part] | None:
        """None if a root led elsewhere then, so that other roots may have counted."""
        by_key = {_key(root): root for root in roots}
        new_trees = {tree: by_key.get(_key(tree.root)) for part in self.parts for tree in part.group.trees}
        old_roots = {tree: root for tree, root in new_trees.items() if root is not None}
        if len(old_roots) < len(new_trees):
            return None
        elsewhere = frozenset.intersection(*(part.other_clusters for part in self.parts))
        follower.may_defer = lambda root, cluster: cluster in elsewhere
        follower.start(old_roots.values())
        follower.finish(lambda: list(follower.trees.values()), lambda names: [])
        old = {tree: follower.trees[root] for tree, root in old_roots.items()}
        if any(_outline(tree) != _outline(then) for tree, then in old.items()):
            return None
        parts = []
        for part in self.parts:
            group = part.group.with_trees([old[tree] for tree in part.group.trees])
            group.own, group.folders = [old[tree] for tree in part.group.own], []
            parts.append(part._replace(group=group))
        return parts


def _key(root: Root) -> _Key:
    return _relative(root.path, root), root.variant.name if root.variant else None, root.declared


def _outline(tree: Tree) -> tuple[set[str], set[str | None]]:
    """What decides the layout: the files that it uses, and the clusters that it sends to."""
    uses = {_relative(path, tree.root) for path in (*tree.uses, *tree.folders)}
    return uses, {output.cluster for output in tree.outputs}


def _relative(path: Path | None, root: Root) -> str:
    """The same in a copy of the repository."""
    return f"{path}{os.sep}".removeprefix(f"{root.checkout.git_root or real(root.entry.source_folder)}{os.sep}")
