"""Assumptions about the git revision of `--base`."""

from __future__ import annotations

from podledger.reports.assumptions.case import Case

CASES = (
    Case("base-renamed", "{path} did not exist at {revision}, and is taken to have been {former}"),
    Case("base-missing/source", "{path} did not exist at {revision}, so all that it holds counts as new"),
    Case("base-missing/values", "{path} did not exist at {revision}, so that side is rendered without it"),
    Case("base-settings", "podledger.toml differs from that of {revision}, and each side is judged by its own"),
    Case(
        "base-untouched",
        "the change does not touch these environments, so they are not judged: {names}",
        is_prominent=True,
    ),
    Case("base-unreadable", "{revision} cannot be read, so every finding counts as new: {causes}"),
    Case(
        "git-submodule",
        "the submodule {path} is not read at {revision}, so it counts as new; fetch the commit that it had then",
        leaves_out="file",
    ),
    Case(
        "chart-dependencies",
        "{revision} does not hold the dependencies of the chart {chart}; the working tree's are used",
    ),
)
