"""What a mutator knows of the Pod that it is asked about."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from podledger.analysis.scenario import Scenario
from podledger.model.meta import Object, ObjectMeta
from podledger.model.pod import Pod
from podledger.model.workload import PodSet


class Request(Struct, frozen=True):
    scenario: Scenario
    owner: Object
    """The outermost workload, or a bare Pod."""
    pod_set: PodSet
    pods: Sequence[Pod] = ()
    """Those in the input that the template, or an earlier version of it, made."""

    @property
    def namespace(self) -> ObjectMeta | None:
        return self.scenario.policies(self.owner.namespace).namespace
