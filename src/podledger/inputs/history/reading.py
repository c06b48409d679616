"""What is asked of the server, and how each answer goes into the History."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import TypeAlias

from podledger.inputs.history.client import Client, Labels, Query, for_each_series
from podledger.inputs.history.folding import Folder, Samples
from podledger.inputs.history.overheads import Overheads
from podledger.inputs.history.owners import POD_OWNERS, Owners
from podledger.inputs.history.promql import BATCH, CONTAINERS, POD_CGROUP, batches, one_of, pod_batches
from podledger.inputs.history.servers import Server
from podledger.inputs.history.survey import Survey
from podledger.model.history import METRICS, RESOURCES, STEP, WHOLE_POD, Floats, History, PodName, Scope, Window
from podledger.model.meta import Ref

_Container: TypeAlias = tuple[Ref, str]
"""A workload, and a container's name."""

_MEMORY = METRICS["memory"]
_SHORT_RUN = 6
"""Samples of one Pod. A container that lives no longer has its cpu read between scrapes."""


def read_history(
    server: Server,
    window: Window,
    scope: Scope,
    matchers: Sequence[str] = (),
    tell: Callable[[str], None] = lambda text: None,
) -> History:
    """`matchers` pick one cluster of a store that has several, and `tell` hears of the progress."""
    return _Reader(Client(server, window, matchers, tell), scope).read()


