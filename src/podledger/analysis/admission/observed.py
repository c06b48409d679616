"""Containers that a webhook added to a workload's running Pods, and will add to its next ones."""

from __future__ import annotations

from podledger.analysis.admission.request import Request
from podledger.analysis.workloads import adapter_of
from podledger.kube.draft import Draft
from podledger.model.finding import assume
from podledger.model.pod import Container, PodSpec
from podledger.model.workload import Workload

_BY = "its running Pods"


def add_containers(request: Request, draft: Draft) -> None:
    """Those that the newest Pod has, and that neither the new template nor the stored one has."""
    running = [pod for pod in request.pods if not pod.is_finished]
    if not running:
        return
    newest = max(running, key=lambda pod: pod.metadata.creation_timestamp or "").spec
    extra = _names(newest) - _names(draft.spec)
    if not extra:
        return

    stored = _stored_template(request)
    if stored is None:
        draft.assumptions.append(assume("injected-containers/unknown", names=tuple(sorted(extra))))
        return
    extra -= _names(stored)
    if extra:
        _insert(draft, "initContainers", newest.init_containers, extra)
        _insert(draft, "containers", newest.containers, extra)
        names = tuple(container.name for container in newest.all_containers if container.name in extra)
        draft.assumptions.append(assume("injected-containers", names=names))


def _stored_template(request: Request) -> PodSpec | None:
    """The one that made the running Pods."""
    owner, scenario = request.owner, request.scenario
    stored = scenario.stored(owner)
    if not isinstance(stored, Workload):
        return None
    for pod_set in adapter_of(stored).pod_sets(stored, scenario):
        if pod_set.name == request.pod_set.name:
            return pod_set.template.spec
    return None


def _insert(draft: Draft, field: str, running: tuple[Container, ...], names: set[str]) -> None:
    """Those that come before all of the Pod's own go first, and the others last."""
    is_leading = True
    for position, container in enumerate(running):
        if container.name not in names:
            is_leading = False
        else:
            draft.insert_container(field, container, _BY, position if is_leading else None)


def _names(spec: PodSpec) -> set[str]:
    return {container.name for container in spec.all_containers}
