"""Why a workload's charge changed, in a few words for each cause."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from podledger.analysis.ledger.entry import Entry
from podledger.model.charge import Rejection
from podledger.model.pod import SIDES, PodSpec, Resources
from podledger.model.quantity import exact, in_order
from podledger.model.source import FieldPath

_SAID_ELSEWHERE = ("resources", "overhead", "runtimeClassName", "restartPolicy", "containers", "initContainers")
_PLACEMENT = {
    "nodeSelector": "node_selector",
    "tolerations": "tolerations",
    "affinity": "affinity",
    "topologySpreadConstraints": "topology_spread_constraints",
    "priorityClassName": "priority_class_name",
}


class _Part(NamedTuple):
    role: str
    path: FieldPath
    resources: Resources


def pod_causes(before: Entry, after: Entry, keeps_extra: bool = False) -> list[str]:
    """What differs between two admitted Pods. With `keeps_extra`, containers that only `before` has are no change."""
    old, new = _parts(before.spec), _parts(after.spec)
    causes = [f"{part.role} {name} removed" for name, part in old.items() if name not in new and not keeps_extra]
    for name, part in new.items():
        if name not in old:
            by = _supplier(after, part.path)
            causes.append(f"new {part.role} {name}" + (f" from {by}" if by else ""))
            continue
        if old[name].role != part.role:
            causes.append(f"{name}: {old[name].role} to {part.role}")
        causes += _resized(name or "pod level", old[name], part, before, after)
    order = [[c.name for c in e.spec.init_containers if c.name in old and c.name in new] for e in (before, after)]
    if order[0] != order[1] and set(order[0]) == set(order[1]):
        causes.append("init containers reordered")
    return [*causes, *_runtime_class(before.spec, after.spec), *_refusal(before, after)]


def template_causes(paths: Sequence[FieldPath], said: bool) -> Iterator[str]:
    """The fields that changed. If causes were `said`, those that they cover are left out."""
    images = [str(path[-2]) for path in paths if path[-1] == "image"]
    if images:
        yield f"new image for {', '.join(images)}"
    fields = (str(path[-1]) for path in paths if path[-1] != "image" and not (said and path[-1] in _SAID_ELSEWHERE))
    if others := list(dict.fromkeys(fields)):
        yield f"{', '.join(others)} changed"


def count_causes(before: Entry, after: Entry) -> Iterator[str]:
    old, new = before.counts, after.counts
    if old.steady != new.steady:
        yield f"{'nodes' if after.traits.is_per_node else 'replicas'} {old.steady} to {new.steady}"
    elif old.most != new.most:
        yield f"most replicas {old.most} to {new.most}"
    elif old.peak != new.peak and not after.is_scheduled:
        yield f"surge {old.peak - old.most} to {new.peak - new.most}"
    # An older snapshot has neither schedule nor deadline, which is no change.
    if old.cron and new.cron and old.cron.written and new.cron.written:
        if old.cron.written != new.cron.written:
            yield f'schedule "{old.cron.written}" to "{new.cron.written}"'
        elif old.cron.runs.most_jobs != new.cron.runs.most_jobs:
            yield f"Jobs at once {old.cron.runs.most_jobs} to {new.cron.runs.most_jobs}"
        elif old.cron.runs.by_days != new.cron.runs.by_days:
            yield "its Jobs run at other times"


def _parts(spec: PodSpec) -> dict[str, _Part]:
    """By container name. The Pod's own resources have none."""
    parts = {"": _Part("", (), spec.resources or Resources())}
    for path, container in spec.located():
        role = "container" if path[0] == "containers" else "sidecar" if container.is_sidecar else "init container"
        parts[container.name] = _Part(role, path, container.resources)
    return parts


def _resized(name: str, old: _Part, new: _Part, before: Entry, after: Entry) -> Iterator[str]:
    steps: dict[str, list[str]] = {}
    for side in SIDES:
        was, now = old.resources.side(side), new.resources.side(side)
        for resource in in_order([*was, *now]):
            if was.get(resource) != now.get(resource):
                # A value that the author wrote, on either side, is the author's change.
                by = [
                    _supplier(entry, (*part.path, "resources", side, resource))
                    for entry, part, amounts in ((after, new, now), (before, old, was))
                    if resource in amounts and not entry.is_live
                ]
                supplier = by[0] if by and all(by) else ""
                supplier = supplier or _policy(before, after, (*new.path, "resources", side, resource))
                steps.setdefault(supplier, []).append(f"{resource} {side[:-1]} {_from_to(resource, was, now)}")
    for supplier, said in steps.items():
        yield f"{supplier}: {', '.join(said)} for {name}" if supplier else f"{name}: {', '.join(said)}"


def _supplier(entry: Entry, path: FieldPath) -> str:
    changes = entry.admission.changes
    return next((c.by for c in changes if c.path == path and (c.is_from_limit_range or c.is_from_policy)), "")


def _policy(before: Entry, after: Entry, path: FieldPath) -> str:
    """Returns the policy that sets or removes a figure on one side only."""
    old, new = ({c.by for c in one.admission.changes if c.path == path and c.is_from_policy} for one in (before, after))
    return min(new - old, default="")


def placement_by_policy(before: Entry, after: Entry) -> Iterator[str]:
    """Yields the fields that decide where a Pod goes, and that policies set differently."""
    for key, name in _PLACEMENT.items():
        changes = (*after.admission.changes, *before.admission.changes)
        by = next((change.by for change in changes if change.path[0] == key and change.is_from_policy), "")
        if by and getattr(before.spec, name) != getattr(after.spec, name):
            yield f"{by}: {key} changed"


def _from_to(resource: str, was: Mapping[str, int], now: Mapping[str, int]) -> str:
    return " to ".join(exact(resource, side[resource]) if resource in side else "none" for side in (was, now))


def _runtime_class(old: PodSpec, new: PodSpec) -> Iterator[str]:
    steps = [
        _from_to(name, old.overhead, new.overhead) + f" {name}" * (name not in ("cpu", "memory"))
        for name in in_order([*old.overhead, *new.overhead])
        if old.overhead.get(name) != new.overhead.get(name)
    ]
    overhead = f"overhead {', '.join(steps)}" if steps else ""
    was, now = old.runtime_class_name, new.runtime_class_name
    if (was or None) != (now or None):
        name = f"RuntimeClass {was} to {now}" if was and now else f"new RuntimeClass {now}" if now else ""
        yield ": ".join(filter(None, (name or f"RuntimeClass {was} dropped", overhead)))
    elif overhead:
        yield f"RuntimeClass {now}: {overhead}" if now else overhead


def _refusal(before: Entry, after: Entry) -> Iterator[str]:
    if _could_not_tell(before, after.rejection) or _could_not_tell(after, before.rejection):
        return
    if (before.rejection is None) != (after.rejection is None):
        yield "its Pods are now refused" if after.rejection else "its Pods are no longer refused"


def _could_not_tell(entry: Entry, other: Rejection | None) -> bool:
    """Whether it lacks the fields for which the other side is refused, as one from an older snapshot does."""
    if other is None or entry.is_live:
        return False
    return (other.is_by_pod_security and entry.spec.security is None) or (other.is_of_deployer and not entry.deployer)
