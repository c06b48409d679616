"""Finds the roots of what is deployed, and renders nothing else.

Roots of Flux, Argo CD and helmfile go first, since they decide what else of a repository counts. If they reach into
it, what none of them reaches is not deployed. Otherwise every file, chart and overlay that nothing uses is a root.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from podledger.inputs.conventions import CLUSTERS
from podledger.inputs.expand.environments import cluster_folder
from podledger.inputs.expand.following import Follower
from podledger.inputs.expand.output import Output
from podledger.inputs.expand.roots import Root, Tree, independent
from podledger.inputs.folders import real
from podledger.model.finding import Assumption, assume

T = TypeVar("T", Root, Tree)
_FLUX_KINDS = frozenset({"Kustomization", "FluxInstance", "ResourceSet"})
_CONTEXT = re.compile(
    r"""kind["']?\s*:\s*["']?(\w*ResourceQuota|LimitRange|RuntimeClass|PriorityClass|Namespace|Node|PodMetrics)\b"""
)
"""These count wherever they stand in the input."""
_REFERRED_TO = re.compile(r"source\.toolkit\.fluxcd\.io/|argocd\.argoproj\.io/secret-type")


class Deployed(NamedTuple):
    trees: list[Tree]
    """In the order of the input."""
    assumptions: list[Assumption]
    """They name what was passed over."""


