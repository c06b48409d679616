"""SARIF 2.1.0, for code scanning."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import quote

from podledger.model.finding import Finding, Place, Rule
from podledger.model.report import Report
from podledger.model.source import Source
from podledger.render.cells import grouped, printable
from podledger.render.data import to_json

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
# In a message, braces are placeholders and square brackets make links.
_AS_TEXT = str.maketrans({"{": "{{", "}": "}}", "[": "\\[", "]": "\\]"})


def sarif(report: Report, rules: Sequence[Rule], version: str, place_of: Callable[[Source], Place | None]) -> str:
    positions = {rule.id: index for index, rule in enumerate(rules)}
    results = [
        {
            "ruleId": found.rule,
            "ruleIndex": positions[found.rule],
            "level": found.severity,
            "message": _message(found.text),
            "locations": [_location(found, place_of)],
        }
        for found in report.findings
    ]
    assumed = [
        {"level": "note", "message": _message(f"Assumed: {text}" + (f" ({objects})" if objects else ""))}
        for text, objects in grouped(report.caveats)
    ]
    if (headline := report.headline()) and headline.is_qualified:
        assumed.insert(0, {"level": "warning", "message": _message(headline.sentence)})
    run = {
        "tool": {"driver": {"name": "podledger", "version": version, "rules": [_rule(rule) for rule in rules]}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": assumed}],
        "results": results,
        "properties": {"complete": report.complete},
    }
    return to_json({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]})


def _message(text: str) -> dict[str, str]:
    return {"text": printable(text).replace("\\", "\\\\").translate(_AS_TEXT)}


def _rule(rule: Rule) -> dict[str, Any]:
    return {
        "id": rule.id,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.why},
        "help": {"text": f"{rule.why} Fix: {rule.fix}."},
        "defaultConfiguration": {"level": rule.severity},
    }


def _location(found: Finding, place_of: Callable[[Source], Place | None]) -> dict[str, Any]:
    location: dict[str, Any] = {}
    if found.source:
        # Code scanning refuses a result with no file, so a pipe or a cluster goes by its name.
        place = place_of(found.source) or Place(found.source.file.strip("<>/"), found.source.line)
        uri = ("file://" if place.file.startswith("/") else "") + quote(place.file, errors="surrogateescape")
        region = {"region": {"startLine": place.line}} if place.line else {}
        location["physicalLocation"] = {"artifactLocation": {"uri": uri}, **region}
    if found.object:
        location["logicalLocations"] = [{"fullyQualifiedName": printable(str(found.object)), "kind": "resource"}]
    return location
