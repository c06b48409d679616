"""A Pod's effective requests and limits (component-helpers `resource.PodRequests` and `PodLimits`).

This is the plain-integer path that whole clusters go through. `derivation` builds the same numbers as figures, and a
property test holds the two together.
"""

from __future__ import annotations

from collections.abc import Mapping

from msgspec.structs import replace

from podledger.kube.releases import Features
from podledger.model.charge import Charge
from podledger.model.pod import Container, ContainerStatus, PodSpec, PodStatus, ResourceList, Resources, Side
from podledger.model.quantity import Amounts, Milli, add

CAPPED = ("cpu", "memory")


def aggregate(spec: PodSpec, side: Side) -> dict[str, int]:
    """The containers' part: the larger of the run phase and of each init container with the sidecars before it."""
    run: dict[str, int] = {}
    for container in spec.containers:
        for name, milli in getattr(container.resources, side).items():
            run[name] = run[name] + milli if name in run else milli
    if not spec.init_containers:
        return run
    sidecars: dict[str, int] = {}
    init: dict[str, int] = {}
    for container in spec.init_containers:
        for name, milli in getattr(container.resources, side).items():
            step = sidecars.get(name, 0) + milli
            if container.restart_policy == "Always":
                sidecars[name] = step
                run[name] = run.get(name, 0) + milli
            if step >= init.get(name, step):
                init[name] = step
    for name, milli in init.items():
        if name not in run or milli > run[name]:
            run[name] = milli
    return run


def pod_level(spec: PodSpec, side: Side, features: Features) -> ResourceList:
    """The keys of `spec.resources` that replace the containers' part."""
    if spec.resources is None or not features.pod_level:
        return {}
    return {name: milli for name, milli in spec.resources.side(side).items() if is_pod_level(name, features)}


def is_pod_level(name: str, features: Features) -> bool:
    return name in CAPPED or (features.pod_level_hugepages and name.startswith("hugepages-"))


def has_pod_level(spec: PodSpec, features: Features) -> bool:
    return bool(pod_level(spec, "requests", features) or pod_level(spec, "limits", features))


def charge(spec: PodSpec, features: Features) -> Charge:
    """What the scheduler and quota charge. For a live Pod, pass the spec through `resized` first."""
    requests, limits = aggregate(spec, "requests"), aggregate(spec, "limits")
    if spec.resources is not None:
        requests.update(pod_level(spec, "requests", features))
        limits.update(pod_level(spec, "limits", features))
    for name, milli in spec.overhead.items():
        requests[name] = requests.get(name, 0) + milli
        if limits.get(name):
            limits[name] += milli
    return Charge(requests, limits)


def held_by_init(spec: PodSpec, features: Features) -> dict[str, int]:
    """The part of the request that only an init container needed, and that the Pod keeps after it has finished."""
    held = aggregate(spec, "requests")
    for container in (*spec.containers, *(found for found in spec.init_containers if found.is_sidecar)):
        add(held, container.resources.requests, -1)
    replaced = pod_level(spec, "requests", features)
    return {name: milli for name, milli in held.items() if milli > 0 and name not in replaced}


def scheduled(amounts: Amounts) -> dict[str, int]:
    """As the scheduler counts a Pod: everything but cpu rounded up to a whole unit, still in thousandths."""
    return {name: milli if name == "cpu" else -(-milli // 1000) * 1000 for name, milli in amounts.items()}


def uncapping(spec: PodSpec, resource: str, features: Features) -> Container | None:
    """The first container that leaves the Pod cgroup without a ceiling (kubelet `ResourceConfigForPod`), if any."""
    if pod_level(spec, "limits", features).get(resource):
        return None
    sidecars = 0
    for container in spec.init_containers:
        own = container.resources.limits.get(resource, 0)
        if not own + sidecars:
            return container
        if container.is_sidecar:
            sidecars += own
    return next((container for container in spec.containers if not container.resources.limits.get(resource)), None)


def resized(spec: PodSpec, status: PodStatus, features: Features, *, for_quota: bool = False) -> PodSpec:
    """The spec with what a resize in progress still holds. It is `spec` itself when nothing differs."""
    if features.resize == "off":
        return spec
    if features.resize == "totals":
        from podledger.kube.resize_totals import held_in_total

        spec = held_in_total(spec, status, _infeasible(status, features), features.pod_level_resize and not for_quota)
        containers = spec.containers
    else:
        containers = _held(spec.containers, status.container_statuses, status, features)
    inits = spec.init_containers
    if inits and features.resize == "both":
        inits = _held(inits, status.init_container_statuses, status, features, sidecars_only=True)
    resources = spec.resources
    if resources is not None and status.resources is not None and features.pod_level_resize and not for_quota:
        held = _holding(resources, status.resources, status.allocated_resources, _infeasible(status, features))
        resources = Resources(
            {name: held.requests.get(name, milli) for name, milli in resources.requests.items()},
            {name: held.limits.get(name, milli) for name, milli in resources.limits.items()},
        )
    if containers is spec.containers and inits is spec.init_containers and resources == spec.resources:
        return spec
    return replace(spec, containers=containers, init_containers=inits, resources=resources)


def _held(
    containers: tuple[Container, ...],
    statuses: tuple[ContainerStatus, ...],
    status: PodStatus,
    features: Features,
    sidecars_only: bool = False,
) -> tuple[Container, ...]:
    for seen in statuses:
        for index, container in enumerate(containers):
            if container.name != seen.name or (sidecars_only and not container.is_sidecar):
                continue
            wanted = container.resources
            if features.resize == "allocated":
                held = _holding(
                    wanted, Resources(limits=wanted.limits), seen.allocated_resources, _infeasible(status, features)
                )
            elif seen.resources is None or (
                seen.resources == wanted
                and (not seen.allocated_resources or seen.allocated_resources == wanted.requests)
            ):
                continue
            else:
                allocated = seen.allocated_resources if features.resize == "both" else {}
                held = _holding(wanted, seen.resources, allocated, _infeasible(status, features))
            if held != wanted:
                containers = (*containers[:index], replace(container, resources=held), *containers[index + 1 :])
    return containers


def _infeasible(status: PodStatus, features: Features) -> bool:
    if features.resize in ("allocated", "actual"):
        return status.resize == "Infeasible"
    return any(found.type == "PodResizePending" and found.reason == "Infeasible" for found in status.conditions)


def _holding(wanted: Resources, actual: Resources, allocated: ResourceList, infeasible: bool) -> Resources:
    """A resize that can never happen is not charged."""
    if infeasible:
        return Resources(_highest(actual.requests, allocated), actual.limits, wanted.claims)
    return Resources(
        _highest(wanted.requests, actual.requests, allocated), _highest(wanted.limits, actual.limits), wanted.claims
    )


def _highest(*lists: Mapping[str, Milli]) -> ResourceList:
    result: ResourceList = {}
    for amounts in lists:
        for name, milli in amounts.items():
            if name not in result or milli > result[name]:
                result[name] = milli
    return result