class Discovery:
    def __init__(self, roots: Sequence[Root], follower: Follower, explicit: Collection[str]) -> None:
        """What an environment of podledger.toml that is in `explicit` names is deployed, by its owner's word."""
        self._roots = roots
        self._follower = follower
        self._explicit = explicit
        self._passed_over: set[Root] = set()
        self._context: set[Root] = set()
        """Those that were read only for what others may need of them."""

    def run(self) -> Deployed:
        candidates = [root for root in self._independent if root.may_apply_folders and not root.is_part]
        has_own = any(root.may_hold_pods for root in self._independent if not root.is_aside)
        asides = {root for root in self._roots if has_own and root.is_aside and root.declared not in self._explicit}
        self._passed_over |= asides
        while self._follower.start(self._first_of(candidates)):
            self._finish()
            self._drop_bootstrap_charts()
        is_gitops = any(map(_reaches_further, self.counted()))
        while self._follower.start(root for root in self._idle() if not is_gitops or self._counts_anyway(root)):
            self._finish()
        if is_gitops:
            self._start_context(root for root in self._idle() if _CONTEXT.search(root.texts[0] if root.texts else ""))
            self._passed_over.update(tree.root for tree in self.counted() if self._is_stray(tree))
        trees = self.counted()
        return Deployed(trees, self._remarks(trees, is_gitops))

    def again(self, roots: Iterable[Root]) -> list[Tree]:
        """Renders these anew, and returns the trees that count then."""
        self._follower.start(roots)
        self._finish()
        return self.counted()

    def _finish(self) -> None:
        self._follower.finish(self.counted, self._providers)

    def counted(self) -> list[Tree]:
        """The trees whose roots no other one uses, in the order of the input."""
        started = self._follower.trees
        trees = [started[root] for root in self._roots if root in started and root not in self._passed_over]
        kept = set(_independent_of(trees))
        owners = {(tree.root.declared, folder): tree for tree in kept for folder in tree.folders}

        def lies_in_another(tree: Tree) -> bool:
            above = tree.path.parents if tree.path and len(tree.outputs) == 1 and not tree.root.entry.is_named else ()
            return any(owners.get((tree.root.declared, folder), tree) is not tree for folder in above)

        return [tree for tree in trees if tree in kept and not lies_in_another(tree)]

    @cached_property
    def _independent(self) -> list[Root]:
        kept = set(_independent_of(self._roots))
        return [root for root in self._roots if root in kept]

    @cached_property
    def _whole_folders(self) -> set[Path]:
        """A kustomization or a render command stands for all that lies below it."""
        return {root.path for root in self._roots if root.kind in ("kustomization", "command") and root.path}

    def _unreached(self, roots: Iterable[Root], counted: list[Tree]) -> list[tuple[Root, Path | None]]:
        """Those that count in no way, each with the folder that should have applied it, if there is one."""
        uses = _by_environment(counted)
        used_by_any = set().union(*uses.values())
        folders = self._whole_folders.union(*(tree.folders for tree in counted))
        kept = {tree.root for tree in counted}
        unreached = []
        for root in roots:
            used = used_by_any if root.declared is None else uses.get(root.declared, set())
            if root in kept or root.path in used or (_yields_to_shared(root) and root.path in uses.get(None, ())):
                continue
            above = root.path.parents if root.path and not root.entry.is_named else ()
            unreached.append((root, next((folder for folder in above if folder in folders), None)))
        return unreached

    def _idle(self, roots: Iterable[Root] | None = None) -> list[Root]:
        """Those that have not been rendered, and that could be alone."""
        started, idle = self._follower.trees, []
        for root, folder in self._unreached(self._independent if roots is None else roots, self.counted()):
            # A kustomization at the top of a repository does not stand for its clusters.
            is_free = folder is None or (root.may_apply_folders and folder == real(root.entry.source_folder))
            if is_free and root not in started and root not in self._passed_over:
                idle.append(root)
        return idle

    def _first_of(self, candidates: list[Root]) -> list[Root]:
        """Those that no other one seems to reach. The rest wait, and mostly turn out to be reached."""
        idle = self._idle(candidates)
        deploying = [tree for tree in self.counted() if _reaches_further(tree)]
        if any(_is_flux_cluster(tree.root) for tree in deploying):
            # Flux applies nothing that does not start from a cluster's own folder.
            idle = [root for root in idle if _is_flux_cluster(root) or not _is_flux(root) or self._is_vouched_for(root)]
        if deploying:
            idle = [root for root in idle if not _is_bootstrap_helmfile(root) or self._is_vouched_for(root)]
        others = [root for root in idle if root.kind != "helmfile"]
        idle = [root for root in idle if _is_flux_cluster(root)] or others or idle
        reachers: dict[Path, set[Path | None]] = {}
        for root in idle:
            for path in root.may_reach:
                reachers.setdefault(path, set()).add(root.path)

        def is_reached(root: Root) -> bool:
            above = (root.path, *root.path.parents) if root.path else ()
            return any(len(reachers.get(path, ())) > (root.path in reachers.get(path, ())) for path in above)

        free = [root for root in idle if not is_reached(root)]
        least = min((len(root.path.parts) for root in idle if root.path), default=0)
        return free or [root for root in idle if root.path and len(root.path.parts) == least]

    def _drop_bootstrap_charts(self) -> None:
        """A chart that only hands an environment's name to a chart with a values file for each cannot stand alone."""
        with_variants = {root.path for root in self._roots if root.variant}
        for tree in self.counted():
            is_bare = tree.root.kind == "chart" and tree.root.variant is None and not self._is_vouched_for(tree.root)
            failed = [output for output in tree.outputs if output.problems]
            if is_bare and any(with_variants & (output.used or tree.root.may_reach) for output in failed):
                self._passed_over.add(tree.root)

    def _is_vouched_for(self, root: Root) -> bool:
        return root.entry.is_named or root.kind == "command" or root.declared in self._explicit

    def _counts_anyway(self, root: Root) -> bool:
        """Beside GitOps roots: what the user named, what lies next to a root, and the sources that have none."""
        if self._is_vouched_for(root) or root.path is None:
            return True
        sources, folders, clusters = self._surroundings
        if real(root.entry.source_folder) not in sources:
            return True
        if root.declared and root.declared not in self._environments_with_roots:
            return True
        is_beside = root.kind == "plain" and root.holds_objects and root.path.parent in folders
        return is_beside or (root.kind != "chart" and root.holds_objects and cluster_folder(root.path) in clusters)

    @cached_property
    def _surroundings(self) -> tuple[set[Path], set[Path], set[Path]]:
        """The source folders that GitOps roots lie in or reach, the folders of their files, and Flux's clusters."""
        deploying = [tree for tree in self.counted() if tree.applies_folders and tree.path]
        touched = {path for tree in deploying for path in (*tree.uses, tree.path) if path}
        sources = {real(folder) for folder in {root.entry.source_folder for root in self._roots}}
        sources = {folder for folder in sources if any(path.is_relative_to(folder) for path in touched)}
        files = [(tree.root, tree.path) for tree in deploying if tree.root.kind == "plain" and tree.path]
        clusters = {cluster_folder(path) for root, path in files if _is_flux(root)}
        return sources, {path.parent for _, path in files}, set(filter(None, clusters))

    @cached_property
    def _environments_with_roots(self) -> set[str | None]:
        deploying = [tree for tree in self.counted() if tree.applies_folders]
        return {name for tree in deploying for name in (tree.root.declared, *(each.cluster for each in tree.outputs))}

    def _providers(self, names: Collection[str]) -> list[Root]:
        """The roots that may hold a source, or a ConfigMap or Secret of one of these names."""
        naming = re.compile("|".join(map(re.escape, names))) if names else None
        providers = []
        for root in self._idle():
            if root.kind in ("plain", "kustomization") and not root.is_part and not root.may_apply_folders:
                patterns = [naming, _REFERRED_TO if root.kind == "plain" else None]
                if any(pattern.search(text) for pattern in filter(None, patterns) for text in root.texts):
                    providers.append(root)
        self._context.update(providers)
        return providers

    def _start_context(self, roots: Iterable[Root]) -> None:
        chosen = [root for root in roots if root.kind == "plain" and not root.may_apply_folders]
        self._context.update(chosen)
        self._follower.start(chosen)

    def _is_stray(self, tree: Tree) -> bool:
        """Whether it was rendered for what it might hold, and holds only what no root deploys."""
        if tree.applies_folders or self._counts_anyway(tree.root):
            return False
        if tree.root not in self._context:
            return not tree.first.has_failed  # a root that does not render may be all of an environment
        has_pods = any(manifest.has_pods or manifest.is_pointer for manifest in tree.first.manifests)
        return has_pods or tree.first.has_failed or bool(tree.first.unparsed)

    def _remarks(self, trees: list[Tree], is_gitops: bool) -> list[Assumption]:
        unreached = self._unreached(self._roots, trees)
        counted_paths = {tree.path for tree in trees}
        tops = set(_independent_of([root for root, _ in unreached]))
        strays: dict[str, None] = {}
        by_folder: dict[str, dict[str, None]] = {}
        for root, folder in unreached:
            if root.path in counted_paths:
                continue
            if is_gitops or root in self._passed_over:
                if root in tops and (root.may_hold_pods or _is_broken(root)):
                    strays[str(root.entry.path)] = None
            elif folder and root.holds_objects and (folder, "command") not in self._kinds:
                by_folder.setdefault(str(root.checkout.shown(folder)), {})[str(root.entry.path)] = None
        remarks = []
        if strays:
            case = "not-deployed/unreached" if is_gitops else "not-deployed/aside"
            remarks.append(assume(case, count=len(strays), files=tuple(strays)))
        for shown, files in by_folder.items():
            remarks.append(assume("unreached-files/kustomization", folder=shown, files=tuple(files), count=len(files)))
        return remarks

    @cached_property
    def _kinds(self) -> set[tuple[Path | None, str]]:
        return {(root.path, root.kind) for root in self._roots}


