"""The Priority and RuntimeClass admission plugins (`plugin/pkg/admission/priority` and `runtimeclass`)."""

from __future__ import annotations

from collections.abc import Mapping

from podledger.kube.draft import Draft
from podledger.model.charge import Change, Rejection
from podledger.model.finding import assume
from podledger.model.meta import ObjectMeta
from podledger.model.pod import PodSpec, Toleration
from podledger.model.policy import PriorityClass, RuntimeClass

BUILT_IN = {
    name: PriorityClass(metadata=ObjectMeta(name), value=value)
    for name, value in (("system-node-critical", 2000001000), ("system-cluster-critical", 2000000000))
}
_COMPUTED = "must not be provided in pod spec; priority admission controller computed"


def set_priority(draft: Draft, classes: Mapping[str, PriorityClass], all_known: bool) -> None:
    spec = draft.spec
    name = spec.priority_class_name
    if name:
        found = BUILT_IN.get(name) or classes.get(name)
        if found is None:
            if all_known:
                fix = "create the PriorityClass first"
                draft.refuse(
                    Rejection(f"no PriorityClass with name {name} was found", False, ("priorityClassName",), fix)
                )
            else:
                draft.assumptions.append(assume("priority-class-unknown", name=name, priority=str(spec.priority or 0)))
            return
    else:
        found = min((c for c in classes.values() if c.global_default), key=lambda c: c.value, default=None)
        if found:
            draft.changes.append(
                Change(("priorityClassName",), found.name, f"PriorityClass {found.name} (globalDefault)")
            )
    value, policy = (found.value, found.preemption_policy) if found else (0, "PreemptLowerPriority")
    origin = "from the given PriorityClass name"
    if spec.priority not in (None, value):
        cause = f"the integer value of priority ({spec.priority}) {_COMPUTED} {value} {origin}"
        draft.refuse(Rejection(cause, False, ("priority",), "remove it and name a PriorityClass"))
    if spec.preemption_policy not in (None, policy):
        cause = f"the string value of PreemptionPolicy ({spec.preemption_policy}) {_COMPUTED} {policy} {origin}"
        draft.refuse(Rejection(cause, False, ("preemptionPolicy",), "set it on the PriorityClass"))
    draft.set(priority=value, preemption_policy=policy, priority_class_name=found.name if found else "")


def add_default_tolerations(draft: Draft) -> None:
    """The DefaultTolerationSeconds plugin."""
    own = draft.spec.tolerations
    added = tuple(
        Toleration(key, "Exists", "", "NoExecute", 300)
        for key in ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
        if not any(t.key in (key, "") and t.effect in ("NoExecute", "") for t in own)
    )
    draft.set(tolerations=own + added)


def apply_runtime_class(draft: Draft, classes: Mapping[str, RuntimeClass], all_known: bool) -> None:
    spec = draft.spec
    name = spec.runtime_class_name
    if not name:
        return
    found = classes.get(name)
    if found is None:
        if all_known:
            cause = f'pod rejected: RuntimeClass "{name}" not found'
            draft.refuse(Rejection(cause, False, ("runtimeClassName",), "create the RuntimeClass first"))
        else:
            case = "runtime-class-unknown/own" if spec.overhead else "runtime-class-unknown/none"
            draft.assumptions.append(assume(case, name=name))
        return
    by = f"RuntimeClass {name}"
    if found.overhead is not None:
        fixed = found.overhead.pod_fixed
        if spec.overhead and spec.overhead != fixed:
            cause = "pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead"
            draft.refuse(Rejection(cause, False, ("overhead",), "remove spec.overhead: the RuntimeClass sets it"))
        draft.set(overhead=fixed)
        draft.changes += (Change(("overhead", resource), str(milli), by) for resource, milli in fixed.items())
    if found.scheduling is not None:
        for key, value in found.scheduling.node_selector.items():
            own = spec.node_selector.get(key)
            if own is None:
                draft.changes.append(Change(("nodeSelector", key), value, by))
            elif own != value:
                entry = f"nodeSelector[{key}]"
                cause = f"conflict: runtimeClass.scheduling.{entry} = {value}; pod.spec.{entry} = {own}"
                draft.refuse(
                    Rejection(cause, False, ("nodeSelector", key), "remove the Pod's own selector for that key")
                )
        extra = found.scheduling.tolerations
        draft.changes += (
            Change(("tolerations",), t.key or "every taint", by) for t in extra if t not in spec.tolerations
        )
        draft.set(
            node_selector=found.scheduling.node_selector | spec.node_selector,
            tolerations=merged((*spec.tolerations, *extra)),
        )


def merged(tolerations: tuple[Toleration, ...]) -> tuple[Toleration, ...]:
    """Follows `MergeTolerations`: one that another covers is left out."""
    kept: list[Toleration] = []
    for index, toleration in enumerate(tolerations):
        later = (other for other in tolerations[index + 1 :] if other != toleration)
        if not any(covers(other, toleration) for other in (*kept, *later)):
            kept.append(toleration)
    return tuple(kept)


def covers(wide: Toleration, narrow: Toleration) -> bool:
    if wide == narrow:
        return True
    if wide.key != narrow.key and (wide.key or wide.operator != "Exists"):
        return False
    if wide.effect not in ("", narrow.effect):
        return False
    seconds = wide.toleration_seconds if wide.effect == "NoExecute" else None
    if seconds is not None and (narrow.toleration_seconds is None or narrow.toleration_seconds > seconds):
        return False
    if wide.operator in ("", "Equal"):
        return narrow.operator == "Equal" and narrow.value == wide.value
    return wide.operator == "Exists"


def validate_overhead(spec: PodSpec, classes: Mapping[str, RuntimeClass]) -> Rejection | None:
    """The plugin's validating phase. A class that is not in the input cannot be judged."""
    found = classes.get(spec.runtime_class_name or "")
    if not spec.overhead or (spec.runtime_class_name and (found is None or found.overhead is not None)):
        return None
    cause = "pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead"
    return Rejection(cause, False, ("overhead",), "remove spec.overhead, and set it on a RuntimeClass")
