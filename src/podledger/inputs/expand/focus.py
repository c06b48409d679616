"""For `--base`: renders only the environments that a change touches.

A first pass follows every pointer, but leaves unrendered the charts and kustomizations that cannot lead to more. It
knows the files of each. Where it cannot tell that an environment is untouched, that one is rendered.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from podledger.inputs.expand.discovery import Discovery
from podledger.inputs.expand.following import Follower
from podledger.inputs.expand.output import Output
from podledger.inputs.expand.parts import Part, parts_of
from podledger.inputs.expand.roots import Root, Tree
from podledger.inputs.folders import MANIFEST_SUFFIXES
from podledger.inputs.read_options import Change, ReadOptions

_OF_TOOLS = (".sourceignore", ".helmignore", "Chart.lock", "requirements.lock", "Kustomization", ".gitmodules")
_OF_FORGES = frozenset({".github", ".gitlab", ".forgejo", ".gitea", ".circleci", ".gitlab-ci.yml"})
_EVERY_CLUSTER = "*"


class Focus:
    def __init__(self, change: Change, follower: Follower, discovery: Discovery, options: ReadOptions) -> None:
        self._change = change
        self._discovery = discovery
        self._options = options
        self._wanted: dict[Root, set[str]] = {}
        """The clusters for which each root is rendered in full."""
        self._above = {path: {path, *path.parents} for path in change.paths}
        follower.may_defer = self._may_defer

    def _may_defer(self, root: Root, cluster: str | None) -> bool:
        wanted = self._wanted.get(root, ())
        return not wanted or not (cluster is None or cluster in wanted or _EVERY_CLUSTER in wanted)

    def parts(self, trees: list[Tree]) -> tuple[list[Part], list[Part]] | None:
        """The environments that the change touches, now rendered, and the others. None if all must be rendered."""
        if not _has_deferred(trees) or not all(self._is_accounted_for(path, trees) for path in self._change.paths):
            return None
        # An overlay shows itself to be an environment only beside the others of its application.
        holders = {tree.path.parent for tree in trees if tree.path and tree.first.is_deferred and self._is_hit(tree)}
        beside = [tree for tree in trees if tree.path and tree.path.parent in holders and tree.first.is_deferred]
        trees = self._render([(tree, _EVERY_CLUSTER) for tree in beside]) or trees
        while True:
            parts = parts_of(trees, self._options)
            touched = [part for part in parts if self._is_touched(part)]
            needed = [(tree, part.cluster or _EVERY_CLUSTER) for part in touched for tree in part.group.trees]
            if not (rendered := self._render(needed)):
                break
            trees = rendered
        if not self._change.environments <= {part.name for part in touched} or any(map(_may_split, touched)):
            return None
        return touched, [part for part in parts if part not in touched]

    def _render(self, needed: Sequence[tuple[Tree, str]]) -> list[Tree]:
        """Returns the trees that count afterwards, or none if there was nothing to do."""
        roots: dict[Root, None] = {}
        for tree, cluster in needed:
            wanted = self._wanted.setdefault(tree.root, set())
            if cluster not in wanted and _EVERY_CLUSTER not in wanted:
                wanted.add(cluster)
                # Its pointers may have missed what another tree had not rendered.
                if len(tree.outputs) > 1 or tree.first.is_deferred:
                    roots[tree.root] = None
        return self._discovery.again(roots) if roots else []

    def _is_touched(self, part: Part) -> bool:
        if part.name in self._change.environments:
            return True
        for tree, output in part.outputs():
            # What a pointer sends to another cluster may be the pointers that lead here.
            is_elsewhere = output.cluster in part.other_clusters and not output.has_pointers
            if not is_elsewhere and any(self._reads(tree, output, path) for path in self._change.paths):
                return True
        return False

    def _is_hit(self, tree: Tree) -> bool:
        return any(self._reads(tree, output, path) for output in tree.outputs for path in self._change.paths)

    def _reads(self, tree: Tree, output: Output, path: Path) -> bool:
        if output.reads_unknown_files or path in output.used or (output.pointer is None and path == tree.path):
            return True
        above = self._above[path]
        if not above.isdisjoint(output.may_use) or (not above.isdisjoint(output.charts) and output.reads(path)):
            return True
        # A file that has come or gone may be one that a folder or a glob would take in.
        is_in_folder = not above.isdisjoint(output.folders) or path.parent in output.used
        is_near_used = path in self._change.come_or_gone and any(used.parent == path.parent for used in output.used)
        return (is_in_folder or is_near_used) and _may_bear(path) and above.isdisjoint(output.charts)

    def _is_accounted_for(self, path: Path, trees: list[Tree]) -> bool:
        if path.is_dir() or path.is_symlink():  # a submodule or a link changes all that lies behind it
            return False
        if not _may_bear(path):
            return True
        outputs = ((tree, output) for tree in trees for output in tree.outputs if not output.reads_unknown_files)
        return any(self._reads(tree, output, path) for tree, output in outputs)


def _may_bear(path: Path) -> bool:
    """Whether a tool could read it although nothing names it."""
    is_read = path.suffix.lower() in (*MANIFEST_SUFFIXES, ".jsonnet", ".tgz", ".tpl") or path.name in _OF_TOOLS
    return is_read and _OF_FORGES.isdisjoint(path.parts)


def _has_deferred(trees: Sequence[Tree]) -> bool:
    return any(output.is_deferred for tree in trees for output in tree.outputs)


def _may_split(part: Part) -> bool:
    """What it shares may define the same as something that was not rendered, and would then be judged apart."""
    own = set(part.group.own)
    shared = [tree for tree in part.group.trees if tree not in own] if own else []
    return any(manifest.has_pods for tree in shared for manifest in tree.manifests())
