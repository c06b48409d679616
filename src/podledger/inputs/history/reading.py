"""What is asked of the server, and how each answer goes into the History."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from podledger.inputs.history.client import Client, Labels, Query
from podledger.inputs.history.overheads import Overheads
from podledger.inputs.history.owners import POD_OWNERS, Owners
from podledger.inputs.history.promql import CONTAINERS, POD_CGROUP, batches, matchers, one_of
from podledger.inputs.history.servers import Server
from podledger.model.errors import InputError
from podledger.model.history import (
    METRICS,
    RESOURCES,
    STEP,
    WHOLE_POD,
    Floats,
    History,
    Integers,
    PodName,
    Scope,
    Series,
    Window,
)
from podledger.model.meta import Ref

_CPU, _MEMORY = METRICS["cpu"], METRICS["memory"]
_BY_CONTAINER = "max by(namespace,pod,container)"
"""Two scrape jobs, two replicas of the server and a restart each repeat a series, so a sum would double it."""
_CLUSTER_LABELS = ("cluster", "cluster_name", "cluster_id", "k8s_cluster", "k8s_cluster_name", "clusterName")
_MOST_NAMED_NAMESPACES = 60
_SHORT_RUN = 6
"""Samples of one Pod. A container that lives no longer has its cpu read between scrapes."""
_SURVEYS = 7
_SURVEY_SECONDS = 3600


def read_history(
    server: Server,
    window: Window,
    scope: Scope,
    match: Sequence[str] = (),
    tell: Callable[[str], None] = lambda text: None,
) -> History:
    """`match` picks one cluster of a store that has several, and `tell` hears of the progress."""
    return _Reader(Client(server, window, matchers(match), tell), scope).read()


class _Reader:
    def __init__(self, client: Client, scope: Scope) -> None:
        self._client, self._scope = client, scope
        self._namespaces = tuple(sorted(scope.namespaces)) if len(scope.namespaces) <= _MOST_NAMED_NAMESPACES else ()
        self._history = History(client.window, client.server.name, self._namespaces)
        self._owners = Owners(scope)
        self._series = 0
        """About how many containers run at one time."""
        self._scrapes_per_hour = 0.0
        self._seen: set[str] = set()
        self._pods: defaultdict[tuple[Ref, str], set[str]] = defaultdict(set)
        """The names of each container's Pods."""
        self._runtime_classes: dict[PodName, str] = {}
        self._killed: dict[tuple[str, str, str], float | None] = {}
        """By namespace, Pod and container: the memory limit."""

    def read(self) -> History:
        client, history = self._client, self._history
        self._survey()
        client.run("owners", [*self._owners.queries(self._namespaces), self._sandbox_query(), *self._kill_queries()])
        client.run("usage", [*self._usage_queries(), *self._limit_queries(), *self._system_queries()])
        sandboxed = self._sandboxed_pods()
        overheads = Overheads(sandboxed, self._cpu_rate)
        client.run("details", [*self._short_run_queries(), *self._whole_pod_queries(sandboxed), *overheads.queries()])

        for (workload, container), pods in self._pods.items():
            history.container(workload, container).pods = len(pods)
        self._record_kills()
        history.overheads = overheads.measured()
        history.missing = [METRICS[resource] for resource in RESOURCES if resource not in self._seen]
        if not self._owners.has_series:
            history.missing.append(POD_OWNERS)
        history.guessed = sorted(self._owners.guessed)
        history.gaps = sorted(client.gaps)
        return history

    def _survey(self) -> None:
        """A look at a few hours, for how many series there are, how often they are scraped, and from where."""
        counts: dict[tuple[tuple[str, str], ...], float] = {}

        def take_count(labels: Labels, _: Integers, values: Floats) -> None:
            key = tuple(sorted(labels.items()))
            counts[key] = max(counts.get(key, 0), values.max())

        def take_scrapes(_: Labels, __: Integers, values: Floats) -> None:
            self._scrapes_per_hour = max(self._scrapes_per_hour, values.max())

        scrapes = f"count_over_time({_MEMORY}{{{CONTAINERS},$scope}}[{_SURVEY_SECONDS}s])"
        stride = max(1, self._client.window.steps // _SURVEYS)
        survey = partial(Query, namespaces=self._namespaces, stride=stride)
        grouping = ",".join(("namespace", *_CLUSTER_LABELS))
        queries = [survey(f"count by({grouping})({scrapes})", take_count), survey(f"max({scrapes})", take_scrapes)]
        self._client.run("the server's size", queries)

        groups = [dict(key) for key in counts]
        for label in _CLUSTER_LABELS:
            clusters = sorted({group[label] for group in groups if label in group})
            if len(clusters) > 1:
                raise InputError(
                    f"the server has several clusters, whose Pods would be mixed up: {', '.join(clusters[:10])}",
                    f"pick one, as in --match {label}={clusters[0]}",
                )
        self._series = int(sum(counts.values()))
        self._client.known_namespaces = tuple(sorted(self._scope.namespaces))

    def _cpu_rate(self, selector: str) -> str:
        """A rate needs two scrapes within its range, which five minutes may not hold."""
        if not 0 < self._scrapes_per_hour < 30:
            return f"rate({_CPU}{{{selector}}}[{STEP}s])"
        return f"irate({_CPU}{{{selector}}}[{self._three_scrapes}s])"

    @property
    def _three_scrapes(self) -> int:
        return max(STEP, int(3 * _SURVEY_SECONDS / (self._scrapes_per_hour or 60)))

    def _usage(self, resource: str, selector: str) -> str:
        if resource == "cpu":
            return f"{_BY_CONTAINER}({self._cpu_rate(selector)})"
        # The range is the step, so that no peak falls between two samples.
        return f"{_BY_CONTAINER}(max_over_time({_MEMORY}{{{selector}}}[{STEP}s]))"

    def _usage_queries(self) -> list[Query]:
        queries = []
        for resource in RESOURCES:
            text, take = self._usage(resource, f"{CONTAINERS},$scope"), partial(self._take_usage, resource)
            queries.append(Query(text, take, namespaces=self._namespaces, series=self._series))
        return queries

    def _take_usage(self, resource: str, labels: Labels, steps: Integers, values: Floats) -> None:
        self._seen.add(resource)
        namespace, pod, name = _container_of(labels)
        workload = self._owners.workload_of((namespace, pod))
        if workload is None:
            return
        self._pods[workload, name].add(pod)
        # A working set of zero is no measurement: a sandbox hides the container, or it has ended.
        usable = values > 0 if resource == "memory" else values >= 0
        if usable.any():
            self._add(self._history.container(workload, name).series, resource, steps[usable], values[usable])

    def _add(self, series: dict[str, Series], resource: str, steps: Integers, values: Floats) -> None:
        if resource not in series:
            series[resource] = Series(self._history.window)
        series[resource].add(steps, values)

    def _short_run_queries(self) -> list[Query]:
        """A rate over five minutes thins out the cpu of an init container or a Job that runs for one."""
        short_lived: set[tuple[Ref, str]] = set()
        prefixes: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for (workload, name), pods in self._pods.items():
            series = self._history.container(workload, name).series
            if "cpu" in series and series["cpu"].samples <= _SHORT_RUN * len(pods):
                del series["cpu"]
                short_lived.add((workload, name))
                prefixes[workload.namespace or "", name].add(os.path.commonprefix(list(pods)))  # noqa: RUF071

        def take(asked: set[str], labels: Labels, steps: Integers, values: Floats) -> None:
            namespace, pod, name = _container_of(labels)
            workload = self._owners.workload_of((namespace, pod))
            # One prefix may begin another, which a second query asks for.
            if (workload, name) in short_lived and first_prefix(namespace, name, pod) in asked:
                self._take_usage("cpu", labels, steps, values)

        def first_prefix(namespace: str, name: str, pod: str) -> str:
            return min(prefix for prefix in prefixes[namespace, name] if pod.startswith(prefix))

        queries = []
        for (namespace, name), starts in prefixes.items():
            for batch in batches(starts):
                selector = f"{one_of('container', [name])},{one_of('pod', batch, '.*')},$scope"
                between_scrapes = f"irate({_CPU}{{{selector}}}[{self._three_scrapes}s])"
                text = f"{_BY_CONTAINER}(max_over_time({between_scrapes}[{STEP}s:30s]))"
                queries.append(Query(text, partial(take, set(batch)), namespaces=[namespace]))
        return queries

    def _kill_queries(self) -> list[Query]:
        """A container that is restarted shows its last exit, and one of a Job its present state."""

        def take(labels: Labels, _: Integers, values: Floats) -> None:
            if values[0] > 0:
                self._killed[_container_of(labels)] = None

        queries = []
        for role in ("container", "init_container"):
            for state in ("last_terminated", "terminated"):
                series = f'kube_pod_{role}_status_{state}_reason{{reason="OOMKilled",$scope}}'
                text = f"{_BY_CONTAINER}(max_over_time({series}[$span]))"
                queries.append(Query(text, take, form="instant", namespaces=self._namespaces))
        return queries

    def _limit_queries(self) -> list[Query]:
        def take(labels: Labels, _: Integers, values: Floats) -> None:
            if (key := _container_of(labels)) in self._killed:
                self._killed[key] = max(self._killed[key] or 0, float(values[0]))

        queries = []
        for batch in batches({pod for _, pod, _ in self._killed}):
            for role in ("container", "init_container"):
                series = f'kube_pod_{role}_resource_limits{{resource="memory",{one_of("pod", batch)},$scope}}'
                text = f"{_BY_CONTAINER}(max_over_time({series}[$span]))"
                queries.append(Query(text, take, form="instant", namespaces=self._namespaces))
        return queries

    def _record_kills(self) -> None:
        for (namespace, pod, name), limit in self._killed.items():
            if workload := self._owners.workload_of((namespace, pod)):
                container = self._history.container(workload, name)
                container.killed_pods += 1
                if limit:
                    container.killed_at = max(container.killed_at or 0, limit)

    def _sandbox_query(self) -> Query:
        def take(labels: Labels, *_: object) -> None:
            self._runtime_classes[_container_of(labels)[:2]] = labels.get("runtimeclass_name", "")

        return Query("kube_pod_runtimeclass_name_info{$scope}", take, form="series", namespaces=self._namespaces)

    def _sandboxed_pods(self) -> dict[PodName, str]:
        """With their RuntimeClass. The input's word serves only where the server has none, as it may be newer."""
        if self._runtime_classes or not self._scope.runtime_classes:
            return self._runtime_classes
        pods: dict[PodName, str] = {}

        def take(labels: Labels, *_: object) -> None:
            pod = _container_of(labels)[:2]
            workload = self._owners.workload_of(pod)
            if workload and workload in self._scope.runtime_classes:
                pods[pod] = self._scope.runtime_classes[workload]

        namespaces = sorted({workload.namespace or "" for workload in self._scope.runtime_classes})
        query = Query(f"{_MEMORY}{{{POD_CGROUP},$scope}}", take, form="series", namespaces=namespaces)
        self._client.run("sandboxed Pods", [query])
        return pods

    def _whole_pod_queries(self, sandboxed: dict[PodName, str]) -> list[Query]:
        def take(resource: str, labels: Labels, steps: Integers, values: Floats) -> None:
            if _container_of(labels)[:2] in sandboxed:
                self._take_usage(resource, labels | {"container": WHOLE_POD}, steps, values)

        queries = []
        for batch in batches({name for _, name in sandboxed}):
            for resource in RESOURCES:
                text = self._usage(resource, f"{POD_CGROUP},{one_of('pod', batch)},$scope")
                queries.append(Query(text, partial(take, resource), namespaces=self._namespaces, series=len(batch)))
        return queries

    def _system_queries(self) -> list[Query]:
        """A node's root cgroup, less the one that holds all Pods."""

        def take(resource: str, labels: Labels, steps: Integers, values: Floats) -> None:
            node = labels.get("node") or labels.get("kubernetes_io_hostname") or labels.get("instance", "")
            if (usable := values > 0).any():
                self._add(self._history.systems.setdefault(node, {}), resource, steps[usable], values[usable])

        queries = []
        for resource in RESOURCES if self._scope.nodes else ():
            terms = []
            for cgroup in ('id="/"', 'id=~"/kubepods(\\\\.slice)?"'):
                selector = f"{cgroup},$cluster"
                usage = self._cpu_rate(selector) if resource == "cpu" else f"{_MEMORY}{{{selector}}}"
                terms.append(f"max by(node,kubernetes_io_hostname,instance)({usage})")
            queries.append(Query(" - ".join(terms), partial(take, resource), series=self._scope.nodes))
        return queries


def _container_of(labels: Labels) -> tuple[str, str, str]:
    return labels.get("namespace", ""), labels.get("pod", ""), labels.get("container", "")
