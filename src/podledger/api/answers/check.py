"""`check` and its result."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any, Literal, Unpack

from podledger.api.arguments import Shared, options_of
from podledger.api.result import Result
from podledger.questions import check as question


class CheckResult(Result):
    """What `check` returns."""

    def _read(self, data: dict[str, Any]) -> None:
        self.ignored: int = data["ignored"]


def check(
    subject: Any = None,
    *,
    fail_on: Literal["error", "warning", "note", "never"] | None = None,
    base: str | None = None,
    ignore: str | Iterable[str] = (),
    strict: bool | None = None,
    machines: str | os.PathLike[str] | None = None,
    **shared: Unpack[Shared],
) -> CheckResult:
    """Is anything wrong? As `podledger check`."""
    options = options_of(subject, base=base, fail_on=fail_on, ignore=ignore, strict=strict, machines=machines, **shared)
    return CheckResult(question.check(options))