class _Reader:
    def __init__(self, client: Client, scope: Scope) -> None:
        self._client, self._scope = client, scope
        self._survey = Survey(client, scope.namespaces)
        self._history = History(client.window, client.server.name, tuple(sorted(scope.namespaces)))
        self._owners = Owners(scope, self._survey.cluster_labels.note_pods)
        self._usage: dict[str, Folder[_Container]] = {}
        """By resource: what has come in since it was last moved into the history."""
        self._systems: Folder[tuple[str, str]] = Folder(client.window)
        self._seen: set[str] = set()
        self._pods: defaultdict[_Container, set[str]] = defaultdict(set)
        self._runtime_classes: dict[PodName, str] = {}
        self._killed: dict[tuple[str, str, str], float] = {}
        """By namespace, Pod and container: the memory limit, or 0 while it is not known."""

    def read(self) -> History:
        client, history = self._client, self._history
        client.run("owners", self._label_queries())
        self._survey.cluster_labels.refuse_by_pods()
        client.run("usage", [*self._usage_queries(), *self._limit_queries(), *self._system_queries()])
        self._record_usage()
        history.missing = [METRICS[resource] for resource in RESOURCES if resource not in self._seen]

        sandboxed = self._sandboxed_pods()
        overheads = Overheads(sandboxed, self._survey.cpu_rate)
        client.run("details", [*self._short_run_queries(), *self._whole_pod_queries(sandboxed), *overheads.queries()])
        self._record_usage()
        self._record_kills()
        for (node, resource), series in self._systems.series().items():
            history.systems.setdefault(node, {})[resource] = series
        history.overheads = overheads.measured()
        if not self._owners.has_series:
            history.missing.append(POD_OWNERS)
        history.guessed = sorted(self._owners.guessed)
        history.gaps = sorted(client.gaps)
        return history

    def _label_queries(self) -> list[Query]:
        def take_classes(series: Sequence[Labels], _: Samples) -> None:
            for labels in series:
                self._runtime_classes[_container_of(labels)[:2]] = labels.get("runtimeclass_name", "")

        def take_kill(labels: Labels, values: Floats) -> None:
            if values[0] > 0:
                self._killed[_container_of(labels)] = 0

        queries = []
        for batch in batches(self._scope.namespaces):
            queries += self._owners.queries(batch)
            queries.append(
                Query("kube_pod_runtimeclass_name_info{$scope}", take_classes, form="series", namespaces=batch)
            )
            # A container that is restarted shows its last exit, and one of a Job its present state.
            for role in ("container", "init_container"):
                for state in ("last_terminated", "terminated"):
                    text = f'max_over_time(kube_pod_{role}_status_{state}_reason{{reason="OOMKilled",$scope}}[$span])'
                    queries.append(Query(text, for_each_series(take_kill), form="instant", namespaces=batch))
        return queries

    def _usage_query(self, resource: str, selector: str, namespaces: Sequence[str], series: int) -> Query:
        # The range is the step, so that no peak falls between two samples.
        text = (
            self._survey.cpu_rate(selector) if resource == "cpu" else f"max_over_time({_MEMORY}{{{selector}}}[{STEP}s])"
        )
        return Query(text, partial(self._take_usage, resource, None), namespaces=namespaces, series=series)

    def _usage_queries(self) -> list[Query]:
        queries = []
        for namespaces, count in self._survey.groups:
            queries += [self._usage_query(name, f"{CONTAINERS},$scope", namespaces, count) for name in RESOURCES]
        return queries

    def _take_usage(
        self, resource: str, only: Collection[_Container] | None, series: Sequence[Labels], samples: Samples
    ) -> None:
        """Two scrape jobs, two replicas of the server and a restart each repeat a series, so the highest counts.

        `max by` would do the same, at several times the server's cost.
        """
        numbers: dict[tuple[str, str, str], int] = {}
        samples = samples.highest_of([numbers.setdefault(_container_of(labels), len(numbers)) for labels in series])
        keys: list[_Container | None] = []
        for namespace, pod, name in numbers:
            self._seen.add(resource)
            workload = self._owners.workload_of((namespace, pod))
            if workload is None or (only is not None and (workload, name) not in only):
                keys.append(None)
            else:
                keys.append((workload, name))
                self._pods[workload, name].add(pod)
        # A working set of zero is no measurement: a sandbox hides the container, or it has ended.
        usable = samples.values > 0 if resource == "memory" else samples.values >= 0
        if resource not in self._usage:
            self._usage[resource] = Folder(self._history.window)
        self._usage[resource].add(keys, samples.where(usable))

    def _record_usage(self) -> None:
        while self._usage:
            resource, folder = self._usage.popitem()
            for (workload, name), series in folder.series().items():
                self._history.container(workload, name).series[resource] = series
        for (workload, name), pods in self._pods.items():
            self._history.container(workload, name).pods = len(pods)

    def _short_run_queries(self) -> list[Query]:
        """A rate over five minutes thins out the cpu of an init container or a Job that runs for one."""
        short_lived: defaultdict[tuple[str, str], list[_Container]] = defaultdict(list)
        for (workload, name), pods in self._pods.items():
            series = self._history.container(workload, name).series
            # One that ends within a step may have two scrapes, and still none of our steps has both.
            if series and all(each.samples <= _SHORT_RUN * len(pods) for each in series.values()):
                series.pop("cpu", None)
                short_lived[workload.namespace or "", name].append((workload, name))

        queries = []
        for (namespace, name), containers in short_lived.items():
            for start in range(0, len(containers), BATCH):
                batch = containers[start : start + BATCH]
                prefixes = {os.path.commonprefix(list(self._pods[container])) for container in batch}  # noqa: RUF071
                rate = self._survey.cpu_between_scrapes(
                    f"{one_of('container', [name])},{one_of('pod', prefixes, '.*')},$scope"
                )
                take = partial(self._take_usage, "cpu", set(batch))
                queries.append(Query(f"max_over_time({rate}[{STEP}s:30s])", take, namespaces=[namespace]))
        return queries

    def _limit_queries(self) -> list[Query]:
        def take(labels: Labels, values: Floats) -> None:
            if (key := _container_of(labels)) in self._killed:
                self._killed[key] = max(self._killed[key], float(values[0]))

        queries = []
        for namespace, batch in pod_batches(key[:2] for key in self._killed):
            for role in ("container", "init_container"):
                limits = f'kube_pod_{role}_resource_limits{{resource="memory",{one_of("pod", batch)},$scope}}'
                text = f"max_over_time({limits}[$span])"
                queries.append(Query(text, for_each_series(take), form="instant", namespaces=[namespace]))
        return queries

    def _record_kills(self) -> None:
        for (namespace, pod, name), limit in self._killed.items():
            if workload := self._owners.workload_of((namespace, pod)):
                container = self._history.container(workload, name)
                container.killed_pods += 1
                container.killed_at = max(container.killed_at or 0, limit) or None

    def _sandboxed_pods(self) -> dict[PodName, str]:
        """With their RuntimeClass. The input's word serves only where the server has none, as it may be newer."""
        if self._runtime_classes or not self._scope.runtime_classes:
            return self._runtime_classes
        pods: dict[PodName, str] = {}

        def take(series: Sequence[Labels], _: Samples) -> None:
            for labels in series:
                pod = _container_of(labels)[:2]
                workload = self._owners.workload_of(pod)
                if workload and workload in self._scope.runtime_classes:
                    pods[pod] = self._scope.runtime_classes[workload]

        queries = []
        for batch in batches({workload.namespace or "" for workload in self._scope.runtime_classes}):
            queries.append(Query(f'{_MEMORY}{{pod!="",$scope}}', take, form="series", namespaces=batch))
        self._client.run("sandboxed Pods", queries)
        return pods

    def _whole_pod_queries(self, sandboxed: Collection[PodName]) -> list[Query]:
        """A Pod's cgroup has no container label, so it is filed under `WHOLE_POD`."""
        queries = []
        for namespace, batch in pod_batches(sandboxed):
            selector = f"{POD_CGROUP},{one_of('pod', batch)},$scope"
            queries += [self._usage_query(resource, selector, [namespace], len(batch)) for resource in RESOURCES]
        return queries

    def _system_queries(self) -> list[Query]:
        """A node's root cgroup, less the one that holds all Pods."""

        def take(resource: str, series: Sequence[Labels], samples: Samples) -> None:
            nodes = [
                each.get("node") or each.get("kubernetes_io_hostname") or each.get("instance", "") for each in series
            ]
            self._systems.add([(node, resource) for node in nodes], samples.where(samples.values > 0))

        queries = []
        for resource in RESOURCES if self._scope.nodes else ():
            terms = []
            for cgroup in ('id="/"', 'id=~"/kubepods([.]slice)?"'):
                selector = f"{cgroup},$cluster"
                usage = self._survey.cpu_rate(selector) if resource == "cpu" else f"{_MEMORY}{{{selector}}}"
                terms.append(f"max by(node,kubernetes_io_hostname,instance)({usage})")
            queries.append(Query(" - ".join(terms), partial(take, resource), series=self._scope.nodes))
        return queries


def _container_of(labels: Labels) -> tuple[str, str, str]:
    return labels.get("namespace", ""), labels.get("pod", ""), labels.get("container", WHOLE_POD)
