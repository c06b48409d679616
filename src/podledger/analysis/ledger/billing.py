"""A serverless platform's part in a Pod's admission."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from podledger.analysis.scenario import Scenario
from podledger.model.charge import Admission, Bill, Charge
from podledger.model.finding import assume
from podledger.model.meta import Object
from podledger.model.pod import PodSpec
from podledger.model.workload import PodSet
from podledger.platforms.serverless.catalogue import PLATFORMS


class Billing:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._platform = PLATFORMS[scenario.target.platform](scenario.target.platform_version, scenario.features)

    def planned(self, owner: Object, pod_set: PodSet, admission: Admission) -> tuple[Admission, Bill]:
        """A platform that rewrites resources does so in a mutating webhook.

        Defaulting, validation, LimitRange bounds and quota therefore all judge the adjusted Pod.
        """
        bill = self._platform.planned(owner.kind, pod_set, admission.spec)
        again = self._scenario.admit(bill.spec, owner.namespace) if bill.changes else admission
        rewritten = {change.path for change in bill.changes}
        kept = (change for change in admission.changes if change.path not in rewritten)
        merged = replace(
            admission,
            spec=again.spec,
            rejection=again.rejection or bill.rejection,
            changes=(*kept, *bill.changes),
            annotations=admission.annotations | bill.annotations,
            assumptions=(*admission.assumptions, *bill.assumptions),
        )
        return merged, bill

    def live(self, owner: Object, newest: PodSet, spec: PodSpec, charges: Sequence[Charge]) -> Bill:
        """`charges` are those of the workload's running Pods."""
        bill = self._platform.live(owner.kind, newest, spec)
        if bill.billed and any(other != charges[0] for other in charges):
            assumed = assume("serverless-mixed-sizes")
            return replace(bill, assumptions=(*bill.assumptions, assumed))
        return bill
