"""`rightsize` and its result."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, Literal, Unpack

from podledger.api.answers.fleets import FleetChange
from podledger.api.arguments import Shared, options_of, prices_of
from podledger.api.history import history_reader_of
from podledger.api.objects import texts
from podledger.api.records import Amounts, Record, decoded
from podledger.api.result import Result
from podledger.model.errors import InputError


class Resources(Record, frozen=True):
    requests: Amounts
    limits: Amounts


class Container(Record, frozen=True):
    """`recommended` is None where there is no advice. `reason` says why for cpu, for memory or for both."""

    name: str
    current: Resources
    recommended: Resources | None
    reason: str | None


class Autoscaler(Record, frozen=True):
    """A utilisation target in percent, which must change together with the requests."""

    kind: str
    name: str
    resource: str
    container: str | None
    current: int
    recommended: int


class AdvisedWorkload(Record, frozen=True):
    """With `held_back`, its Pods would be refused or its rollout would stall."""

    kind: str
    namespace: str
    name: str
    template: str | None
    containers: tuple[Container, ...]
    autoscalers: tuple[Autoscaler, ...]
    freed: Amounts
    held_back: bool
    written: bool


class RightsizeResult(Result):
    """What `rightsize` returns. `freed` is the fall in effective requests, without advice that is held back."""

    def _read(self, data: dict[str, Any]) -> None:
        self.workloads = decoded(data["workloads"], tuple[AdvisedWorkload, ...])
        self.freed = decoded(data["freed"]["requests"], Amounts)
        saving = (data["freed"]["plan"] or {}).get("saving")
        self.saving = decoded(saving, FleetChange) if saving else None
        """The nodes before and after. None without Nodes or `machines`."""


def rightsize(
    subject: Any = None,
    *,
    prometheus: str | None = None,
    token: str | None = None,
    headers: Mapping[str, str] | None = None,
    ca_file: str | os.PathLike[str] | None = None,
    match: str | Iterable[str] = (),
    history: str = "7d",
    until: str | datetime | None = None,
    save: str | os.PathLike[str] | None = None,
    load: str | os.PathLike[str] | None = None,
    names: str | Iterable[str] = (),
    policy: Literal["lean", "balanced", "cautious"] = "balanced",
    machines: str | os.PathLike[str] | None = None,
    time_limit: float = 2,
    prices: Mapping[str, float | str] | None = None,
    write: bool = False,
    **shared: Unpack[Shared],
) -> RightsizeResult:
    """What should the requests be? As `podledger rightsize`; `save` and `load` are files."""
    # numpy takes long to import.
    from podledger.inputs.editing.manifest_editing import ManifestEditor
    from podledger.questions import rightsize as question

    if not time_limit >= 0:
        raise InputError("time_limit is not a time", "pass seconds, 0 or more")
    reader = history_reader_of(prometheus, token, headers, ca_file, match, history, until, load, save)
    report = question.rightsize(
        options_of(subject, machines=machines, **shared),
        history_reader=reader,
        policy=policy,
        time_limit=time_limit,
        names=texts(names),
        prices=prices_of(prices),
        writer=ManifestEditor() if write else None,
    )
    return RightsizeResult(report)
