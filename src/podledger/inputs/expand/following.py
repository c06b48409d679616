"""Renders the roots and follows their pointers, side by side, until nothing is left.

The order matters twice. What points to folders goes first, so that a folder is seldom built alone only to be dropped.
And a pointer waits for the ConfigMaps and sources that it names for as long as something may still yield them.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from pathlib import Path
from typing import NamedTuple

from podledger.inputs.expand import application_sets, argo, flux, flux_helm, flux_operator, helm, kustomize
from podledger.inputs.expand.environments import grouped
from podledger.inputs.expand.output import Manifest, NotFollowed, Output
from podledger.inputs.expand.pointer import Known, Name, Pointer
from podledger.inputs.expand.roots import Root, Tree, independent, is_pointer
from podledger.inputs.expand.workspace import Context, as_yaml
from podledger.inputs.feeds import unreadable
from podledger.model.errors import InputError, Problem
from podledger.model.finding import assume

_LONGEST_CHAIN = 25
_HELMFILE_ADVICE = "pipe its output in: helmfile template | podledger"
_HELMFILE_TEXT = re.compile(r"^releases:\s*\n(\s*(#.*)?\n)*\s*- ", re.MULTILINE)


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


class _Candidate(NamedTuple):
    waiting: _Waiting
    pointer: Pointer
    missing: list[Name]


class Following:
    def __init__(self, roots: Sequence[Root], context_of: Callable[[Root], Context]) -> None:
        self._roots = roots
        self._context_of = context_of
        self._trees: dict[Root, Tree] = {}
        self._waiting: list[_Waiting] = []
        self._seen: dict[Tree, set[bytes]] = {}
        self._kustomizations = {root.path for root in roots if root.entry.kind == "kustomization" and root.path}
        self._done = 0

    def run(self) -> list[Tree]:
        """Those that count, in the order of the input. What nothing applies is named in trees with no manifest."""
        while self._step():
            pass
        counted = self._counted()
        return [*counted, *self._not_applied(counted)]

    def _step(self) -> bool:
        counted = self._counted()
        idle = self._idle(counted)
        candidates = self._candidates(counted)
        of_folders = [each for each in candidates if each.waiting.manifest.kind != "HelmRelease"]
        missing = {name.name for each in of_folders for name in each.missing}
        may_provide = [root for root in idle if root.entry.kind != "chart"]
        return (
            self._follow([each for each in of_folders if not each.missing])
            or self._start(root for root in idle if root.entry.kind == "plain" and root.applies_folders)
            or self._start(root for root in idle if root.applies_folders)
            or self._start(root for root in may_provide if any(name in (root.text or "") for name in missing))
            or self._follow(_least_in_need(of_folders))
            or self._start(may_provide)
            or self._follow([each for each in candidates if not each.missing])
            or self._follow(candidates)
            or self._start(idle)
        )

    def _counted(self) -> list[Tree]:
        trees = [self._trees[root] for root in self._roots if root in self._trees]
        trees = [trees[index] for index in independent([tree.path for tree in trees], [tree.uses for tree in trees])]
        owners = {folder: tree for tree in trees for folder in tree.folders}

        def lies_in_another(tree: Tree) -> bool:
            above = tree.path.parents if tree.path and len(tree.outputs) == 1 and not tree.root.entry.is_named else ()
            return any(owners.get(folder, tree) is not tree for folder in above)

        return [tree for tree in trees if not lies_in_another(tree)]

    def _unused(self, counted: list[Tree]) -> Iterable[tuple[Root, Path | None]]:
        """The roots that nothing counts, each with the folder that should have applied it, if there is one."""
        used = {path for tree in counted for output in tree.outputs for path in (*output.used, *output.passed_over)}
        folders = self._kustomizations.union(*(tree.folders for tree in counted))
        kept = {tree.root for tree in counted}
        for root in self._roots:
            if root not in kept and root.path not in used:
                above = root.path.parents if root.path and not root.entry.is_named else ()
                yield root, next((folder for folder in above if folder in folders), None)

    def _idle(self, counted: list[Tree]) -> list[Root]:
        roots = [root for root, folder in self._unused(counted) if folder is None and root not in self._trees]
        return [roots[index] for index in independent([root.path for root in roots], [root.uses for root in roots])]

    def _not_applied(self, counted: list[Tree]) -> Iterable[Tree]:
        by_folder: dict[Path, list[Root]] = {}
        for root, folder in self._unused(counted):
            if folder and root.holds_objects:
                by_folder.setdefault(folder, []).append(root)
        for folder, roots in by_folder.items():
            output = Output("")
            files = tuple(str(root.entry.path) for root in roots)
            shown = str(roots[0].checkout.shown(folder))
            case = "unreached-files/kustomization" if folder in self._kustomizations else "unreached-files/folder"
            output.assumptions.append(assume(case, folder=shown, files=files, count=len(files)))
            yield Tree(roots[0], output)

    def _candidates(self, counted: list[Tree]) -> list[_Candidate]:
        alive = set(counted)
        waiting = [each for each in self._waiting if each.tree in alive]
        known = _known_to(counted, {each.tree for each in waiting}) if waiting else {}
        candidates = []
        for each in waiting:
            root = each.tree.root
            pointer = Pointer(each.manifest, root.checkout, self._context_of(root), known[each.tree], root.path)
            try:
                needed = _ADAPTERS[each.manifest.kind].needs(pointer)
            except InputError:
                needed = []  # following it says what is wrong
            candidates.append(_Candidate(each, pointer, [name for name in needed if pointer.find(name) is None]))
        return candidates

    def _start(self, roots: Iterable[Root]) -> bool:
        chosen = list(roots)
        jobs = [(partial(_render_root, root, self._context_of(root)), self._context_of(root)) for root in chosen]
        for root, output in zip(chosen, self._side_by_side(jobs), strict=True):
            tree = self._trees[root] = Tree(root, output)
            self._seen[tree] = set()
            self._queue(tree, output, ())
        return bool(chosen)

    def _follow(self, candidates: list[_Candidate]) -> bool:
        outputs = self._side_by_side(
            [(partial(_follow_pointer, each.pointer), each.pointer.context) for each in candidates]
        )
        taken = {each.waiting.manifest for each in candidates}
        self._waiting = [each for each in self._waiting if each.manifest not in taken]
        restarted = set()
        for candidate, output in zip(candidates, outputs, strict=True):
            tree, manifest, chain = candidate.waiting
            if tree in restarted:
                continue
            manifest.is_followed = True
            if not chain and tree.path in output.used:
                self._restart(tree, manifest, output)
                restarted.add(tree)
            else:
                tree.outputs.append(output)
            self._queue(tree, output, (*chain, manifest))
        return bool(candidates)

    def _restart(self, tree: Tree, pointer: Manifest, output: Output) -> None:
        """A root that applies itself, as `flux bootstrap` sets one up, counts only as it is applied."""
        tree.outputs = [output]
        self._waiting = [each for each in self._waiting if each.tree is not tree]
        self._seen[tree] = {_identity(pointer)}
        above = [folder for folder in output.folders if tree.path and tree.path.is_relative_to(folder)]
        tree.place = min(above, default=tree.place)

    def _queue(self, tree: Tree, output: Output, chain: tuple[Manifest, ...]) -> None:
        for manifest in filter(is_pointer, output.manifests):
            keys = [(pointer.key, pointer.cluster or argo.IN_CLUSTER) for pointer in (*chain, manifest)]
            is_itself = len(keys) > 1 and keys[-1] == keys[-2]
            # A repository that installs its own FluxInstance comes back to itself by a longer way.
            if keys[-1] in keys[:-1] and any(pointer.kind == "FluxInstance" for pointer in chain):
                is_itself = True
            if not is_itself and (keys[-1] in keys[:-1] or len(chain) >= _LONGEST_CHAIN):
                names = " -> ".join(str(pointer.ref) for pointer in (*chain, manifest))
                message = f"these apply one another in a cycle: {names}"
                output.problems.append(Problem.at(manifest.source, message, "correct the path of one of them"))
            elif is_itself or _identity(manifest) in self._seen[tree]:
                manifest.is_followed = True
            else:
                self._seen[tree].add(_identity(manifest))
                self._waiting.append(_Waiting(tree, manifest, chain))

    def _side_by_side(self, jobs: Sequence[tuple[Callable[[Output], None], Context]]) -> list[Output]:
        if not jobs:
            return []
        progress, total = jobs[0][1].options.progress, self._done + len(jobs)
        pool = ThreadPoolExecutor(_processors())
        try:
            results = [pool.submit(_guarded, work, context) for work, context in jobs]
            if progress:
                progress(f"rendering: {self._done:,} of {total:,}")
            for _ in as_completed(results):
                self._done += 1
                if progress:
                    progress(f"rendering: {self._done:,} of {total:,}")
            return [result.result() for result in results]
        finally:
            pool.shutdown(cancel_futures=True)


def _processors() -> int:
    """At least two, since a download or a starting program mostly waits."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(max(count, 2), 16)


