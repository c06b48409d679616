"""Fixes in words."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from podledger.model.finding import Finding
from podledger.model.remedy import Edit, Remedy
from podledger.model.source import field_name
from podledger.reports.words import listed


def worded(remedies: Iterable[Remedy]) -> tuple[Remedy, ...]:
    return tuple(replace(remedy, text=_remedy(remedy)) for remedy in remedies)


def advice(remedies: Iterable[Remedy], otherwise: str = "") -> str:
    """The alternatives as one sentence, with a general one last."""
    alternatives = [_remedy(remedy) for remedy in remedies]
    if otherwise:
        alternatives.append(otherwise)
    return ", or ".join(alternatives)


def with_advice(finding: Finding) -> Finding:
    if not finding.remedies or finding.remedies[0].text:
        return finding
    return replace(finding, fix=advice(finding.remedies, finding.fix), remedies=worded(finding.remedies))


def _remedy(remedy: Remedy) -> str:
    settings = [edit for edit in remedy.edits if edit.action == "set"]
    deletions = [edit for edit in remedy.edits if edit.action == "delete" and edit.object.kind == "Pod"]
    unready = [edit for edit in remedy.edits if edit.action == "repair"]
    nodes = [edit for edit in remedy.edits if edit.action == "delete" and edit.object.kind == "Node"]
    phrases = [
        _edit(edit) for edit in remedy.edits if edit.action != "set" and edit not in (*deletions, *nodes, *unready)
    ]
    if unready:
        names = listed([f"{edit.object.namespace}/{edit.object.name}" for edit in unready], 5)
        phrases.insert(0, f"get {'Pod' if len(unready) == 1 else 'Pods'} {names} Ready")
    if nodes:
        names = listed([edit.object.name for edit in nodes], 5)
        phrases.append(f"repair or delete {'Node' if len(nodes) == 1 else 'Nodes'} {names}")
    for holder in dict.fromkeys(edit.object for edit in settings):
        phrases.append(_settings([edit for edit in settings if edit.object == holder]))
    text = " and ".join(phrases)
    if remedy.has_surge:
        text += " (with room to roll out)"
    if remedy.has_downtime:
        text += " (no Pod is Ready for a while)"
    if deletions:
        text = f"{text}, and {_deletions(deletions)}" if text else _deletions(deletions)
    return text


def _edit(edit: Edit) -> str:
    if edit.action == "add":
        nodes = "a node" if edit.new == 1 else f"{edit.new} nodes"
        return f"add {nodes} like {edit.object.name}"
    if edit.action == "delete":
        return f"delete {_holder(edit)}"
    if edit.action == "remove":
        return f"remove {_field(edit)} of {_holder(edit)}"
    start = "" if edit.old is None else f" from {edit.old}"
    return f"{edit.action} {_field(edit)} of {_holder(edit)}{start} to {edit.new}"


def _settings(edits: Sequence[Edit]) -> str:
    if len(edits) == 1:
        return _edit(edits[0])
    values = " and ".join(f"{_field(edit)} to {edit.new}" for edit in edits)
    return f"set {values} in {_holder(edits[0])}"


def _deletions(edits: Sequence[Edit]) -> str:
    names = " ".join(edit.object.name for edit in edits[:5])
    more = " ..." if len(edits) > 5 else ""
    return f"delete the Pending {'Pod' if len(edits) == 1 else 'Pods'} {names}{more} after applying"


def _field(edit: Edit) -> str:
    """As short as is clear: `requests.cpu`, `maxSurge`."""
    is_amount = edit.path[-2:-1] in (("requests",), ("limits",))
    return field_name(edit.path[-2:] if is_amount or edit.path[-1:] == ("type",) else edit.path[-1:])


def _holder(edit: Edit) -> str:
    name = f"{edit.object.kind} {edit.object.name}"
    return f"container {edit.container} in {name}" if edit.container else name
