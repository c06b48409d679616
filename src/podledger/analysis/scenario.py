"""The subject laid over the state, for one target. Every analysis starts from here."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from podledger.analysis import gaps
from podledger.analysis.ownership import Ownership
from podledger.kube import limit_range, quota, releases
from podledger.kube.admission import Policies, admit
from podledger.kube.requests import charge, resized
from podledger.kube.selectors import selects
from podledger.model.charge import Admission, Charge
from podledger.model.errors import unknown
from podledger.model.finding import Assumption, Finding, assume
from podledger.model.inventory import Inventory
from podledger.model.meta import LabelSelector, Object
from podledger.model.node import Node
from podledger.model.pod import Pod, PodSpec, PodStatus
from podledger.model.policy import LimitRange, PriorityClass, ResourceQuota, RuntimeClass
from podledger.model.source import FieldPath, field_name
from podledger.model.target import Target
from podledger.platforms.names import PLATFORMS

T = TypeVar("T", bound=Object)


class Selection(Struct, frozen=True):
    """Which rows a report shows. Node load, quota use and placement count every Pod all the same."""

    namespace: str | None = None
    labels: LabelSelector | None = None

    def shows(self, namespace: str, *labels: dict[str, str]) -> bool:
        """`labels` are the object's own and its Pods'; either may match."""
        if self.namespace not in (None, namespace):
            return False
        return self.labels is None or any(selects(self.labels, found) for found in labels)


class Scenario:
    def __init__(self, subject: Inventory, state: Inventory, target: Target, node_count: int | None = None) -> None:
        self.subject = subject
        self.state = state
        self._asked = target
        self.node_count = node_count
        """How many nodes a DaemonSet runs on when the input has no Node."""
        self.findings: list[Finding] = [*subject.findings, *state.findings]
        self.assumptions: list[Assumption] = [*subject.assumptions, *state.assumptions]
        if target.platform not in PLATFORMS:
            raise unknown("platform", target.platform, PLATFORMS)
        self.features = releases.features(target.kube_version or self._version(), target.feature_gates)
        self.target = replace(target, kube_version=self.features.version)
        self.complete = frozenset(subject.complete | state.complete)
        self.gaps = subject.gaps | state.gaps
        """Kinds that a cluster did not list in full."""
        self.assumptions += gaps.assumptions(self.gaps)
        self.now = state.taken_at or subject.taken_at
        self.objects = state.objects | subject.objects if subject and state else (subject or state).objects

        self._by_type: defaultdict[type, list[Object]] = defaultdict(list)
        for found in self.objects.values():
            self._by_type[type(found)].append(found)
        self.nodes = self.of(Node)
        self.runtime_classes = {found.name: found for found in self.of(RuntimeClass)}
        self.priority_classes = {found.name: found for found in self.of(PriorityClass)}
        self.limit_ranges = self._valid(LimitRange, limit_range.faults)
        self.quotas = self._valid(ResourceQuota, quota.faults)
        self._admitted: dict[tuple[PodSpec, str], Admission] = {}
        self._charged: dict[tuple[PodSpec, PodStatus], Charge] = {}

    def _version(self) -> str:
        served = self.state.server_version or self.subject.server_version
        minor = releases.minor_of(served) if served else None
        if minor is None:
            return releases.DEFAULT_VERSION
        nearest = min(max(minor, releases.OLDEST), releases.NEWEST)
        if nearest != minor:
            self.assumptions.append(assume("kube-version/cluster", served=str(served), used=f"1.{nearest}"))
        return f"1.{nearest}"

    def _valid(self, kind: type[T], faults: Callable[[T], Iterable[tuple[FieldPath, str]]]) -> dict[str, list[T]]:
        """By namespace. A policy that the API server would refuse never takes effect."""
        valid: dict[str, list[T]] = {}
        for policy in self.of(kind):
            if fault := next(iter(faults(policy)), None):
                message = f"the API server refuses it, so it is not applied: {field_name(fault[0])}: {fault[1]}"
                place = policy.source.at(*fault[0])
                self.findings.append(
                    Finding("invalid-policy", "error", message, policy.ref, place, "correct that field")
                )
            else:
                valid.setdefault(policy.namespace, []).append(policy)
        return valid

    def varied(
        self, *, subject: Inventory | None = None, state: Inventory | None = None, target: Target | None = None
    ) -> Scenario:
        """The same question about another subject, state or target."""
        subject = self.subject if subject is None else subject
        return Scenario(subject, self.state if state is None else state, target or self._asked, self.node_count)

    def could_list(self, kind: str, namespace: str = "") -> bool:
        """False if a cluster would not say which of this kind it has there."""
        return kind not in self.gaps or namespace in self.gaps[kind].namespaces

    def of(self, kind: type[T]) -> list[T]:
        """The objects of exactly this record type, in input order."""
        return self._by_type[kind]  # type: ignore[return-value]

    def in_subject(self, found: Object) -> bool:
        return self.subject.objects.get(found.key) is found or (
            not found.metadata.name and any(other is found for other in self.subject.objects.values())
        )

    def is_reported(self, found: Object) -> bool:
        """A report is about the subject, or about the state if there is no subject."""
        return not self.subject or self.in_subject(found)

    @cached_property
    def live_pods(self) -> list[Pod]:
        """Pods that have a phase, finished ones too, from either role."""
        return [pod for pod in self.of(Pod) if pod.status.phase]

    @cached_property
    def ownership(self) -> Ownership:
        return Ownership(self.objects, self.live_pods)

    def policies(self, namespace: str) -> Policies:
        return Policies(
            limit_ranges=self.limit_ranges.get(namespace, ()),
            runtime_classes=self.runtime_classes,
            priority_classes=self.priority_classes,
            complete=self.complete,
        )

    def admit(self, spec: PodSpec, namespace: str) -> Admission:
        """Everything but quota."""
        if (spec, namespace) not in self._admitted:
            admission = admit(spec, self.policies(namespace), self.features)
            if unseen := gaps.unseen_policies(self.gaps, namespace):
                admission = replace(admission, assumptions=(*admission.assumptions, unseen))
            self._admitted[spec, namespace] = admission
        return self._admitted[spec, namespace]

    def live_charge(self, pod: Pod) -> Charge:
        """As the scheduler sees a Pod that exists, worked out once for each shape."""
        shape = (pod.spec, pod.status)
        found = self._charged.get(shape)
        if found is None:
            found = self._charged[shape] = charge(resized(pod.spec, pod.status, self.features), self.features)
        return found
