"""The numbers of `data/operators.toml`."""

from __future__ import annotations

import tomllib
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from podledger.model.pod import Resources
from podledger.model.quantity import Milli, parse


class Operator(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    version: str
    source: str
    not_in_pods: str = ""
    defaults_templates: bool = False
    """Its webhook writes defaults into the Pod template of the object itself."""
    containers: dict[str, Resources] = {}
    amounts: dict[str, Milli] = {}
    settings: dict[str, str] = {}
    unconfirmed: dict[str, str] = {}


@cache
def operators() -> dict[str, Operator]:
    data = tomllib.loads((Path(__file__).parent / "data" / "operators.toml").read_text("utf-8"))
    return msgspec.convert(data, dict[str, Operator], dec_hook=lambda _, text: parse(text))
