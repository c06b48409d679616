"""Which charts and kustomizations cannot lead to more, so that `focus` may leave them unrendered."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from podledger.inputs.expand.hints import FOLDER_KINDS, hints_in
from podledger.inputs.read_options import Change

if TYPE_CHECKING:
    from podledger.inputs.expand.roots import Root

_ASKED_FOR = re.compile(
    r"argocd\.argoproj\.io/secret-type|source\.extensions\.fluxcd\.io/|fluxcd\.controlplane\.io/|valuesFiles"
    r"""|^\{?["']?kind["']?\s*:\s*["']?GitRepository""",
    re.MULTILINE,
)
"""What decides where another pointer leads."""


class Leaves(NamedTuple):
    variable_sources: re.Pattern[str] | None = None
    """The names of the ConfigMaps and Secrets that Flux may take variables from."""
    with_releases: bool = False
    """Whether HelmReleases lead nowhere that matters: no chart at hand has changed, and none applies folders."""

    @classmethod
    def of(cls, roots: Sequence[Root], change: Change | None) -> Leaves:
        if change is None:
            return cls()
        names = sorted({re.escape(name) for root in roots for name in root.hints.variable_sources})
        charts = {root.path: root for root in roots if root.kind == "chart"}
        is_in_chart = any((folder / "Chart.yaml").is_file() for path in change.paths for folder in path.parents)
        with_releases = not is_in_chart and not any(root.may_apply_folders for root in charts.values())
        naming = re.compile(rf"""name["']?\s*:\s*["']?({"|".join(names)})(?![\w.-])""") if names else None
        return cls(naming, with_releases)

    def include(self, texts: Iterable[str]) -> bool:
        """Takes all that something is rendered from."""
        for text in texts:
            kinds = hints_in(text).kinds
            if kinds & FOLDER_KINDS or (kinds and not self.with_releases) or _ASKED_FOR.search(text):
                return False
            if self.variable_sources and self.variable_sources.search(text) and re.search("onfigMap|ecret", text):
                return False
        return True
