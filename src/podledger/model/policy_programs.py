"""What the user's `kyverno` and `opa` are asked, and what they answer."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from msgspec import Struct

from podledger.model.meta import Object

ProgramName: TypeAlias = Literal["kyverno", "opa"]


class KyvernoSetup(Struct):
    policies: list[dict[str, Any]]
    """Each has a name of its own, which is safe as that of a file."""
    config_maps: list[dict[str, Any]]
    operation: str


class KyvernoSubject(Struct):
    object: dict[str, Any]
    namespace: dict[str, Any]


class RegoSetup(Struct):
    rego: str
    libraries: list[str]
    is_version_1: bool
    inventory: dict[str, Any]


class Question(NamedTuple):
    """Both parts are JSON. Questions with the same setup are answered in one call."""

    program: ProgramName
    setup: bytes
    subject: bytes


class Result(NamedTuple):
    message: str
    outcome: str = "fail"
    """As in a PolicyReport: pass, fail, warn, error or skip."""
    policy: str = ""
    rule: str = ""


class Answer(Struct, frozen=True):
    results: tuple[Result, ...] = ()
    mutated: dict[str, Any] | None = None
    generated: tuple[tuple[str, Object], ...] = ()
    """Each with the name of its policy."""
    refused: dict[str, str] = {}
    """The policies that the program would not run, by name, with its reason."""
    failure: str = ""
    """Why there is no answer at all."""


class Programs(Protocol):
    """The workspace hands one to each Scenario, since a rule starts no program."""

    answers: dict[Question, Answer]

    def is_installed(self, program: ProgramName) -> bool: ...

    def ask(self, questions: Iterable[Question]) -> None:
        """Adds their answers to `answers`."""
