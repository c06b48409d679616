"""`check` and its result."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import partial
from typing import Any, Literal

from podledger.api.arguments import scenarios_of, selection_of, texts
from podledger.api.result import Result
from podledger.model.target import Target
from podledger.questions import check as question
from podledger.questions.environments import for_each


class CheckResult(Result):
    """What `check` returns."""

    def _read(self, data: dict[str, Any]) -> None:
        self.ignored: int = data["ignored"]


def check(
    subject: Any = None,
    *,
    state: Any = None,
    target: Target | None = None,
    namespace: str | None = None,
    selector: str | None = None,
    include_tests: bool = False,
    node_count: int | None = None,
    fail_on: Literal["error", "warning", "note", "never"] = "error",
    ignore: str | Iterable[str] = (),
    strict: bool = False,
    machines: str | os.PathLike[str] | None = None,
) -> CheckResult:
    """Is anything wrong? As `podledger check`, but without the defaults of podledger.toml."""
    scenarios = scenarios_of(
        subject, state, target, namespace, node_count, include_tests=include_tests, machines=machines
    )
    selection = selection_of(namespace, selector)
    ask = partial(question.check, selection=selection, fail_on=fail_on, ignore=texts(ignore), strict=strict)
    return CheckResult(for_each(scenarios, ask))
