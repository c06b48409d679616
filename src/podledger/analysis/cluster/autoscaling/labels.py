"""Which labels a new node can have that meet both its pool's requirements and a Pod's."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from podledger.analysis.cluster.autoscaling.pool import Pool
from podledger.kube.selectors import holds
from podledger.model.machine_type import ARCH, INSTANCE_TYPE, OS, REGION, ZONE
from podledger.model.meta import Requirement
from podledger.model.node_autoscalers import PoolRequirement

CAPACITY_TYPE = "karpenter.sh/capacity-type"
_WELL_KNOWN = (
    *(CAPACITY_TYPE, ARCH, OS, ZONE, REGION, INSTANCE_TYPE, "node.kubernetes.io/windows-build", "beta.kubernetes.io/"),
    *("karpenter.k8s.aws/", "karpenter.azure.com/", "eks.amazonaws.com/", "topology.k8s.aws/"),
)
"""A Pod may ask for these although the pool is silent about them."""
OF_MACHINE = (
    "karpenter.k8s.aws/instance-",
    "eks.amazonaws.com/instance-",
    "karpenter.azure.com/sku-",
    INSTANCE_TYPE,
    ARCH,
    OS,
)
"""The labels that follow from a node's machine type."""
_USUAL = {ARCH: "amd64", OS: "linux", CAPACITY_TYPE: "on-demand"}
_ANY = "any"


def guessed(fixed: Mapping[str, str], chosen: Mapping[str, str], asked: Sequence[Requirement]) -> list[str]:
    """The keys that a Pod asks of the machine itself, and that nothing gives for this one."""
    keys = (each.key for each in asked if each.key.startswith(OF_MACHINE) and each.key not in fixed)
    return [key for key in keys if key in chosen and chosen[key] != _USUAL.get(key)]


def as_requirement(written: PoolRequirement) -> Requirement:
    """Karpenter also has Gte and Lte."""
    operator, values = written.operator, written.values
    if operator in ("Gte", "Lte") and len(values) == 1 and values[0].isdecimal():
        return Requirement(written.key, operator[:2], (str(int(values[0]) + (1 if operator == "Lte" else -1)),))
    return Requirement(written.key, operator, values)


def choose(pool: Pool, fixed: Mapping[str, str], asked: Sequence[Requirement]) -> dict[str, str] | Requirement:
    """`fixed` come with the machine. If there are none to choose, the requirement that cannot be met."""
    labels = {**fixed, **pool.labels}
    own = [as_requirement(each) for each in pool.requirements]
    own += (Requirement(key, "In", (value,)) for key, value in pool.labels.items())
    own_keys = {each.key for each in own}
    for key in dict.fromkeys([*(each.key for each in (*own, *asked)), ARCH, OS]):
        on_key = [each for each in (*own, *asked) if each.key == key]
        is_known = key in own_keys or key.startswith(_WELL_KNOWN)
        may_be_chosen = pool.has_unknown_labels or (pool.chooses_labels and is_known)
        if key in fixed:
            options: list[str | None] = [fixed[key]]
        elif may_be_chosen:
            options = _options(key, on_key)
        else:
            options = [_USUAL.get(key) if key in (ARCH, OS) else None]
        for requirement in on_key:
            options = [value for value in options if holds(requirement, {} if value is None else {key: value})]
            if not options:
                return requirement
        if options[0] is not None:
            labels[key] = options[0]
    return labels


def _options(key: str, requirements: Sequence[Requirement]) -> list[str | None]:
    """If any value meets them all, one of these does."""
    options: list[str | None] = [_USUAL[key]] if key in _USUAL else []
    for each in requirements:
        if each.operator == "In":
            options += each.values
        elif each.operator in ("Gt", "Lt") and len(each.values) == 1 and each.values[0].isdecimal():
            step = 1 if each.operator == "Gt" else -1
            options += (str(int(each.values[0]) + step * distance) for distance in range(1, 9))
    return [*options, None, _ANY]
