"""Asks a question once for each environment, so that `analysis` knows of one cluster only."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TypeAlias, TypeVar

from msgspec.structs import replace

from podledger.model.errors import InputError
from podledger.model.inventory import Inventory
from podledger.reports.base import BaseReport

T = TypeVar("T")
ByEnvironment: TypeAlias = Mapping[str | None, T]
"""Input that is one environment has the one key None."""


def for_each(cases: ByEnvironment[T], question: Callable[[T], BaseReport]) -> BaseReport:
    if None in cases:
        return question(cases[None])
    from podledger.reports.environments import JoinedReport

    reports = {}
    for name, case in cases.items():
        try:
            reports[str(name)] = question(case)
        except InputError as error:
            raise InputError(replace(each, message=f"in {name}: {each.message}") for each in error.problems) from None
    return JoinedReport(reports)


def sides_of(old: Inventory | None, new: Inventory) -> dict[str | None, tuple[Inventory | None, Inventory]]:
    """For `diff`. With no `old`, each environment is compared with the state."""
    if old is None:
        return {name: (None, after) for name, after in new.by_environment().items()}
    return dict(paired(old, new))


def paired(old: Inventory, new: Inventory) -> dict[str | None, tuple[Inventory, Inventory]]:
    """Each environment's old and new side. One that was added or removed has an empty side.

    They go by the files that they share, since a name holds the source's own path, and one environment has no name.
    """
    befores, afters = old.by_environment(), new.by_environment()
    if None in befores and None in afters:
        return {None: (old, new)}
    likeness = {(was, name): _likeness(befores[was], afters[name]) for was in befores for name in afters}
    if not any(likeness.values()) and old and new:
        # A side from elsewhere, such as one rendered file, stands against every environment.
        if None in befores:
            return {name: (old, after) for name, after in afters.items()}
        if None in afters:
            return {name: (before, new) for name, before in befores.items()}
    partners: dict[str | None, str | None] = {}
    for was, name in sorted(likeness, key=lambda pair: -likeness[pair]):
        if likeness[was, name] and name not in partners and was not in partners.values():
            partners[name] = was
    removed = [was for was in befores if was not in partners.values() and befores[was]]
    added = [name for name in afters if name not in partners and afters[name]]
    if len(removed) == len(added) == 1:  # renamed
        partners[added.pop()] = removed.pop()

    pairs: dict[str | None, tuple[Inventory, Inventory]] = {}
    for name, after in afters.items():
        if name in partners:
            pairs[name or partners[name]] = befores[partners[name]], after
        elif after:
            pairs[name or "new"] = Inventory(), after
    for was in removed:
        gone = Inventory()
        gone.declared_environment = befores[was].declared_environment
        pairs[was or "old"] = befores[was], gone
    return pairs


def _likeness(before: Inventory, after: Inventory) -> float:
    for mark in ("declared_environment", "destination"):
        marks = {getattr(before, mark), getattr(after, mark)}
        if None not in marks and len(marks) > 1:
            return 0
    shared = len(before.roots & after.roots) / max(1, len(before.roots | after.roots))
    return shared + bool(before.declared_environment and after.declared_environment)
