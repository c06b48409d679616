"""What blocks a drain, and the way out, in words."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Sequence

from podledger.analysis.cluster.refusals import AdmissionRefusal, KubeletRefusal, QuotaRefusal
from podledger.analysis.drain.results import Blocker, NodeDrain, Pending, WaitsForOrdinal
from podledger.kube.kubectl_drain import FLAGS, Flag
from podledger.kube.releases import Features
from podledger.model.meta import Ref
from podledger.reports.budgets import arithmetic
from podledger.reports.claims import claim_fix, naming_claims
from podledger.reports.refusals import device_fix, refusal_text
from podledger.reports.remedies import advice
from podledger.reports.words import counted, listed

FLAG_REASONS: dict[Flag, str] = {
    "--ignore-daemonsets": "leaves on the node the Pods of",
    "--delete-emptydir-data": "deletes the emptyDir data of",
    "--force": "deletes for good",
}


def names(workloads: Iterable[Ref]) -> str:
    return listed([str(workload) for workload in workloads], 4)


def blocker_text(blocker: Blocker) -> str:
    """`Deployment shop/web keeps 1 Pod there: ...`."""
    start = f"{blocker.workload} keeps {counted(len(blocker.pods), 'Pod')} there"
    if blocker.denial == "several-budgets":
        budgets = listed([each.budget.object.name for each in blocker.budgets])
        return f"{start}: the eviction API refuses a Pod with more than one PodDisruptionBudget, here {budgets}"
    budget, status = blocker.budgets[0]
    refuses = "lets no unready Pod go" if blocker.denial == "unready" else "allows no eviction"
    text = f"{start}: PodDisruptionBudget {budget.object.name} {refuses}, as {arithmetic(budget, status)}"
    if blocker.waits_for:
        text += f"; it waits for a replacement of {names(blocker.waits_for)}, which does not start"
    return text


def pending_reason(pending: Pending, features: Features) -> str:
    refusal = pending.refusal
    if isinstance(refusal, WaitsForOrdinal):
        return f"its StatefulSet creates no Pod while that of ordinal {refusal.ordinal} is not Ready"
    return refusal_text(refusal, pending.workload.name, features)


def pending_text(pending: Pending, features: Features) -> str:
    reason = pending_reason(pending, features).removesuffix(".")
    if not isinstance(pending.refusal, WaitsForOrdinal):
        reason = naming_claims(reason, pending.refusal)
    return f"{pending.workload} is left {counted(len(pending.pods), 'Pod')} short: {reason}"


def way_out(drain: NodeDrain) -> str:
    """Fixes that were tried, or else a general one."""
    if drain.remedies:
        return advice(drain.remedies)
    if not drain.has_failed:
        return ""
    if drain.remedies is None:
        return f"see podledger drain --name {drain.name}"
    if drain.pending:
        return _general_fix(drain.pending[0])
    if any(each.budget.object.metadata.controller for blocker in drain.blockers for each in blocker.budgets):
        return "have the operator that owns the budget move the Pod, or give it more replicas"
    return "loosen the budget, and make sure that the replacements have a node to go to"


def _general_fix(pending: Pending) -> str:
    refusal = pending.refusal
    if isinstance(refusal, WaitsForOrdinal):
        return f"first get the Pod of ordinal {refusal.ordinal} of {pending.workload} Ready"
    if isinstance(refusal, AdmissionRefusal):
        return advice(refusal.rejection.remedies, refusal.rejection.fix)
    if isinstance(refusal, QuotaRefusal):
        return advice([refusal.remedy])
    if isinstance(refusal, KubeletRefusal):
        return f"remove nodeName from the template of {pending.workload}"
    otherwise = f"loosen the rule that keeps {pending.workload} off the other nodes, or add a node that meets it"
    return claim_fix(refusal) or device_fix(refusal) or otherwise


def flags_of(drains: Iterable[NodeDrain]) -> list[Flag]:
    needed = {flag for drain in drains for flag in drain.flags}
    return [flag for flag in FLAGS if flag in needed]


def kubectl_line(drains: Sequence[NodeDrain]) -> str:
    return shlex.join(["kubectl", "drain", *(drain.name for drain in drains), *flags_of(drains)])
