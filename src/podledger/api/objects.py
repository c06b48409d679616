"""Reading, for the library."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from podledger.inputs.mappings import as_feed, is_client_model
from podledger.inputs.settings import KIND_PATTERN
from podledger.inputs.sources import Reader, ReadOptions
from podledger.model.errors import InputError
from podledger.model.inventory import Inventory
from podledger.model.target import Target


class Objects:
    """Kubernetes objects that `load` has read, to be used as a subject or as state any number of times."""

    __slots__ = ("_inventory",)
    _inventory: Inventory

    def __len__(self) -> int:
        return len(self._inventory)

    def __repr__(self) -> str:
        return f"<{len(self)} Kubernetes objects>"


def load(
    *sources: Any,
    namespace: str | None = None,
    helm_values: Iterable[str | os.PathLike[str]] = (),
    helm_set: Iterable[str] = (),
    helm_set_string: Iterable[str] = (),
    helm_set_json: Iterable[str] = (),
    helm_set_file: Iterable[str] = (),
    release: str | None = None,
    api_versions: Iterable[str] = (),
    charts: str | os.PathLike[str] | None = None,
    fetch: bool = False,
    exclude: str | Iterable[str] = (),
    state: Any = None,
    target: Target | None = None,
    kinds_without_pods: Iterable[str] | None = None,
) -> Objects:
    """Read paths, mappings, models of the official client, or lists of these.

    A path is a file, a folder, a Helm chart or a Kustomize folder. `namespace` is for objects that name none.
    What Flux and Argo CD objects point to is read too. Charts are rendered for `state` and `target`; the options for
    them are those of the command line. `kinds_without_pods` is as the key of podledger.toml, which is its default.
    Raises `InputError` with every problem found.
    """
    declared = None if kinds_without_pods is None else list(kinds_without_pods)
    for name in declared or ():
        if not re.fullmatch(KIND_PATTERN, name):
            raise InputError(f'"{name}" names no custom kind', "write it like Dashboard.example.com or *.example.com")
    options = ReadOptions(
        namespace=namespace,
        exclude=[exclude] if isinstance(exclude, str) else list(exclude),
        kinds_without_pods=declared,
        release=release,
        values=[os.fspath(file) for file in helm_values],
        settings=list(helm_set),
        string_settings=list(helm_set_string),
        json_settings=list(helm_set_json),
        file_settings=list(helm_set_file),
        kube_version=target.kube_version if target else None,
        api_versions=list(api_versions),
        charts=[] if charts is None else [os.fspath(charts)],
        fetch=fetch,
        state=cache(lambda: state_inventory(state, namespace)),
    )
    return as_objects(_read(sources, options))


def as_objects(read: Inventory) -> Objects:
    objects = Objects()
    objects._inventory = read
    return objects


def state_inventory(given: Any, namespace: str | None = None) -> Inventory:
    """The state is of one cluster."""
    if not isinstance(given, Objects):
        return _read([] if given is None else [given], ReadOptions(namespace=namespace, separates=False))
    if given._inventory.environments:
        raise InputError("the state holds several environments", "load the folder of one")
    return given._inventory


def _read(sources: Sequence[Any], options: ReadOptions) -> Inventory:
    reader = Reader(options)
    pending, count = list(reversed(sources)), 0
    while pending:
        source = pending.pop()
        if isinstance(source, str) and "\n" in source:
            raise InputError("a string is taken as a path, and this one is text", "parse it, and pass the mappings")
        if isinstance(source, str | os.PathLike):
            reader.add(os.fspath(source))
        elif isinstance(source, Mapping) or is_client_model(source):
            count += 1
            reader.add_mapping(as_feed(source, f"<object {count}>"))
        elif isinstance(source, Iterable) and not isinstance(source, bytes):
            pending += reversed([part for part in source if part is not None])
        else:
            raise InputError(f"a {type(source).__name__} cannot be loaded", "pass a path, a mapping or a client model")
    return reader.finish()


def inventory(
    given: Any, namespace: str | None = None, state: Inventory | None = None, target: Target | None = None
) -> Inventory:
    """Of a subject, whose charts are rendered for `state` and `target` unless it is loaded already."""
    if given is None:
        return Inventory()
    if not isinstance(given, Objects):
        given = load(given, namespace=namespace, state=None if state is None else as_objects(state), target=target)
    return given._inventory  # type: ignore[no-any-return]
