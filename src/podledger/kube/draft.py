"""A Pod on its way through admission, with a record of who changed what."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from podledger.model.charge import Admission, Bill, Change, Rejection, Remark
from podledger.model.finding import Assumption
from podledger.model.pod import Container, PodTemplate, Resources, Side
from podledger.model.quantity import Milli
from podledger.model.source import FieldPath


class Draft:
    """Each step replaces `spec` or `metadata`; the template that it started from is never touched."""

    def __init__(self, template: PodTemplate) -> None:
        self.metadata = template.metadata
        self.spec = template.spec
        self.bill: Bill | None = None
        self.changes: list[Change] = []
        self.annotations: dict[str, str] = {}
        self.remarks: list[Remark] = []
        self.assumptions: list[Assumption] = []
        self.rejection: Rejection | None = None

    def set(self, **fields: Any) -> None:
        self.spec = replace(self.spec, **fields)

    def refuse(self, rejection: Rejection | None) -> None:
        """The first refusal is the one that the API server reports."""
        self.rejection = self.rejection or rejection

    def resources(self, owner: FieldPath) -> Resources:
        """Of the container at `owner`, or of the Pod if `owner` is empty."""
        if not owner:
            return self.spec.resources or Resources()
        containers = self.spec.containers if owner[0] == "containers" else self.spec.init_containers
        return containers[int(owner[1])].resources

    def fill(self, owner: FieldPath, side: Side, values: Mapping[str, Milli], by: str) -> list[str]:
        """Set those of `values` that are absent, and return their names."""
        resources = self.resources(owner)
        missing = {name: milli for name, milli in values.items() if name not in resources.side(side)}
        if not missing:
            return []
        resources = replace(resources, **{side: resources.side(side) | missing})
        if owner:
            field = "containers" if owner[0] == "containers" else "init_containers"
            containers = list(getattr(self.spec, field))
            containers[int(owner[1])] = replace(containers[int(owner[1])], resources=resources)
            self.set(**{field: tuple(containers)})
        else:
            self.set(resources=resources)
        self.changes += (Change((*owner, "resources", side, name), str(milli), by) for name, milli in missing.items())
        return list(missing)

    def insert_container(self, field: str, container: Container, by: str, position: int | None = None) -> None:
        """Into `containers` or `initContainers`: last, unless it has a `position`."""
        containers = list(self.spec.containers if field == "containers" else self.spec.init_containers)
        at = len(containers) if position is None else min(position, len(containers))
        containers.insert(at, container)
        self.set(**{"containers" if field == "containers" else "init_containers": tuple(containers)})

        def shifted(path: FieldPath) -> FieldPath:
            is_after = len(path) > 1 and path[0] == field and int(path[1]) >= at
            return (field, int(path[1]) + 1, *path[2:]) if is_after else path

        self.changes = [replace(change, path=shifted(change.path)) for change in self.changes]
        self.remarks = [replace(remark, path=shifted(remark.path)) for remark in self.remarks]
        self.changes.append(Change((field, at), container.name, by))

    def record(self, changes: Iterable[Change]) -> None:
        """Values that were overwritten are no longer credited to whoever set them first."""
        latest = list(changes)
        rewritten = {change.path for change in latest}
        self.changes = [change for change in self.changes if change.path not in rewritten] + latest

    def done(self) -> Admission:
        # A plugin that runs twice says the same twice.
        return Admission(
            self.metadata,
            self.spec,
            self.rejection,
            tuple(dict.fromkeys(self.changes)),
            self.annotations,
            tuple(dict.fromkeys(self.remarks)),
            tuple(dict.fromkeys(self.assumptions)),
            self.bill,
        )
