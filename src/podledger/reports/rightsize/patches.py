"""`-o patch`: a patch for each object, which Kustomize takes as it is, under the kubectl command that does the same."""

from __future__ import annotations

import json
import shlex
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from podledger.analysis.rightsize.outcome import Rightsizing
from podledger.kube.autoscaling import utilization_targets
from podledger.model.credentials import without_credentials
from podledger.model.meta import Key, Object
from podledger.model.setting import Setting, with_values
from podledger.model.source import FieldPath, descend
from podledger.model.workload import Autoscaler
from podledger.reports.rightsize.wording import title_of

_MERGED_BY_NAME = ("containers", "initContainers")
_STRATEGIC_GROUPS = ("", "apps", "batch")
"""A strategic merge goes by container name only in the kinds that kubectl and Kustomize know."""
_MAY_BE_SECRET = frozenset({"env", "args", "command", "annotations", "rayStartParams", "httpHeaders"})
_MANIFESTS_NEEDED = "For a Kustomize patch, give the manifests and not a snapshot."
_JSON_PATCH_NEEDED = "A merge would repeat env values and the like. For Kustomize, give that JSON patch a target."


class Patch(NamedTuple):
    comments: Sequence[str]
    document: dict[str, Any] | None


def patches(outcome: Rightsizing) -> list[Patch]:
    snapshots = outcome.scenario.state.snapshots | outcome.scenario.subject.snapshots
    by_object: dict[Key, list[Setting]] = {}
    kubectl_only: dict[Key, str] = {}
    left_out = []
    for advice in outcome.workloads:
        settings = advice.all_settings
        if advice.is_blocked:
            left_out.append(f"Held back: {title_of(advice)}, which {'is refused' if advice.rejection else 'stalls'}.")
        elif advice.is_changed and not settings:
            left_out.append(f"No patch: {title_of(advice)}, whose values no known field sets.")
        else:
            for setting in settings:
                by_object.setdefault(setting.object.key, []).append(setting)
            # A workload must not be patched without its autoscaler.
            if any(each.object.source.file in snapshots and _needs_more_than_a_snapshot(each) for each in settings):
                kubectl_only |= {setting.object.key: _MANIFESTS_NEEDED for setting in settings}
            elif any(map(_would_repeat_secrets, settings)):
                kubectl_only |= {setting.object.key: _JSON_PATCH_NEEDED for setting in settings}
    made = [_patch(settings, kubectl_only.get(key)) for key, settings in by_object.items()]
    return [Patch(left_out, None), *made] if left_out else made


def _needs_more_than_a_snapshot(setting: Setting) -> bool:
    """Whether a merge would replace a list, of whose items a snapshot keeps only some fields."""
    owner = setting.object
    if isinstance(owner, Autoscaler) and not owner.is_keda:
        return len(utilization_targets(owner)) < len(owner.spec.metrics)
    return owner.group not in _STRATEGIC_GROUPS and any(isinstance(step, int) for step in setting.path)


def _would_repeat_secrets(setting: Setting) -> bool:
    """A merge replaces a list of a custom resource whole, so the patch would have all that its items have."""
    owner = setting.object
    if owner.group in _STRATEGIC_GROUPS:
        return False
    written = descend(owner.source.value(), _up_to_a_list(setting.path))
    return isinstance(written, list) and _may_hold_secrets(written)


def _may_hold_secrets(value: Any) -> bool:
    if isinstance(value, dict):
        return any(part if key in _MAY_BE_SECRET else _may_hold_secrets(part) for key, part in value.items())
    if isinstance(value, list):
        return any(map(_may_hold_secrets, value))
    return isinstance(value, str) and without_credentials(value) != value


def _up_to_a_list(path: FieldPath) -> FieldPath:
    return tuple(takewhile(lambda step: not isinstance(step, int), path))


def _patch(settings: Sequence[Setting], why_for_kubectl_only: str | None) -> Patch:
    owner = settings[0].object
    written = owner.source.value()
    is_strategic = owner.group in _STRATEGIC_GROUPS
    body = _merged_by_name(written, settings) if is_strategic else _with_whole_lists(written, settings)
    if is_strategic:
        comments = [_command(owner, "strategic", body)]
    else:
        comments = [_command(owner, "json", _operations(written, settings))]
    if owner.kind in ("Pod", "Job"):
        comments = [f"The API server does not let this change in a {owner.kind} that exists: create it again."]
    if why_for_kubectl_only:
        return Patch([*comments, why_for_kubectl_only], None)

    # Kustomize finds an object by the namespace that its manifest names.
    metadata = {key: value for key in ("name", "namespace") if (value := descend(written, ("metadata", key)))}
    identity = {"apiVersion": owner.api_version, "kind": owner.kind, "metadata": metadata | body.pop("metadata", {})}
    return Patch(comments, identity | body)


def _command(owner: Object, form: str, patch: Any) -> str:
    resource = ".".join(filter(None, (owner.kind.lower(), owner.group)))
    text = json.dumps(patch, separators=(",", ":"))
    return shlex.join(
        ["kubectl", "patch", f"{resource}/{owner.name}", f"--namespace={owner.namespace}", f"--type={form}", "-p", text]
    )


def _merged_by_name(written: Any, settings: Sequence[Setting]) -> dict[str, Any]:
    body: dict[str, Any] = {}
    for setting in settings:
        here: Any = body
        for depth, step in enumerate(setting.path[:-1], 1):
            if isinstance(step, int):
                name = descend(written, (*setting.path[:depth], "name"))
                if all(item["name"] != name for item in here):
                    here.append({"name": name})
                here = next(item for item in here if item["name"] == name)
            else:
                here = here.setdefault(step, [] if step in _MERGED_BY_NAME else {})
        here[setting.path[-1]] = setting.value
    return body


def _with_whole_lists(written: Any, settings: Sequence[Setting]) -> dict[str, Any]:
    """A merge replaces such a list, so it is repeated with the new values in it."""
    edited = with_values(written, [(setting.path, setting.value) for setting in settings])
    body: dict[str, Any] = {}
    for setting in settings:
        path = _up_to_a_list(setting.path)
        body = with_values(body, [(path, descend(edited, path))])
    return body


def _operations(written: Any, settings: Sequence[Setting]) -> list[dict[str, Any]]:
    """A JSON patch goes by position, so it first tests that each list item is still the same one."""
    operations: list[dict[str, Any]] = []
    for setting in settings:
        path = setting.path
        for depth in (at for at, step in enumerate(path, 1) if isinstance(step, int)):
            for mark in (("name",), ("type",), ("resource", "name"), ("containerResource", "name")):
                if isinstance(value := descend(written, path[:depth] + mark), str):
                    test = {"op": "test", "path": _pointer(path[:depth] + mark), "value": value}
                    operations += [] if test in operations else [test]
        existing = max(depth for depth in range(len(path)) if descend(written, path[:depth]) is not None)
        written = with_values(written, [(path, setting.value)])
        added = path[: existing + 1]
        operations.append({"op": "add", "path": _pointer(added), "value": descend(written, added)})
    return operations


def _pointer(path: FieldPath) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)
