"""How many Pods a workload has: steady, at its autoscaler's maximum, and at the peak of a rollout."""

from __future__ import annotations

from msgspec import Struct

from podledger.analysis.scenario import Scenario
from podledger.kube import controllers
from podledger.model.finding import Assumption, assume
from podledger.model.workload import Autoscaler, PodSet, Workload


class Counts(Struct, frozen=True):
    steady: int = 1
    most: int = 1
    peak: int = 1
    reason: str = ""
    """Where the counts come from."""
    assumptions: tuple[Assumption, ...] = ()
    is_suspended: bool = False


class Counter:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._autoscalers: dict[tuple[str, str, str], Autoscaler] = {}
        # KEDA runs an HPA of its own, so the ScaledObject goes last and wins.
        for scaler in sorted(scenario.of(Autoscaler), key=lambda found: found.kind == "ScaledObject"):
            target = scaler.spec.scale_target_ref
            self._autoscalers[scaler.namespace, target.kind or "Deployment", target.name] = scaler

    def autoscaler_of(self, workload: Workload) -> Autoscaler | None:
        return self._autoscalers.get((workload.namespace, workload.kind, workload.name))

    def count(self, workload: Workload, pod_set: PodSet, running: int = 0) -> Counts:
        """`running` is the number of its Pods in the input, which stands in for what the object does not say."""
        if pod_set.replicas is not None:
            if workload.spec.suspend:
                return _suspended(pod_set.replicas)
            return self._scaled(workload, pod_set.replicas, pod_set.max_replicas, "its replica count")
        if workload.kind in ("Job", "CronJob"):
            return _batch(workload)
        if workload.kind == "DaemonSet":
            return self._daemons(workload, pod_set, running)
        replicas, reason = workload.spec.replicas, "spec.replicas"
        if replicas is None:
            # Applying a manifest without replicas leaves the live count alone.
            live = self._scenario.state.objects.get(workload.key)
            if isinstance(live, Workload) and live.spec.replicas is not None:
                replicas, reason = live.spec.replicas, "the state's spec.replicas"
            elif running:
                replicas, reason = running, "its running Pods"
        return self._scaled(workload, replicas, None, "the default of one replica" if replicas is None else reason)

    def _scaled(self, workload: Workload, replicas: int | None, most: int | None, reason: str) -> Counts:
        steady = 1 if replicas is None else replicas
        most = max(steady, most or 0)
        if scaler := self.autoscaler_of(workload):
            least, limit = scaler.bounds
            if replicas == 0 and least and scaler.kind != "ScaledObject":
                reason = f"spec.replicas is 0, which pauses {scaler.kind} {scaler.name}"
            else:
                steady, most = min(max(replicas or 0, least), limit), limit
                reason = f"{scaler.kind} {scaler.name}, {least} to {limit} replicas"
        return self._with_surge(workload, steady, most, reason)

    def _with_surge(self, workload: Workload, steady: int, most: int, reason: str, *assumed: Assumption) -> Counts:
        peak = controllers.peak(workload, most, self._scenario.features)
        return Counts(steady, most, peak, reason + (f", and a surge of {peak - most}" if peak > most else ""), assumed)

    def _daemons(self, workload: Workload, pod_set: PodSet, running: int) -> Counts:
        scenario = self._scenario
        if scenario.nodes:
            nodes = len(controllers.eligible_nodes(pod_set.template.spec, scenario.nodes, scenario.features))
            return self._with_surge(workload, nodes, nodes, f"{nodes} eligible of {len(scenario.nodes)} Nodes")
        for known, reason in (
            (scenario.node_count, "--node-count"),
            # Generated manifests carry a status of zeros, so only an object from a cluster is believed.
            (
                workload.status.desired_number_scheduled if workload.metadata.uid else None,
                "status.desiredNumberScheduled",
            ),
            (running or None, "its running Pods"),
        ):
            if known is not None:
                return self._with_surge(workload, known, known, reason)
        return self._with_surge(workload, 1, 1, "one node, assumed", assume("node-count"))


def _suspended(pods: int) -> Counts:
    return Counts(0, 0, 0, f"suspended; {pods} when resumed", is_suspended=True)


def _batch(workload: Workload) -> Counts:
    spec = workload.spec
    job = spec.job_template.spec if spec.job_template and spec.job_template.spec else spec
    pods = controllers.job_pods(job, workload.status.succeeded)
    if controllers.is_finished(workload):
        return Counts(0, 0, 0, "the Job has finished")
    if spec.suspend or job.suspend:
        return _suspended(pods)
    if workload.kind == "Job":
        return Counts(pods, pods, pods, "the Job's parallelism and completions")
    assumed = (assume("cronjob-overlap"),) if spec.concurrency_policy == "Allow" else ()
    return Counts(pods, pods, pods, "one Job, while it runs", assumed)
