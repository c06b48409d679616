"""Reading, for the library."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from podledger.inputs.mappings import is_client_model, read_mapping
from podledger.inputs.settings import KIND_PATTERN
from podledger.inputs.sources import Reader, ReadOptions
from podledger.model.errors import InputError
from podledger.model.inventory import Inventory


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
    kinds_without_pods: Iterable[str] | None = None,
) -> Objects:
    """Read paths, mappings, models of the official client, or lists of these.

    A path is a file, a folder, a Helm chart or a Kustomize folder. `namespace` is for objects that name none.
    `kinds_without_pods` is as the key of podledger.toml, which is its default. Raises `InputError` with every problem
    found.
    """
    declared = None if kinds_without_pods is None else list(kinds_without_pods)
    for name in declared or ():
        if not re.fullmatch(KIND_PATTERN, name):
            raise InputError(f'"{name}" names no custom kind', "write it like Dashboard.example.com or *.example.com")
    reader = Reader(
        ReadOptions(
            namespace=namespace,
            values=[os.fspath(f) for f in helm_values],
            settings=list(helm_set),
            kinds_without_pods=declared,
        )
    )
    pending, count = list(reversed(sources)), 0
    while pending:
        source = pending.pop()
        if isinstance(source, str) and "\n" in source:
            raise InputError("a string is taken as a path, and this one is text", "parse it, and pass the mappings")
        if isinstance(source, str | os.PathLike):
            reader.read(os.fspath(source))
        elif isinstance(source, Mapping) or is_client_model(source):
            count += 1
            read_mapping(source, f"<object {count}>", reader.collector)
        elif isinstance(source, Iterable) and not isinstance(source, bytes):
            pending += reversed([part for part in source if part is not None])
        else:
            raise InputError(f"a {type(source).__name__} cannot be loaded", "pass a path, a mapping or a client model")
    loaded = Objects()
    loaded._inventory = reader.finish()
    return loaded


def inventory(given: Any) -> Inventory:
    if given is None:
        return Inventory()
    return (given if isinstance(given, Objects) else load(given))._inventory
