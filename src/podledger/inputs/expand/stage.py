"""The way in: from what the sources hold to one Inventory, or to one for each environment."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from podledger.inputs.collector import Collector
from podledger.inputs.expand.applying import with_namespaces_joined
from podledger.inputs.expand.argo import IN_CLUSTER
from podledger.inputs.expand.checkout import Checkout
from podledger.inputs.expand.environments import grouped, name_of
from podledger.inputs.expand.following import Following
from podledger.inputs.expand.output import Manifest, Output
from podledger.inputs.expand.roots import POLICY_KINDS, Root, Tree, is_pointer
from podledger.inputs.expand.workspace import Context, Workspace
from podledger.inputs.folders import Entry, Patterns, from_sources, real
from podledger.inputs.read_options import DeclaredEnvironment, ReadOptions
from podledger.model.errors import InputError, Problem
from podledger.model.finding import Assumption, assume
from podledger.model.inventory import Inventory
from podledger.model.meta import Key


class _Part(NamedTuple):
    """An environment before its objects are checked."""

    names: tuple[str, ...]
    """Its entry in podledger.toml, its folder and its cluster, as far as each tells it from the others."""
    trees: list[Tree]
    own: list[Tree]
    declared: str | None = None
    cluster: str | None = None


def expand(entries: Sequence[Entry], options: ReadOptions) -> Inventory:
    """Raises one InputError with every problem of every environment."""
    for folder in options.charts:
        if not os.path.exists(folder):  # noqa: PTH110 (Path.exists raises on a name that is too long)
            raise InputError([Problem("no such folder of charts", "check --charts", folder)])
    checkouts = {folder: Checkout(folder) for folder in {entry.source_folder for entry in entries}}
    for checkout in checkouts.values():
        checkout.others = checkouts.values()
    stores = [real(Path(folder)) for folder in options.charts]
    roots = [Root(entry, checkouts[entry.source_folder]) for entry in entries]
    roots = [root for root in roots if not _is_in_store(root, stores)]
    with Workspace() as workspace:
        parts = [piece for part in _parts(roots, options, workspace) for piece in _by_cluster(part, options)]
        if len(parts) > 1 and not options.separates:
            parts = [_Part((), list(dict.fromkeys(tree for part in parts for tree in part.trees)), [])]
        return _inventory(parts, entries, options)


def _is_in_store(root: Root, stores: list[Path]) -> bool:
    """The charts of --charts are there to be pointed to, unless that folder is the source itself."""
    source = real(root.entry.source_folder)
    inner = [store for store in stores if not source.is_relative_to(store)]
    return root.entry.kind == "chart" and any(root.path and root.path.is_relative_to(store) for store in inner)


def _parts(roots: list[Root], options: ReadOptions, workspace: Workspace) -> Iterator[_Part]:
    """Each declared environment gets a run of its own, since what it shares is rendered for its target."""
    owners = _owners(roots, options.environments)
    declared = [each for each in options.environments if any(each.name in names for names in owners.values())]

    @cache
    def context(name: str | None) -> Context:
        chosen = next((options.for_environment(each) for each in declared if each.name == name), options)
        return Context(workspace, chosen, chosen.state(), options.is_excluded())

    def context_in(name: str | None, root: Root) -> Context:
        return context(name if name in owners[root] or not owners[root] else owners[root][0])

    has_others = not declared
    for environment in declared:
        trees = Following(roots, partial(context_in, environment.name)).run()
        others = {tree for part in _undeclared(trees, owners) for tree in part.own}
        has_others = has_others or bool(others)
        own = [tree for tree in trees if environment.name in owners[tree.root]]
        kept = [tree for tree in trees if tree in own or not (owners[tree.root] or tree in others)]
        for part in _by_folder(kept) if own else ():
            yield part._replace(names=(environment.name, *part.names), declared=environment.name, own=part.own or own)
    if has_others:
        trees = Following(roots, partial(context_in, None)).run()
        yield from _undeclared(trees, owners) if declared else _by_folder(trees)


def _owners(roots: list[Root], environments: Sequence[DeclaredEnvironment]) -> dict[Root, list[str]]:
    owners: dict[Root, list[str]] = {root: [] for root in roots}
    for environment in environments:
        takes_all = any(glob in (".", "./") for glob in environment.paths)
        patterns = Patterns(["*"] if takes_all else environment.paths or [environment.name], environment.folder)
        owned = [root for root in roots if root.entry.path and (takes_all or patterns.match(root.entry.path))]
        if not owned and environment.values and not environment.paths:
            owned = [root for root in roots if root.entry.kind == "chart"]
        for root in owned:
            owners[root].append(environment.name)
    return owners


def _undeclared(trees: list[Tree], owners: dict[Root, list[str]]) -> list[_Part]:
    parts = [part for part in _by_folder(trees) if part.names and not any(owners[tree.root] for tree in part.own)]
    return [part._replace(trees=[tree for tree in part.trees if not owners[tree.root]]) for part in parts]


def _by_folder(trees: list[Tree]) -> list[_Part]:
    groups = grouped(trees)
    if len(groups) == 1:
        return [_Part((), trees, [])]
    return [_Part((str(group.own[0].root.checkout.shown(name_of(group))),), group.trees, group.own) for group in groups]


def _by_cluster(part: _Part, options: ReadOptions) -> list[_Part]:
    """What Argo CD or Flux sends to different clusters is never added up."""
    clusters = _clusters(part)
    if not options.separates or not clusters:
        return [part]
    names = {each.name for each in options.environments}
    parts = []
    for cluster in clusters:
        piece = part._replace(declared=cluster) if cluster in names and part.declared is None else part
        parts.append(piece._replace(names=(*part.names, cluster), cluster=cluster) if len(clusters) > 1 else piece)
    return parts


def _clusters(part: _Part) -> list[str]:
    """Those that get Pods or a policy, or that would if all had been followed."""
    clusters: dict[str, None] = {}
    for output in _outputs(part):
        has_pods = any(manifest.has_pods for manifest in output.manifests)
        has_policy = any(manifest.kind in POLICY_KINDS for manifest in output.manifests)
        if has_pods or (output.cluster and (has_policy or (output.assumptions and not output.manifests))):
            clusters[output.cluster or IN_CLUSTER] = None
    return list(clusters)


def _outputs(part: _Part) -> list[Output]:
    return [output for tree in part.trees for output in tree.outputs]


def _inventory(parts: list[_Part], entries: Sequence[Entry], options: ReadOptions) -> Inventory:
    environments: dict[str, Inventory] = {}
    problems: dict[Problem, None] = {}
    for part in parts:
        collector = options.collector()
        _collect(part, collector)
        problems.update(dict.fromkeys(collector.problems))
        if not problems:
            inventory = collector.finish()
            inventory.declared_environment, inventory.destination = part.declared, part.cluster
            inventory.roots = from_sources((tree.place for tree in part.own or part.trees), entries)
            environments[": ".join(part.names)] = inventory
    if problems:
        raise InputError(problems)
    if len(environments) == 1:
        return inventory
    whole = Inventory()
    whole.environments = environments
    if environments:
        whole.assumptions.append(assume("environments", count=len(environments)))
    return whole


def _collect(part: _Part, collector: Collector) -> None:
    others = set(_clusters(part)) - {part.cluster} if part.cluster else set()
    namespace = collector.namespace
    applied: dict[Key, Manifest] = {}
    own = [output for output in _outputs(part) if output.cluster not in others]
    joined = with_namespaces_joined(manifest for output in own for manifest in output.manifests)
    helm_versions = {output.helm_version for output in own if output.helm_version}
    collector.remark((), [assume("helm-version", version=version) for version in helm_versions])
    for output in _outputs(part):
        collector.problems += output.problems
        if output.cluster not in others:
            collector.remark(output.findings, output.assumptions)
        for written in output.manifests:
            manifest = joined.get(written, written)
            if manifest is None or _destination(written) in others:
                continue
            collector.namespace = manifest.default_namespace
            if manifest.is_followed:
                collector.add_followed(manifest.raw, manifest.source)
            else:
                collector.add(manifest.raw, manifest.source, manifest.in_folder)
                collector.remark((), _overridden(manifest, applied))
        collector.namespace = namespace
        for feed in output.unparsed:
            feed.read_into(collector)


def _destination(manifest: Manifest) -> str | None:
    """None for what every cluster gets. Pods that nothing sends elsewhere run where Argo CD does."""
    if is_pointer(manifest):
        return None
    return manifest.cluster or (IN_CLUSTER if manifest.has_pods else None)


def _overridden(manifest: Manifest, applied: dict[Key, Manifest]) -> list[Assumption]:
    """Two pointers that fight over a workload in one cluster take turns, and only the last one's is judged."""
    origin = manifest.source.document.origin
    if not (origin and origin.declared_by and manifest.name and manifest.has_pods):
        return []
    earlier, applied[manifest.key] = applied.get(manifest.key), manifest
    if earlier is None or earlier.raw.get("spec") == manifest.raw.get("spec"):
        return []
    return [assume("applied-twice", manifest.ref, file=earlier.source.file)]
