"""The options of one environment, and `--environment`."""

from __future__ import annotations

from copy import copy
from typing import TYPE_CHECKING, TypeVar

import click
from click.core import ParameterSource

from podledger.inputs.settings import EnvironmentSettings
from podledger.model.errors import InputError, unknown

if TYPE_CHECKING:
    from podledger.cli.given import Given

T = TypeVar("T")


def with_defaults(given: Given, table: EnvironmentSettings) -> Given:
    defaults = {
        "states": None if given.cluster else table.state or None,
        "context": table.context if given.cluster else None,
        "release": table.release,
        "namespace": table.namespace,
        "node_count": table.node_count,
        "kube_version": table.kube_version,
    }
    own = copy(given)
    for name, value in defaults.items():
        if value is not None and not _is_given(name):
            setattr(own, name, value)
    # A version belongs to the platform that is named beside it.
    if table.platform and not _is_given("platform") and table.platform != own.platform:
        own.platform = table.platform
        own.platform_version = given.platform_version if _is_given("platform_version") else None
    if table.platform_version and not _is_given("platform_version") and table.platform in (None, own.platform):
        own.platform_version = table.platform_version
    typed = click.get_current_context().meta.get("feature_gates", ())
    own.feature_gates = [*given.feature_gates, *(f"{gate}={on}" for gate, on in table.feature_gates.items()), *typed]
    return own


def _is_given(option: str) -> bool:
    return click.get_current_context().get_parameter_source(option) not in (None, ParameterSource.DEFAULT)


def choose(cases: dict[str | None, T], wanted: str) -> dict[str | None, T]:
    """By its name, or by the end of it."""
    if None in cases:
        raise InputError("--environment is for input that holds several, and this holds one", "leave the option out")
    names = [str(name) for name in cases]
    wanted = wanted.removeprefix("./").rstrip("/")
    matches = [wanted] if wanted in names else [name for name in names if name.endswith((f"/{wanted}", f": {wanted}"))]
    if len(matches) != 1:
        raise unknown("environment", wanted, matches or names)
    return {None: cases[matches[0]]}
