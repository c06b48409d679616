"""Renders roots and follows their pointers, side by side, until nothing is left.

A pointer waits for the ConfigMaps and sources that it names for as long as something may still yield them. So what
points to folders goes first, and HelmReleases go last.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from podledger.inputs.expand import application_sets, argo, commands, flux, flux_helm, flux_operator, helm, helmfile
from podledger.inputs.expand.environments import grouped
from podledger.inputs.expand.hints import located, paths_in, tops_of
from podledger.inputs.expand.kustomize import expand_kustomization
from podledger.inputs.expand.output import Manifest, NotFollowed, Output
from podledger.inputs.expand.pointer import Known, Name, Pointer
from podledger.inputs.expand.roots import Root, Tree
from podledger.inputs.expand.workspace import Context, as_yaml
from podledger.inputs.feeds import unreadable
from podledger.inputs.system import programs
from podledger.model.errors import InputError, Problem
from podledger.model.source import descend

_LONGEST_CHAIN = 25


class _Adapter(NamedTuple):
    follow: Callable[[Pointer, Output], None]
    cluster: Callable[[Pointer], str | None]
    needs: Callable[[Pointer], list[Name]] = lambda _: []


def _own_cluster(pointer: Pointer) -> str | None:
    return pointer.manifest.cluster


_ADAPTERS = {
    "Kustomization": _Adapter(flux.follow, flux.remote_cluster, flux.needs),
    "HelmRelease": _Adapter(flux_helm.follow, flux.remote_cluster, flux_helm.needs),
    "Application": _Adapter(argo.follow, argo.destination, argo.needs),
    "ApplicationSet": _Adapter(application_sets.follow, _own_cluster, application_sets.needs),
    "FluxInstance": _Adapter(flux_operator.follow_instance, _own_cluster),
    "ResourceSet": _Adapter(flux_operator.follow_resource_set, _own_cluster, flux_operator.needs),
}


class _Waiting(NamedTuple):
    tree: Tree
    manifest: Manifest
    chain: tuple[Manifest, ...]
    """The pointers that led to it."""
    is_reapplied: bool = False
    """Whether it is the version that the pointer applies of itself."""


class _Next(NamedTuple):
    waiting: _Waiting
    pointer: Pointer
    missing: list[Name]


class Follower:
    def __init__(self, context_of: Callable[[Root], Context], progress: Callable[[str], None] | None) -> None:
        self.trees: dict[Root, Tree] = {}
        self.may_defer: Callable[[Root, str | None], bool] = lambda root, cluster: False
        """Whether what leads no further may be left unrendered, by its root and the cluster that it is sent to."""
        self._context_of = context_of
        self._progress = progress
        self._waiting: list[_Waiting] = []
        self._seen: dict[Tree, set[bytes]] = {}
        self._done = 0

    def start(self, roots: Iterable[Root]) -> bool:
        """Renders the roots alone, or again. Returns whether there were any."""
        chosen = list(roots)
        outputs = self._side_by_side([partial(self._render, root) for root in chosen])
        for root, output in zip(chosen, outputs, strict=True):
            tree = self.trees[root] = Tree(root, output)
            self._seen[tree] = set()
            self._queue(tree, output, ())
        return bool(chosen)

    def finish(self, counted: Callable[[], Sequence[Tree]], providers: Callable[[Collection[str]], list[Root]]) -> None:
        """Follows the pointers of the trees that count. `providers` gives the roots that may hold those names."""
        while self._waiting and (pending := self._pending(counted())):
            of_folders = [each for each in pending if each.waiting.manifest.kind != "HelmRelease"]
            if self._follow([each for each in of_folders if not each.missing]):
                continue
            if self.start(providers({name.name for each in of_folders or pending for name in each.missing})):
                continue
            if not self._follow(_least_in_need(of_folders)):
                self._follow([each for each in pending if not each.missing] or pending)

    def _pending(self, counted: Sequence[Tree]) -> list[_Next]:
        alive = set(counted)
        waiting = [each for each in self._waiting if each.tree in alive]
        known = _known_to(counted, {each.tree for each in waiting}) if waiting else {}
        pending = []
        for each in waiting:
            root = each.tree.root
            pointer = Pointer(each.manifest, root.checkout, self._context_of(root), known[each.tree], root.path)
            try:
                needed = _ADAPTERS[each.manifest.kind].needs(pointer)
            except InputError:
                needed = []  # following it says what is wrong
            pending.append(_Next(each, pointer, [name for name in needed if pointer.find(name) is None]))
        return pending

    def _follow(self, chosen: list[_Next]) -> bool:
        outputs = self._side_by_side([partial(self._follow_one, each) for each in chosen])
        taken = {each.waiting.manifest for each in chosen}
        self._waiting = [each for each in self._waiting if each.manifest not in taken]
        restarted = set()
        for each, output in zip(chosen, outputs, strict=True):
            tree, manifest, chain, is_reapplied = each.waiting
            if tree in restarted:
                continue
            manifest.is_followed = True
            if not is_reapplied and (own := _other_version(manifest, output)):
                # Once Flux has filled in its own variables, that version is the one that runs.
                self._waiting.append(_Waiting(tree, own, chain, is_reapplied=True))
                continue
            if not chain and tree.path in output.used:
                self._restart(tree, manifest, output)
                restarted.add(tree)
            tree.add(output)
            self._queue(tree, output, (*chain, manifest))
        return bool(chosen)

    def _restart(self, tree: Tree, pointer: Manifest, output: Output) -> None:
        """A root that applies itself, as `flux bootstrap` sets one up, counts only as it is applied."""
        tree.outputs.clear()
        self._waiting = [each for each in self._waiting if each.tree is not tree]
        self._seen[tree] = {_identity(pointer)}
        above = [folder for folder in output.folders if tree.path and tree.path.is_relative_to(folder)]
        tree.place = min(above, default=tree.place)

    def _queue(self, tree: Tree, output: Output, chain: tuple[Manifest, ...]) -> None:
        for manifest in output.manifests:
            if not manifest.is_pointer:
                continue
            keys = [(pointer.key, pointer.cluster or argo.IN_CLUSTER) for pointer in (*chain, manifest)]
            is_itself = len(keys) > 1 and keys[-1] == keys[-2]
            # A repository that installs its own FluxInstance comes back to itself by a longer way.
            if keys[-1] in keys[:-1] and any(pointer.kind == "FluxInstance" for pointer in chain):
                is_itself = True
            if not is_itself and (keys[-1] in keys[:-1] or len(chain) >= _LONGEST_CHAIN):
                names = " -> ".join(str(pointer.ref) for pointer in (*chain, manifest))
                message = f"these apply one another in a cycle: {names}"
                output.problems.append(Problem.at(manifest.source, message, "correct the path of one of them"))
            elif is_itself or (identity := _identity(manifest)) in self._seen[tree]:
                manifest.is_followed = True
            else:
                self._seen[tree].add(identity)
                self._waiting.append(_Waiting(tree, manifest, chain))

    def _side_by_side(self, jobs: Sequence[Callable[[], Output]]) -> list[Output]:
        before = self._done
        self._done += len(jobs)

        def tell(done: int) -> None:
            if self._progress:
                self._progress(f"rendering: {before + done:,} of {self._done:,}")

        return programs.side_by_side(jobs, tell) if jobs else []

    def _render(self, root: Root) -> Output:
        context = self._context_of(root)
        output = Output(context.options.namespace or "default")
        output.may_defer = self.may_defer(root, None)
        output.used |= root.uses
        _keeping_failures(partial(_render_root, root, context), output)
        return output

    def _follow_one(self, chosen: _Next) -> Output:
        manifest, adapter = chosen.waiting.manifest, _ADAPTERS[chosen.waiting.manifest.kind]
        output = Output(chosen.pointer.context.options.namespace or "default")
        output.pointer, output.cluster = manifest, adapter.cluster(chosen.pointer)
        output.may_defer = self.may_defer(chosen.waiting.tree.root, output.cluster)
        _keeping_failures(partial(adapter.follow, chosen.pointer._replace(consulted=output.consulted)), output)
        for each in output.manifests:
            each.cluster = output.cluster
        output.assumptions = [each if each.object else each.about(manifest.ref) for each in output.assumptions]
        if output.has_failed and not output.used:
            written = as_yaml(manifest.raw.get("spec")).decode()
            output.may_use = located(paths_in(written), tops_of(chosen.pointer.checkout))
        return output


def _identity(manifest: Manifest) -> bytes:
    return as_yaml([manifest.key, manifest.cluster or argo.IN_CLUSTER, manifest.raw.get("spec")])


def _other_version(pointer: Manifest, output: Output) -> Manifest | None:
    """A Flux Kustomization that applies itself, if that changes its variables."""
    for manifest in output.manifests if pointer.kind == "Kustomization" else ():
        if manifest.name == pointer.name and manifest.key == pointer.key and manifest.cluster == pointer.cluster:
            fields = [descend(each.raw, ("spec", "postBuild")) for each in (manifest, pointer)]
            return manifest if fields[0] != fields[1] else None
    return None


def _least_in_need(pending: list[_Next]) -> list[_Next]:
    """Each lacks something. These are the likeliest to yield what the others lack."""
    names = {each.waiting.manifest.name for each in pending}
    needs = [(bool(flux.depends_on(each.waiting.manifest) & names), len(each.missing)) for each in pending]
    least = min(needs, default=None)
    return [each for each, need in zip(pending, needs, strict=True) if need == least]


def _known_to(counted: Sequence[Tree], asking: set[Tree]) -> dict[Tree, Known]:
    """A tree sees those that are in every environment that it is in, so production never borrows from staging."""
    groups = grouped(counted)
    memberships: dict[Tree, frozenset[int]] = {}
    for number, group in enumerate(groups):
        for tree in group.trees:
            memberships[tree] = memberships.get(tree, frozenset()) | {number}
    by_membership: dict[frozenset[int], Known] = {}
    for membership in {memberships[tree] for tree in asking}:
        visible = [other for other in groups[min(membership)].trees if membership <= memberships[other]]
        outputs = ((other.path, output) for other in visible for output in other.outputs)
        by_membership[membership] = Known((path, each) for path, output in outputs for each in output.referable)
    return {tree: by_membership[memberships[tree]] for tree in asking}


def _keeping_failures(work: Callable[[Output], None], output: Output) -> None:
    """A failure is a value, since it counts only if its root does, and must not stop the rest."""
    try:
        work(output)
    except NotFollowed as refusal:
        output.assumptions.append(refusal.assumption)
    except InputError as error:
        output.problems += error.problems
    except OSError as error:
        output.problems.append(unreadable(error, Path("a source")))


def _render_root(root: Root, context: Context, output: Output) -> None:
    entry = root.entry
    if entry.path and root.kind == "helmfile":
        helmfile.expand(entry.path, root.variant, context, output)
    elif entry.feed is not None:
        if root.is_too_large:
            output.unparsed.append(entry.feed)
        else:
            output.read(entry.feed)
    elif entry.path and root.kind == "command":
        commands.expand(entry.path, context, output)
    elif entry.path and root.is_part:
        why = "a Component, or patches alone, count only through a kustomization that uses it"
        output.skip(entry.path, "a library chart installs nothing" if root.kind == "chart" else why)
    elif entry.path and root.kind == "chart":
        files = [str(root.checkout.shown(file)) for file in root.variant.files] if root.variant else []
        helm.expand_chart(entry.path, files, context, output)
    elif entry.path:
        expand_kustomization(entry.path, root.checkout, context, output)
