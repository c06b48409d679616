"""The way in: from what the sources hold to one Inventory, or to one for each environment."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from podledger.inputs.expand import commands
from podledger.inputs.expand.checkout import Checkout
from podledger.inputs.expand.collecting import Collection
from podledger.inputs.expand.declared import in_environments
from podledger.inputs.expand.deferring import Leaves
from podledger.inputs.expand.discovery import Discovery
from podledger.inputs.expand.focus import Focus
from podledger.inputs.expand.following import Follower
from podledger.inputs.expand.naming import is_a_guess
from podledger.inputs.expand.parts import Part, parts_of
from podledger.inputs.expand.render_cache import RenderCache
from podledger.inputs.expand.replay import Replay
from podledger.inputs.expand.roots import Root, Tree
from podledger.inputs.expand.values_files import BARE
from podledger.inputs.expand.workspace import Context, RenderWorkspace
from podledger.inputs.folders import Entry, from_sources, real, remembering_real_paths
from podledger.inputs.read_options import ReadOptions
from podledger.model.errors import InputError, Problem
from podledger.model.finding import Assumption, assume
from podledger.model.inventory import Inventory


def expand(entries: Sequence[Entry], options: ReadOptions) -> Inventory:
    """Raises one InputError with the problems of the sources that give nothing."""
    for folder in options.charts:
        if not os.path.exists(folder):  # noqa: PTH110 (Path.exists raises on a name that is too long)
            raise InputError([Problem("no such folder of charts", "check --charts", folder)])
    with (
        remembering_real_paths(),
        RenderCache(options.rendered, options.cache) as kept,
        RenderWorkspace(kept) as workspace,
    ):
        return _Expansion(entries, options, workspace).run()


class _Expansion:
    def __init__(self, entries: Sequence[Entry], options: ReadOptions, workspace: RenderWorkspace) -> None:
        self._entries = [*entries, *commands.entries(options)]
        self._options = options
        self._workspace = workspace
        self._roots = in_environments(self._find_roots(), options)
        self._context = cache(self._make_context)
        self._leaves = Leaves(self._roots, options.change)

    def _find_roots(self) -> list[Root]:
        checkouts = {folder: Checkout(folder) for folder in {entry.source_folder for entry in self._entries}}
        for checkout in checkouts.values():
            checkout.others = checkouts.values()
        stores = [real(Path(folder)) for folder in self._options.charts]
        roots = [Root(entry, checkouts[entry.source_folder], self._workspace) for entry in self._entries]
        by_command = {root.path for root in roots if root.kind == "command"}
        roots = [root for root in roots if root.kind == "command" or root.path not in by_command]
        return [root for root in roots if not _is_in_store(root, stores)]

    def _make_context(self, declared: str | None) -> Context:
        options = self._options
        own = next((options.for_environment(each) for each in options.environments if each.name == declared), options)
        return Context(self._workspace, own, own.state(), options.is_excluded(), self._leaves)

    def run(self) -> Inventory:
        change = self._options.change
        if change and change.replay:
            parts = change.replay.parts_from(self._roots, self._discovery(self._roots)[0])
            if parts is not None:
                return self._inventory(parts, [], change.replay.untouched)
        if change is not None:
            follower, discovery = self._discovery(self._roots)
            focus = Focus(change, follower, discovery, self._options)
            if focused := focus.parts(discovery.run().trees):
                replay = Replay(focused[0], [part.name for part in focused[1]])
                inventory = self._inventory(focused[0], [], replay.untouched)
                inventory.replay = replay
                return inventory
        trees, assumptions = self._discovery(self._roots)[1].run()
        return self._inventory(parts_of(trees, self._options), assumptions, [])

    def _discovery(self, roots: Sequence[Root]) -> tuple[Follower, Discovery]:
        for declared in {root.declared for root in roots}:
            self._context(declared)  # reads its state, which must not happen in two threads
        follower = Follower(lambda root: self._context(root.declared), self._options.progress)
        explicit = {each.name for each in self._options.environments if each.paths or each.values}
        return follower, Discovery(roots, follower, explicit)

    def _for_its_table(self, part: Part) -> Part:
        """What an environment of podledger.toml shares with others is rendered again, for its own target."""
        foreign = [tree for tree in part.group.trees if tree.root.declared != part.declared]
        if part.declared is None or not foreign:
            return part
        own, common = self._context(part.declared), self._context(None)
        if _same_target(own, common) and not any(len(tree.outputs) > 1 for tree in foreign if part.group.own):
            return part
        follower = Follower(lambda root: own, self._options.progress)
        follower.may_defer = lambda root, cluster: cluster in part.other_clusters
        declared = next(each for each in self._options.environments if each.name == part.declared)
        roots = {tree: tree.root.varied(tree.root.variant, declared) for tree in foreign}
        follower.start(roots.values())

        def trees() -> list[Tree]:
            return [follower.trees[roots[tree]] if tree in roots else tree for tree in part.group.trees]

        follower.finish(trees, lambda names: [])
        return part._replace(group=part.group.with_trees(trees()))

    def _inventory(self, parts: list[Part], assumptions: list[Assumption], untouched: Sequence[str]) -> Inventory:
        environments: dict[str, Inventory] = {}
        problems: list[Problem] = []
        tolerated: list[Problem] = []
        for part in parts:
            if self._options.progress and part.name:
                self._options.progress(f"reading {part.name}")
            collection = Collection(self._for_its_table(part), self._options, self._workspace)
            environments[part.name] = self._described(collection.inventory(), part)
            problems += collection.problems
            tolerated += collection.tolerated
        inventories = list(environments.values())
        lacks = [each.assumption for inventory in inventories for each in inventory.unrendered]
        if not any(inventory.objects for inventory in inventories) and all(lack.id == "not-rendered" for lack in lacks):
            problems += tolerated  # the sources give nothing at all
        if problems:
            raise InputError(dict.fromkeys(problems))
        groups = list({part.group: None for part in parts})
        if len(groups) > 1 and (guessed := [part.name for part in parts if is_a_guess(part.group, groups)]):
            assumptions = [*assumptions, assume("layout-ambiguous", names=tuple(guessed))]
        if untouched:
            assumptions = [*assumptions, assume("base-untouched", names=tuple(untouched))]
        for inventory in inventories:
            inventory.assumptions += assumptions
        if len(environments) == 1 and not untouched:
            return inventories[0]
        whole = Inventory()
        whole.environments = {name: each for name, each in environments.items() if each} or environments
        whole.is_partial = bool(untouched)
        if len(environments) > 1:
            whole.assumptions.append(assume("environments", count=len(environments)))
        return whole

    def _described(self, inventory: Inventory, part: Part) -> Inventory:
        own = part.group.own or part.group.trees
        inventory.declared_environment, inventory.destination = part.declared, part.cluster
        names = (tree.root.variant.name for tree in part.group.own if tree.root.variant)
        inventory.variant = next((name for name in names if name != BARE.name), None)
        variants = [tree for tree in part.group.own if tree.root.variant and tree.root.kind == "chart"]
        for root in (tree.root for tree in variants if tree.root.variant and tree.root.variant.name != BARE.name):
            if root.variant and root.variant.name not in part.name.split(": "):
                inventory.values_files += [str(root.checkout.shown(file)) for file in root.variant.files]
        inventory.roots = from_sources((tree.place for tree in own), self._entries)
        places = [*part.group.folders, *(tree.path for tree in part.group.own if tree.root.variant and tree.path)]
        inventory.folders = [str(own[0].root.checkout.shown(place)) for place in dict.fromkeys(places)]
        deploying = [tree for tree in own if tree.applies_folders or tree.root.may_hold_pods]
        inventory.root_paths = [str(tree.root.entry.path) for tree in deploying if tree.path]
        return inventory


def _same_target(one: Context, other: Context) -> bool:
    fields = ("namespace", "kube_version", "release", "values")
    return one.state is other.state and all(
        getattr(one.options, name) == getattr(other.options, name) for name in fields
    )


def _is_in_store(root: Root, stores: list[Path]) -> bool:
    """The charts of --charts are there to be pointed to, unless that folder is the source itself."""
    if root.entry.kind != "chart" or not stores:
        return False
    source = real(root.entry.source_folder)
    return any(root.path and root.path.is_relative_to(store) for store in stores if not source.is_relative_to(store))