def _identity(manifest: Manifest) -> bytes:
    return as_yaml([manifest.key, manifest.cluster or argo.IN_CLUSTER, manifest.raw.get("spec")])


def _least_in_need(candidates: list[_Candidate]) -> list[_Candidate]:
    """Each lacks something. These are the likeliest to yield what the others lack."""
    names = {each.waiting.manifest.name for each in candidates}

    def need(candidate: _Candidate) -> tuple[bool, int]:
        return bool(flux.depends_on(candidate.waiting.manifest) & names), len(candidate.missing)

    least = min(map(need, candidates), default=None)
    return [each for each in candidates if need(each) == least]


def _known_to(counted: list[Tree], asking: set[Tree]) -> dict[Tree, Known]:
    """A tree sees those that are in every environment that it is in, so production never borrows from staging."""
    groups = [set(group.trees) for group in grouped(counted)]
    by_membership: dict[tuple[bool, ...], Known] = {}
    known = {}
    for tree in asking:
        membership = tuple(tree in group for group in groups)
        if membership not in by_membership:
            own = [group for group in groups if tree in group]
            visible = [other for other in counted if all(other in group for group in own)]
            by_membership[membership] = Known((other.path, each) for other in visible for each in other.manifests())
        known[tree] = by_membership[membership]
    return known


