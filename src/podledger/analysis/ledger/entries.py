"""One entry for each Pod template, admitted and charged, before quota has its say."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from podledger.analysis.ledger.injection import injections
from podledger.analysis.ledger.replicas import Counter, Counts
from podledger.analysis.scenario import Scenario
from podledger.kube import controllers
from podledger.kube.qos import qos
from podledger.kube.requests import CAPPED, charge, resized, uncapping
from podledger.model.charge import Admission, Bill, Charge, Qos, Rejection, Totals
from podledger.model.finding import Assumption, assume
from podledger.model.meta import Object, Ref
from podledger.model.pod import Pod, PodSpec, PodTemplate
from podledger.model.source import Source
from podledger.model.workload import PodSet, Workload
from podledger.platforms.names import SERVERLESS


class Entry(Struct, frozen=True, kw_only=True, eq=False):
    owner: Object
    """A Workload, or a bare Pod."""
    pod_set: PodSet
    """The template as written; or, if `is_live`, the newest Pod."""
    is_live: bool
    """Charged from Pods that exist, and not admitted again."""
    pods: Sequence[Pod]
    """Its Pods in the input, finished ones too. Unless `is_live`, the template replaces them."""
    admission: Admission
    rejection: Rejection | None
    """In a ledger this includes quota."""
    charge: Charge
    qos: Qos
    uncapped: tuple[str, ...]
    counts: Counts
    steady: Totals
    peak: Totals
    assumptions: tuple[Assumption, ...]
    bill: Bill | None = None
    """Only on a serverless platform, whose adjustments are then part of `admission` and of every figure."""

    @property
    def ref(self) -> Ref:
        return self.owner.ref

    @property
    def spec(self) -> PodSpec:
        """As stored."""
        return self.admission.spec

    @property
    def labels(self) -> dict[str, str]:
        """Of its Pods."""
        return self.pod_set.template.metadata.labels

    @property
    def name(self) -> str:
        """With the template's name, where the object has several."""
        return f"{self.owner.name}/{self.pod_set.name}" if self.pod_set.name else self.owner.name

    def locate(self, *path: str | int) -> Source:
        """The place of a field below the Pod's `spec`."""
        source = self.pod_set.source
        written = source.value()
        is_bare_spec = isinstance(written, dict) and "containers" in written and "spec" not in written
        return source.at(*path) if is_bare_spec else source.at("spec", *path)


