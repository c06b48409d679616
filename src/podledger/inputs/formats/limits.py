"""What every reader refuses. Real manifests stay far below the bounds, which docs/reference/input.md states."""

from __future__ import annotations

MAX_DEPTH = 128
MAX_ALIASED = 400_000
"""Values that the aliases of one document may stand for. A string counts once per 64 characters."""
STREAM_BYTES = 2 << 20
"""A List larger than this is read in pieces."""

TOO_DEEP = (f"nested more than {MAX_DEPTH} levels deep", "check that this is a manifest")
UNRENDERED = (
    "this is a template that was not rendered: {{ }} or ${ }",
    "render it first, or give podledger the chart's folder",
)
