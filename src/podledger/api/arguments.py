"""The arguments that the library's questions share, checked as the command line checks its options."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from podledger.analysis.scenario import Scenario, Selection
from podledger.api.objects import inventory, state_inventory
from podledger.inputs.settings import find_settings, read_settings
from podledger.kube.selectors import parse_selector
from podledger.model.errors import InputError, unknown
from podledger.model.inventory import Inventory
from podledger.model.target import Target

if TYPE_CHECKING:
    from podledger.model.machine_type import Catalogue


def scenarios_of(
    subject: Any,
    state: Any,
    target: Target | None,
    namespace: str | None,
    node_count: int | None = None,
    include_tests: bool = False,
    machines: str | os.PathLike[str] | None = None,
) -> dict[str | None, Scenario]:
    """One for each environment."""
    if subject is None and state is None:
        raise InputError("there is no input", "pass a subject, state or both")
    require_count("node_count", node_count)
    stored = state_inventory(state, namespace)
    # A client's list of a namespace's quotas may well be empty. An empty subject must not pass a gate.
    if subject is None and not stored:
        raise InputError("no Kubernetes object was found in the state", "pass manifests")
    subjects = read_subject("the subject", subject, namespace, stored, target).by_environment()
    scenario_of = scenario_maker(stored, target, node_count, include_tests, machines)
    return {name: scenario_of(each) for name, each in subjects.items()}


def scenario_maker(
    state: Inventory,
    target: Target | None,
    node_count: int | None,
    include_tests: bool,
    machines: str | os.PathLike[str] | None,
) -> Callable[[Inventory], Scenario]:
    """What the environments share is read once."""
    catalogue, configured = machines_of(machines), installed()
    return lambda subject: Scenario(
        subject,
        state,
        target or Target(),
        node_count,
        include_tests=include_tests,
        configured=configured,
        machines=catalogue,
    )


def machines_of(file: str | os.PathLike[str] | None) -> Catalogue | None:
    if file is None:
        return None
    from podledger.inputs.machines.catalogue import read_machines

    return read_machines(os.fspath(file))


def installed() -> dict[str, dict[str, str]]:
    """What podledger.toml says of the cluster's injectors and operators, which holds for every question."""
    file = find_settings()
    return read_settings(file, {}).installed if file else {}


def read_subject(role: str, given: Any, namespace: str | None, state: Inventory, target: Target | None) -> Inventory:
    subject = inventory(given, namespace, state, target)
    if given is not None and not all(subject.by_environment().values()):
        raise InputError(f"no Kubernetes object was found in {role}", "pass manifests")
    return subject


def selection_of(namespace: str | None, selector: str | None) -> Selection:
    return Selection(namespace, parse_selector(selector) if selector else None)


def texts(given: str | Iterable[str]) -> list[str]:
    """One string is one item, and not its letters."""
    return [given] if isinstance(given, str) else list(given)


def require_count(name: str, count: int | None) -> None:
    if count is not None and (type(count) is not int or count < 0):
        raise InputError(f"{name} is not a count", "pass a whole number, 0 or more")


def require_choice(name: str, word: str, choices: Iterable[str]) -> None:
    if word not in choices:
        raise unknown(name, str(word), choices)
