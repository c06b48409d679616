"""One adapter for each workload kind: its Pod templates, their counts, its way of rolling and what a snapshot keeps.

What differs by a plain fact is in `model.traits`. What takes code is here.
"""

from __future__ import annotations

from podledger.analysis.workloads.adapter import Adapter
from podledger.analysis.workloads.batch import CronJobAdapter, JobAdapter
from podledger.analysis.workloads.custom import CustomAdapter
from podledger.analysis.workloads.daemon_set import DaemonSetAdapter
from podledger.analysis.workloads.replicated import (
    ArgoRolloutAdapter,
    DeploymentAdapter,
    ReplicaSetAdapter,
    StatefulSetAdapter,
)
from podledger.model.meta import Object
from podledger.model.workload import Workload

_ADAPTERS: dict[tuple[str, str], Adapter] = {
    ("", "Pod"): Adapter(),
    ("", "ReplicationController"): ReplicaSetAdapter(),
    ("apps", "ReplicaSet"): ReplicaSetAdapter(),
    ("apps", "Deployment"): DeploymentAdapter(),
    ("apps", "StatefulSet"): StatefulSetAdapter(),
    ("apps", "DaemonSet"): DaemonSetAdapter(),
    ("batch", "Job"): JobAdapter(),
    ("batch", "CronJob"): CronJobAdapter(),
    ("apps.openshift.io", "DeploymentConfig"): DeploymentAdapter(),
    ("argoproj.io", "Rollout"): ArgoRolloutAdapter(),
}
_CUSTOM = CustomAdapter()


def adapter_of(owner: Object) -> Adapter:
    if isinstance(owner, Workload) and owner.custom:
        from podledger.analysis.workloads.operators import OPERATOR_ADAPTER

        return OPERATOR_ADAPTER
    return _ADAPTERS.get((owner.group, owner.kind), _CUSTOM)