class Entries:
    """Makes a workload's entries when they are first asked for."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.counter = Counter(scenario)
        self._made: dict[int, list[Entry]] = {}
        self._billing = None
        if scenario.target.platform in SERVERLESS:
            from podledger.analysis.ledger.billing import Billing

            self._billing = Billing(scenario)

    def owners(self) -> Iterator[Object]:
        """Every outermost workload and bare Pod of both roles, in input order."""
        ownership = self.scenario.ownership
        named = set()
        for found in self.scenario.objects.values():
            if isinstance(found, Workload):
                if not ownership.is_part_of_another(found):
                    yield found
            elif isinstance(found, Pod):
                owner = ownership.owner_of(found) if found.is_live else found
                if owner is found:
                    yield found
                elif id(owner) not in named:
                    named.add(id(owner))
                    if self.scenario.objects.get(owner.key) is not owner:
                        yield owner

    def is_reported(self, owner: Object) -> bool:
        scenario = self.scenario
        pods = scenario.ownership.pods.get(owner.key, ())
        return scenario.is_reported(owner) or any(scenario.in_subject(pod) for pod in pods)

    def of(self, owner: Object) -> list[Entry]:
        """Empty for an object whose Pods cannot be known."""
        if id(owner) not in self._made:
            self._made[id(owner)] = list(self._make(owner))
        return self._made[id(owner)]

    def _make(self, owner: Object) -> Iterator[Entry]:
        scenario = self.scenario
        if isinstance(owner, Pod):
            if owner.is_live:
                yield self._live(owner, [owner], Counts(0, 0, 0, "it has finished") if owner.is_finished else Counts())
            else:
                yield self._planned(owner, _as_pod_set(owner), (), Counts())
            return
        assert isinstance(owner, Workload)
        pods = scenario.ownership.pods.get(owner.key, [])
        active = [pod for pod in pods if not pod.is_finished]
        running = sum(not pod.is_terminating for pod in active)
        pod_sets = self._pod_sets(owner)
        # A workload of the subject is about to be applied, unless it came from a cluster together with its Pods.
        dumped = bool(owner.metadata.uid) and any(scenario.in_subject(pod) for pod in active)
        if pod_sets and (not active or (scenario.in_subject(owner) and not dumped)):
            for pod_set in pod_sets:
                yield self._planned(owner, pod_set, pods, self.counter.count(owner, pod_set, running))
        elif len(pod_sets) == 1:
            yield self._live(owner, pods, self.counter.count(owner, pod_sets[0], running))
        elif pods:
            yield from self._from_pods_alone(owner, pods)

    def _pod_sets(self, workload: Workload) -> Sequence[PodSet]:
        if reference := workload.spec.workload_ref:
            found = self.scenario.objects.get(("apps", reference.kind, workload.namespace, reference.name))
            return found.pod_sets if isinstance(found, Workload) else ()
        return workload.pod_sets

    def _from_pods_alone(self, owner: Workload, pods: list[Pod]) -> Iterator[Entry]:
        """The Pods of a custom resource may play several roles, which their first containers name."""
        roles: dict[str, list[Pod]] = {}
        for pod in pods:
            custom = "." in owner.group and pod.spec.containers
            roles.setdefault(pod.spec.containers[0].name if custom else "", []).append(pod)
        for role, members in roles.items():
            running = sum(not (pod.is_finished or pod.is_terminating) for pod in members)
            counts = Counts(running, running, running, "its Pods in the input")
            if running and owner.kind in ("Deployment", "Rollout"):
                counts = replace(counts, assumptions=(assume("workload-unknown"),))
            yield self._live(owner, members, counts, role if len(roles) > 1 else None)

    def _planned(self, owner: Object, pod_set: PodSet, pods: Sequence[Pod], counts: Counts) -> Entry:
        scenario = self.scenario
        spec = pod_set.template.spec
        if owner.kind == "DaemonSet":
            spec = controllers.with_daemon_tolerations(spec)
        admission, bill = scenario.admit(spec, owner.namespace), None
        if self._billing:
            admission, bill = self._billing.planned(owner, pod_set, admission)
        each = charge(admission.spec, scenario.features)
        namespace = scenario.objects.get(("", "Namespace", "", owner.namespace))
        injected = injections(pod_set.template, namespace.metadata if namespace else None)
        assumed = (*pod_set.assumptions, *admission.assumptions, *counts.assumptions, *injected)
        return Entry(
            owner=owner,
            pod_set=pod_set,
            is_live=False,
            pods=pods,
            admission=admission,
            rejection=admission.rejection,
            charge=each,
            qos=qos(admission.spec, scenario.features),
            uncapped=self._uncapped(admission.spec),
            counts=counts,
            steady=Totals().plus(each, counts.steady),
            peak=Totals().plus(each, counts.peak),
            assumptions=tuple(assumption.about(owner.ref) for assumption in assumed),
            bill=bill,
        )

    def _live(self, owner: Object, pods: Sequence[Pod], counts: Counts, role: str | None = None) -> Entry:
        """Each Pod counts as it stands; replicas that are still missing count as the newest one."""
        scenario = self.scenario
        newest = max(pods, key=lambda p: (not p.is_finished, not p.is_terminating, p.metadata.creation_timestamp or ""))
        each = scenario.live_charge(newest)
        alike: dict[int, list[Charge]] = {}
        for pod in pods:
            if not pod.is_finished:
                found = scenario.live_charge(pod)
                alike.setdefault(id(found), []).append(found)
        steady = Totals()
        for same in alike.values():
            steady = steady.plus(same[0], len(same))
        if counts.steady > steady.pods:
            steady = steady.plus(each, counts.steady - steady.pods)
        spec = resized(newest.spec, newest.status, scenario.features)
        pod_set, bill, assumed = _as_pod_set(newest, role), None, counts.assumptions
        if self._billing:
            bill = self._billing.live(owner, pod_set, spec, [same[0] for same in alike.values()])
            assumed += bill.assumptions
        return Entry(
            owner=owner,
            pod_set=pod_set,
            is_live=True,
            pods=pods,
            admission=Admission(spec),
            rejection=None,
            charge=each,
            qos=qos(newest.spec, scenario.features, newest.status),
            uncapped=self._uncapped(spec),
            counts=counts,
            steady=steady,
            peak=steady.plus(each, counts.peak - steady.pods) if counts.peak > steady.pods else steady,
            assumptions=tuple(assumption.about(owner.ref) for assumption in assumed),
            bill=bill,
        )

    def _uncapped(self, spec: PodSpec) -> tuple[str, ...]:
        features = self.scenario.features
        # The kubelet gives a BestEffort Pod no ceiling, whatever its containers' limits are.
        best_effort = spec.resources is not None and qos(spec, features).name == "BestEffort"
        return tuple(name for name in CAPPED if best_effort or uncapping(spec, name, features))


def _as_pod_set(pod: Pod, name: str | None = None) -> PodSet:
    return PodSet(PodTemplate(pod.metadata, pod.spec), pod.source, name)
