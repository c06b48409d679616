"""KEDA's ScaledJob."""

from __future__ import annotations

from podledger.model.meta import Record
from podledger.model.operators.jobset import JobSpec
from podledger.model.workload import Count


class ScaledJobSpec(Record):
    job_target_ref: JobSpec
    min_replica_count: Count = 0
    max_replica_count: Count | None = None


class ScaledJob(Record):
    spec: ScaledJobSpec