def _guarded(work: Callable[[Output], None], context: Context) -> Output:
    """A failure is kept in the output, since it counts only if its root does."""
    output = Output(context.options.namespace or "default")
    _keeping_failures(work, output)
    return output


def _keeping_failures(work: Callable[[Output], None], output: Output) -> None:
    try:
        work(output)
    except NotFollowed as refusal:
        output.assumptions.append(refusal.assumption)
    except InputError as error:
        output.problems += error.problems
    except OSError as error:
        output.problems.append(unreadable(error, Path("a source")))


def _follow_pointer(pointer: Pointer, output: Output) -> None:
    adapter = _ADAPTERS[pointer.manifest.kind]
    _keeping_failures(partial(adapter.follow, pointer), output)
    output.cluster = adapter.cluster(pointer)
    for manifest in output.manifests:
        manifest.cluster = output.cluster
    output.assumptions = [each if each.object else each.about(pointer.manifest.ref) for each in output.assumptions]


def _render_root(root: Root, context: Context, output: Output) -> None:
    entry = root.entry
    if entry.path and (entry.kind == "helmfile" or _is_helmfile(root)):
        if entry.is_named:
            raise InputError([Problem("this is a helmfile", _HELMFILE_ADVICE, str(entry.path))])
        output.assumptions.append(assume("not-followed/helmfile", file=str(entry.path)))
    elif entry.feed is not None:
        if root.text is None:
            output.unparsed.append(entry.feed)
        else:
            output.read(entry.feed)
    elif entry.path and entry.kind == "chart":
        helm.expand_chart(entry.path, context, output)
    elif entry.path and root.is_component:
        output.used |= root.uses
        output.skip(entry.path, "a Component counts only through a kustomization that uses it")
    elif entry.path:
        kustomize.expand_kustomization(entry.path, root.checkout, context, output)


def _is_helmfile(root: Root) -> bool:
    """One that goes by another name."""
    text = root.text or ""
    is_in_its_folder = root.path is not None and "helmfile" in str(root.entry.path)
    return (
        root.entry.kind == "plain"
        and not root.holds_objects
        and bool(_HELMFILE_TEXT.search(text))
        and (is_in_its_folder or "chart:" in text)
    )
