"""Which findings a change brings, and which were there before it."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import NamedTuple

from podledger.model.finding import Assumption, Finding
from podledger.model.quantity import QuantityError, parse


class Baseline(NamedTuple):
    """The findings at an earlier revision, and what reading it assumed."""

    revision: str
    findings: Sequence[Finding]
    assumptions: Sequence[Assumption] = ()


def new_findings(findings: Sequence[Finding], earlier: Sequence[Finding]) -> list[Finding]:
    """Each earlier finding excuses one of today's. The likest pairs are made first, and lines play no part."""
    new, unpaired = list(findings), list(earlier)
    for likeness in (_same_words_and_file, _same_words, _same_field):
        candidates: dict[Hashable, list[Finding]] = {}
        for finding in unpaired:
            candidates.setdefault(likeness(finding), []).append(finding)
        remaining = []
        for finding in new:
            alike = candidates.get(likeness(finding))
            if alike and not _is_worse(finding, alike[-1]):
                alike.pop()
            else:
                remaining.append(finding)
        new = remaining
        unpaired = [finding for alike in candidates.values() for finding in alike]
    return new


def _subject(finding: Finding) -> Hashable:
    return finding.rule, finding.severity, finding.object


def _same_words(finding: Finding) -> Hashable:
    return _subject(finding), finding.message


def _same_words_and_file(finding: Finding) -> Hashable:
    """By the file's own name, since its folder may have been renamed, and a revision's files start with `REV:`."""
    return _same_words(finding), re.split(r"[/:\\]", finding.source.file)[-1] if finding.source else None


def _same_field(finding: Finding) -> Hashable:
    """The figures in a message move with the rest of the namespace, and a container's index with its neighbours."""
    if finding.object is None or finding.source is None:
        return _same_words(finding)
    steps = []
    for depth, step in enumerate(finding.source.path):
        is_index = isinstance(step, int)
        name = finding.source.document.value((*finding.source.path[: depth + 1], "name")) if is_index else step
        steps.append(str(name))
    return _subject(finding), tuple(steps)


def _is_worse(finding: Finding, earlier: Finding) -> bool:
    """A quota that was already short must not excuse any further load."""
    before = _shortfalls(earlier)
    return any(short > before.get(key, 0) for key, short in _shortfalls(finding).items())


def _shortfalls(finding: Finding) -> dict[Hashable, int]:
    """By how much its fixes would raise each field."""
    shortfalls: dict[Hashable, int] = {}
    for remedy in finding.remedies:
        for edit in remedy.edits:
            if edit.action == "raise":
                with suppress(QuantityError):  # a percentage
                    shortfalls[edit.object, edit.path] = parse(edit.new) - parse(edit.old)
    return shortfalls
