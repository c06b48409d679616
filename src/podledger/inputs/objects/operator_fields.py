"""Finds the fields of an operator's spec that no rule evaluates, and that are not known to be of no bearing."""

from __future__ import annotations

import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import Struct

from podledger.model import operators


@cache
def fields_of_no_bearing() -> dict[str, frozenset[str]]:
    """Returns them by `module.Class`, or by `module.Class.field` for a mapping that has no record."""
    sections = tomllib.loads(Path(operators.__file__).with_name("fields.toml").read_text("utf-8"))
    return {
        f"{module}.{name}": frozenset(fields.split())
        for module, classes in sections.items()
        for name, fields in classes.items()
    }


def not_evaluated(spec: Struct, written: Any) -> tuple[str, ...]:
    """Returns their paths from `spec`, without the indexes of lists. `spec` was decoded from `written`."""
    return tuple(sorted(set(_unclassed(spec, written, "spec"))))


def _unclassed(record: Any, written: Any, path: str) -> Iterator[str]:
    if isinstance(record, tuple) and isinstance(written, list):
        # A record has its lists without their nulls.
        for item, part in zip(record, (part for part in written if part is not None), strict=False):
            yield from _unclassed(item, part, f"{path}[]")
    # A Pod's own parts are classed with a Pod's fields, and of a record without fields only the presence counts.
    if not (isinstance(record, Struct) and isinstance(written, dict) and record.__struct_fields__):
        return
    classes = _class_names(type(record))
    if not classes:
        return
    table = fields_of_no_bearing()
    attributes = dict(zip(record.__struct_encode_fields__, record.__struct_fields__, strict=True))
    for key, value in written.items():
        if key in attributes:
            yield from _unclassed(getattr(record, attributes[key]), value, f"{path}.{key}")
        elif value in (None, "", []) or any(key in table.get(name, ()) for name in classes):
            continue
        elif within := next((table[f"{name}.{key}"] for name in classes if f"{name}.{key}" in table), None):
            for mapping in value if isinstance(value, list) else [value]:
                parts = mapping.items() if isinstance(mapping, dict) else ()
                yield from (f"{path}.{key}.{name}" for name, part in parts if name not in within and part is not None)
        else:
            yield f"{path}.{key}"


@cache
def _class_names(record_type: type) -> list[str]:
    """Returns the table's names of an operator's record, and of those that it extends."""
    prefix = f"{operators.__name__}."
    own = (base for base in record_type.__mro__ if base.__module__.startswith(prefix))
    return [f"{base.__module__.removeprefix(prefix)}.{base.__name__}" for base in own]
