"""CronJobs and their Jobs for tests."""

from tests.support import pod, pod_spec, workload

UID = "0cc35038-366d-45b4-b8bb-753986146a85"


def cron_job(
    name, schedule, minutes=10, cpu="1", *, memory="1Gi", policy="Forbid", job=None, pod_fields=None, **fields
):
    """`minutes` is its Jobs' deadline."""
    spec = pod_spec({"cpu": cpu, "memory": memory}, **(pod_fields or {}))
    made = workload(name, spec, kind="CronJob", schedule=schedule, concurrencyPolicy=policy, **fields)
    made["spec"]["jobTemplate"]["spec"] |= ({"activeDeadlineSeconds": 60 * minutes} if minutes else {}) | (job or {})
    return made


def owned_by(made, api_version, kind, name):
    made["metadata"]["uid"] = UID
    made["metadata"]["ownerReferences"] = [
        {"apiVersion": api_version, "kind": kind, "name": name, "uid": UID, "controller": True}
    ]
    return made


def finished_job(owner, number, minutes):
    made = workload(f"{owner}-{number}", kind="Job")
    made["status"] = {
        "startTime": "2026-03-01T00:00:00Z",
        "completionTime": f"2026-03-01T{minutes // 60:02}:{minutes % 60:02}:00Z",
        "conditions": [{"type": "Complete", "status": "True"}],
    }
    return owned_by(made, "batch/v1", "CronJob", owner)


def running_pod(owner, cpu="1", number=1):
    made = pod(f"{owner}-{number}-x", {"cpu": cpu, "memory": "1Gi"}, phase="Running", nodeName="n1")
    return owned_by(made, "batch/v1", "Job", f"{owner}-{number}")
