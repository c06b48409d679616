"""The keywords that the library's questions share, checked as the command line checks its options."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict, Unpack, get_args

from podledger.api.objects import as_sources, as_states, path_or_none, texts, with_target
from podledger.model.errors import InputError, unknown
from podledger.model.target import Size, Target
from podledger.platforms.prices import Prices, parse_prices
from podledger.workspace.options import Options


class Shared(TypedDict, total=False):
    """Every question takes these. Each means what the command's option does, and podledger.toml has its default."""

    state: Any
    target: Target | None
    namespace: str | None
    selector: str | None
    include_tests: bool
    node_count: int | None
    config: str | os.PathLike[str] | None
    environment: str | None
    fetch: bool
    allow_commands: bool
    cache: bool


def options_of(
    subject: Any,
    *,
    base: str | None = None,
    fail_on: Literal["error", "warning", "note", "never"] | None = None,
    ignore: str | Iterable[str] = (),
    strict: bool | None = None,
    machines: str | os.PathLike[str] | None = None,
    size: Size = "steady",
    **shared: Unpack[Shared],
) -> Options:
    require_choice("size", size, get_args(Size))
    for name in shared.keys() - Shared.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")
    require_count("node_count", shared.get("node_count"))
    state, target, config = shared.pop("state", None), shared.pop("target", None), shared.pop("config", None)
    fields: dict[str, Any] = dict(shared)
    options = Options(
        sources=as_sources(subject),
        states=as_states(state),
        config=path_or_none(config),
        base=base,
        fail_on=fail_on,
        ignore=texts(ignore),
        strict=strict,
        machines=path_or_none(machines),
        size=size,
        **fields,
    )
    return with_target(options, target)


def prices_of(prices: Mapping[str, float | str] | None) -> Prices | None:
    return parse_prices(",".join(f"{name}={price}" for name, price in prices.items())) if prices else None


def require_count(name: str, count: int | None) -> None:
    if count is not None and (type(count) is not int or count < 0):
        raise InputError(f"{name} is not a count", "pass a whole number, 0 or more")


def require_choice(name: str, word: str, choices: Iterable[str]) -> None:
    if word not in choices:
        raise unknown(name, str(word), choices)
