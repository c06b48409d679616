"""Applies the JSON patch of CloudNativePG's annotation `cnpg.io/podPatch` to the fields of a Pod that a rule reads."""

from __future__ import annotations

import json
from typing import Any

from podledger.inputs.objects.decoding import decode
from podledger.inputs.objects.templates import drop_env
from podledger.model.coverage import NO_BEARING
from podledger.model.coverage.pod_fields import CONTAINER, POD_SPEC
from podledger.model.errors import InputError
from podledger.model.meta import Object
from podledger.model.operators.cnpg import BOOTSTRAP, MAIN
from podledger.model.pod import PodSpec
from podledger.model.source import descend, without_nulls

POD_PATCH = "cnpg.io/podPatch"
_LISTS = ("containers", "initContainers")
_NOT_JUDGED = ("env", "image", "lifecycle", "livenessProbe", "readinessProbe", "startupProbe", "securityContext")
"""In the Pods of an operator, no rule reads these."""


def patched_spec(patch: str, cluster: Object, raw: dict[str, Any]) -> PodSpec | None:
    """Returns an instance's containers as patched, with the Pod's fields that the patch sets. None if unknown."""
    import jsonpatch  # type: ignore[import-untyped]

    resources = descend(raw, ("spec", "resources")) or {}
    spec = {
        "containers": [{"name": MAIN, "resources": without_nulls(resources)}],
        "initContainers": [{"name": BOOTSTRAP, "resources": without_nulls(resources)}],
    }
    try:
        steps = [step for step in json.loads(patch) if _bears(step["path"])]
        for step in steps:
            if step["op"] == "replace" and step["path"].count("/") == 2:  # the operator may have set that field
                step["op"] = "add"
        patched = decode(jsonpatch.apply_patch({"spec": spec}, steps)["spec"], PodSpec, cluster.source)
    except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException, InputError):
        return None
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):  # it is no list of operations
        return None
    drop_env(patched)
    return patched


def _bears(pointer: str) -> bool:
    steps = pointer.split("/")[1:]
    if len(steps) < 2 or steps[0] != "spec":
        return True
    if steps[1] in _LISTS and len(steps) > 3:
        return steps[3] not in _NOT_JUDGED and CONTAINER.get(steps[3]) != NO_BEARING
    return steps[1] not in _NOT_JUDGED and POD_SPEC.get(steps[1]) != NO_BEARING