def _root_of(item: Root | Tree) -> Root:
    return item.root if isinstance(item, Tree) else item


def _independent_of(items: Sequence[T]) -> list[T]:
    """One environment of podledger.toml may build on another's folder, which is still deployed."""
    kept = [items[index] for index in independent([item.path for item in items], [item.uses for item in items])]
    environments: dict[str, list[T]] = {}
    for item in items:
        if declared := _root_of(item).declared:
            environments.setdefault(declared, []).append(item)
    kept = [item for item in kept if _root_of(item).declared is None]
    used_by_shared = _by_environment(kept).get(None, set())
    for own in environments.values():
        free = [item for item in own if not (item.path in used_by_shared and _yields_to_shared(_root_of(item)))]
        kept += [free[index] for index in independent([item.path for item in free], [item.uses for item in free])]
    return kept


def _by_environment(items: Sequence[T]) -> dict[str | None, set[Path]]:
    """What those of each environment of podledger.toml use."""
    uses: dict[str | None, set[Path]] = {}
    for item in items:
        uses.setdefault(_root_of(item).declared, set()).update(item.uses)
    return uses


def _yields_to_shared(root: Root) -> bool:
    """A chart that podledger.toml gives values is deployed with them, whatever else uses it."""
    return not root.has_declared_values


def _reaches_further(tree: Tree) -> bool:
    """Whether it is a GitOps root that deploys files at hand, beyond its own."""
    if tree.root.kind == "helmfile":
        return any(path.is_dir() for path in tree.uses)
    followed = (output for output in tree.outputs if output.pointer)
    return tree.applies_folders and any(output.folders or output.used - {tree.path} for output in followed)


def _is_flux(root: Root) -> bool:
    return bool(root.hints.kinds & _FLUX_KINDS) and not root.hints.kinds & {"Application", "ApplicationSet"}


def _is_flux_cluster(root: Root) -> bool:
    if root.path is None or not _is_flux(root):
        return False
    is_bootstrapped = any(path.name == "gotk-sync.yaml" for path in (root.path, *root.uses))
    return is_bootstrapped or "FluxInstance" in root.hints.kinds or CLUSTERS in root.path.parent.parts[-4:]


def _is_bootstrap_helmfile(root: Root) -> bool:
    """It installs what Flux or Argo CD needs to start, and they take that over."""
    return root.kind == "helmfile" and any("bootstrap" in name for name in root.entry.folders)


def _is_broken(root: Root) -> bool:
    if root.kind != "plain" or not root.holds_objects or root.entry.feed is None:
        return False
    output = Output("")
    output.read(root.entry.feed)
    return bool(output.problems)
