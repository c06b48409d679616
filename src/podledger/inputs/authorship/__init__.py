"""From a field of rendered output to the line that a person would edit: a base, a patch, a values entry or a template.

Neither Helm nor Kustomize says where a field came from, so their inputs are searched for the value that came out.
Nothing here changes a figure, and a field that is not found is given its template or its kustomization.
"""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from podledger.model.finding import Finding


def at_written_lines(findings: Sequence[Finding]) -> Sequence[Finding]:
    if not any(finding.source and finding.source.document.origin for finding in findings):
        return findings
    from podledger.inputs.authorship.tracer import Tracer

    tracer = Tracer()
    moved = []
    for finding in findings:
        written = finding.source and tracer.place_of(finding.source)
        moved.append(replace(finding, source=written) if written else finding)
    return moved
