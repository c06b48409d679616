"""What each ResourceQuota already counts, and which workload holds how much of it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

from podledger.analysis.ledger.entries import Entries
from podledger.analysis.ledger.entry import Entry
from podledger.kube import quota
from podledger.kube.quota import ONE, Standing
from podledger.kube.requests import resized
from podledger.model.meta import Key, Object
from podledger.model.pod import Pod, PodSpec, PodStatus
from podledger.model.policy import ResourceQuota, ScopeRequirement
from podledger.model.quantity import Amounts, add, like
from podledger.model.workload import Workload

HOOK = "helm.sh/hook"


class QuotaUse:
    def __init__(self, entries: Entries) -> None:
        self._entries = entries
        self._scenario = entries.scenario
        self._counted: dict[Key, tuple[dict[Key, dict[str, int]], dict[str, int]]] = {}

    def standings(self, namespace: str, *without: Key) -> list[Standing]:
        """Each quota of the namespace with its use, less what the objects in `without` hold now."""
        found = []
        for policy in self._scenario.quotas.get(namespace, ()):
            held, used = self._count(policy)
            for key in without:
                if key in held:
                    used = used | {
                        name: max(0, used[name] - held[key][name]) for name in used.keys() & held[key].keys()
                    }
            found.append(Standing(policy, used))
        return found

    def _count(self, policy: ResourceQuota) -> tuple[dict[Key, dict[str, int]], dict[str, int]]:
        if policy.key not in self._counted:
            held = self.held(policy.namespace, policy.scopes)
            total: dict[str, int] = {}
            for usage in held.values():
                add(total, usage)
            hard = policy.spec.hard
            used: dict[str, int] = {key: like(total.get(key, 0), [hard[key]]) for key in hard}
            # Admission reads the controller's count, which knows objects that our input may lack.
            for counted in (policy, self._scenario.state.objects.get(policy.key)):
                if isinstance(counted, ResourceQuota) and counted.scopes == policy.scopes:
                    used |= {key: milli for key, milli in counted.status.used.items() if key in hard}
            self._counted[policy.key] = (held, used)
        return self._counted[policy.key]

    def held(self, namespace: str, scopes: Sequence[ScopeRequirement]) -> dict[Key, dict[str, int]]:
        """What exists within these scopes, by object. A workload's Pods are under the workload's key."""
        scenario, features = self._scenario, self._scenario.features
        held: dict[Key, dict[str, int]] = {}
        usage_of = self.live_usage(scopes)
        for found in self._existing.get(namespace, ()):
            if isinstance(found, Pod) and found.is_live:
                add(held.setdefault(scenario.ownership.owner_of(found).key, {}), usage_of(found))
            elif not isinstance(found, Pod) and quota.covers_object(scopes, found):
                add(held.setdefault(found.key, {}), quota.object_usage(found, features))
        for entry in self._without_pods.get(namespace, ()):
            if quota.covers_pod(scopes, entry.spec, features):
                add(held.setdefault(entry.owner.key, {}), quota.pod_usage(entry.spec, features), entry.counts.steady)
        return held

    def live_usage(self, scopes: Sequence[ScopeRequirement]) -> Callable[[Pod], Amounts]:
        """What a Pod that exists holds within these scopes, worked out once for each shape."""
        features, now = self._scenario.features, self._scenario.now
        shapes: dict[tuple[PodSpec, PodStatus], Amounts] = {}

        def usage_of(pod: Pod) -> Amounts:
            shape = (pod.spec, pod.status)
            if shape not in shapes:
                spec = resized(pod.spec, pod.status, features, for_quota=True)
                shapes[shape] = quota.pod_usage(spec, features) if quota.covers_pod(scopes, spec, features) else {}
            return shapes[shape] if not shapes[shape] or quota.holds_quota(pod, now) else {"count/pods": ONE}

        return usage_of

    @cached_property
    def _existing(self) -> dict[str, list[Object]]:
        """The state as it is before the subject is applied, and what of the subject came from a cluster."""
        scenario = self._scenario
        existing: dict[str, list[Object]] = {}
        live = {pod.key: pod for pod in scenario.subject.of(Pod) if pod.is_live}
        stored = {key: found for key, found in scenario.subject.objects.items() if found.metadata.uid}
        for found in (stored | scenario.state.objects | live).values():
            existing.setdefault(found.namespace, []).append(found)
        return existing

    @cached_property
    def _without_pods(self) -> dict[str, list[Entry]]:
        """Workloads that exist, but are given as manifests: their Pods are taken to be running."""
        scenario = self._scenario
        if "Pod" in scenario.complete:
            return {}
        return self._running(lambda owner: owner.key not in scenario.ownership.pods and not is_hook(owner))

    def _running(self, wanted: Callable[[Object], bool]) -> dict[str, list[Entry]]:
        ownership = self._scenario.ownership
        found: dict[str, list[Entry]] = {}
        for namespace, objects in self._existing.items():
            for owner in objects:
                if isinstance(owner, Pod):
                    is_top = not owner.is_live
                else:
                    is_top = isinstance(owner, Workload) and not ownership.is_part_of_another(owner)
                if is_top and wanted(owner):
                    found.setdefault(namespace, []).extend(
                        e for e in self._entries.of(owner) if e.admission.rejection is None
                    )
        return found


def is_hook(owner: Object) -> bool:
    """Helm waits for these two kinds of hook to finish. A hook of any other kind stays."""
    return owner.kind in ("Job", "Pod") and HOOK in owner.metadata.annotations


def is_passing(owner: Object) -> bool:
    """Whether it gives its room back by itself."""
    return owner.kind in ("Job", "CronJob") or is_hook(owner)
