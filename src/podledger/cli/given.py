"""What the shared options add up to: the input that is read, and the scenarios that a command asks about."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from podledger.analysis.scenario import Scenario, Selection
from podledger.cli.progress import Progress
from podledger.inputs.kinds import HOOKS, LISTED, METRICS, NODE_AUTOSCALERS, OPERATED_WITH, VOLUMES
from podledger.inputs.read_options import DeclaredEnvironment
from podledger.inputs.settings import Settings, find_settings, read_settings
from podledger.inputs.sources import ReadOptions, read
from podledger.kube.selectors import parse_selector
from podledger.model.errors import InputError, Problem
from podledger.model.inventory import Inventory
from podledger.model.target import Target
from podledger.questions.environments import for_each
from podledger.reports.assumptions import caveats
from podledger.reports.base import BaseReport

if TYPE_CHECKING:
    from podledger.inputs.cluster.kubectl import Kubectl
    from podledger.model.machine_type import Catalogue

T = TypeVar("T")


class Given:
    """The shared options of one run. An option that a command lacks keeps its value here."""

    sources: Sequence[str] = ()
    files: Sequence[str] = ()
    values: Sequence[str] = ()
    settings: Sequence[str] = ()
    string_settings: Sequence[str] = ()
    json_settings: Sequence[str] = ()
    file_settings: Sequence[str] = ()
    release: str | None = None
    api_versions: Sequence[str] = ()
    charts: Sequence[str] = ()
    fetch: bool = False
    exclude: Sequence[str] = ()
    environment: str | None = None
    states: Sequence[str] = ()
    cluster: bool = False
    context: str | None = None
    kubeconfig: str | None = None
    as_user: str | None = None
    as_groups: Sequence[str] = ()
    request_timeout: str | None = None
    dry_run: str = "none"
    node_count: int | None = None
    include_tests: bool = False
    machine_list: str | None = None
    namespace: str | None = None
    all_namespaces: bool = False
    selector: str | None = None
    kube_version: str | None = None
    feature_gates: Sequence[str] = ()
    platform: str = "upstream"
    platform_version: str | None = None
    output: str = "table"
    kinds: Sequence[str] = tuple(kind for kind in LISTED if kind not in METRICS)
    """What `--cluster` lists. A command that needs less, or needs metrics, sets this before it reads."""
    kinds_without_pods: Sequence[str] | None = None
    """Set by a command that has chosen a settings file. Otherwise the reader looks for one."""
    needs_api_versions: bool = False
    """Whether `--cluster` also asks what the cluster serves, which only charts need."""
    subject: Inventory
    """With all its environments, once `scenarios` has read it."""
    _subject_namespaces: frozenset[str] = frozenset()

    def __init__(self) -> None:
        self._states: dict[object, Inventory | InputError] = {}
        self._environments: dict[str, Given] = {}

    @cached_property
    def repository_settings(self) -> Settings:
        """Of podledger.toml. `check` sets this, since its `--config` may name another file."""
        file = find_settings()
        return read_settings(file, {}) if file else Settings()

    @cached_property
    def machines(self) -> Catalogue | None:
        if self.machine_list is None:
            return None
        from podledger.inputs.machines.catalogue import read_machines

        if self.machine_list == "-":
            raise InputError("--machines cannot be standard input here", "put the machines in a file")
        return read_machines(self.machine_list)

    @property
    def target(self) -> Target:
        gates = {}
        for pair in (pair.strip() for text in self.feature_gates for pair in text.split(",") if pair.strip()):
            name, _, value = pair.partition("=")
            if value.strip().lower() not in ("true", "false"):
                raise InputError(f'"{pair}" is not a feature gate setting', f"write {name}=true or {name}=false")
            gates[name.strip()] = value.strip().lower() == "true"
        return Target(
            kube_version=self.kube_version,
            feature_gates=gates,
            platform=self.platform,
            platform_version=self.platform_version,
        )

    @property
    def selection(self) -> Selection:
        labels = parse_selector(self.selector) if self.selector else None
        return Selection(None if self.all_namespaces else self.namespace, labels)

    @property
    def has_state(self) -> bool:
        return bool(self.states) or self.cluster

    def in_environment(self, name: str | None) -> Given:
        """With the defaults that podledger.toml has for it. The command line beats them."""
        if name is None:
            return self
        if name not in self._environments:
            from podledger.cli.environments import with_defaults

            self._environments[name] = with_defaults(self, self.repository_settings.environments[name])
        return self._environments[name]

    def read_options(self) -> ReadOptions:
        """For the subject."""
        settings = self.repository_settings
        declared, not_subject = [], [*self.states, *settings.state]
        for name, table in settings.environments.items():
            given = self.in_environment(name)
            not_subject += [*table.state, *table.values]
            declared.append(
                DeclaredEnvironment(
                    name=name,
                    folder=Path(settings.folder),
                    paths=table.paths,
                    values=table.values,
                    release=given.release,
                    namespace=given.namespace,
                    kube_version=given.kube_version,
                    state=given._state_for_charts,
                )
            )
        return ReadOptions(
            namespace=self.namespace,
            exclude=self.exclude,
            excluded_by_settings=(Path(settings.folder), settings.exclude) if settings.exclude else None,
            not_subject=not_subject,
            environments=declared,
            kinds_without_pods=self.kinds_without_pods,
            custom_pods=self.repository_settings.custom_pods,
            release=self.release,
            values=self.values,
            settings=self.settings,
            string_settings=self.string_settings,
            json_settings=self.json_settings,
            file_settings=self.file_settings,
            kube_version=self.kube_version,
            api_versions=[name for text in self.api_versions for name in text.split(",") if name],
            charts=self.charts or settings.charts,
            fetch=self.fetch,
            state=self._state_for_charts,
        )

    def read_subject(self, sources: Sequence[str], needs_chart: bool = True) -> Inventory:
        """Without `needs_chart`, a chart's options may be for the other side of a comparison."""
        if not sources:
            return Inventory()
        with Progress() as progress:
            options = replace(self.read_options(), needs_chart=needs_chart, progress=progress)
            subject = _not_empty(read(sources, options), sources)
        if self.cluster:
            for inventory in subject.by_environment().values():
                given = self.in_environment(inventory.declared_environment)
                given._subject_namespaces |= {each.namespace for each in inventory.objects.values()}
        return subject

    def _state_for_charts(self) -> Inventory:
        self.needs_api_versions = True
        return self.read_state()

    def read_state(self) -> Inventory:
        """Files given with `--state` lie over what the cluster holds."""
        flags = self._kubectl_flags()
        state = self._once((*self.states, self.namespace), self._read_state_files)
        if self.cluster:
            files, key = state, (*flags, *self.states, self.namespace, self.needs_api_versions)
            state = self._once(key, lambda: self._read_cluster(flags).under(files))
            # A chart needs the state before its namespaces are known, and the user may have rights only in those.
            is_early = self.needs_api_versions and self._subject_namespaces
            if is_early and any(gap.reason == "forbidden" for gap in state.gaps.values()):
                state = self._once((*key, self._subject_namespaces), lambda: self._read_cluster(flags).under(files))
        # A snapshot also knows of gaps in kinds that this command does not read.
        state.gaps = {
            kind: gap for kind, gap in state.gaps.items() if (OPERATED_WITH if "." in kind else kind) in self.kinds
        }
        if self.dry_run == "server":
            # The server calls its webhooks whether or not they can be listed.
            state.gaps = {kind: gap for kind, gap in state.gaps.items() if kind not in HOOKS}
        return state

    def _once(self, key: object, reader: Callable[[], Inventory]) -> Inventory:
        """Environments share a state, and standard input can be read only once."""
        if key not in self._states:
            try:
                self._states[key] = reader()
            except InputError as error:
                self._states[key] = error
        state = self._states[key]
        if isinstance(state, InputError):
            raise state
        return state

    def _read_state_files(self) -> Inventory:
        options = ReadOptions(
            namespace=self.namespace,
            separates=False,
            kinds_without_pods=self.kinds_without_pods,
            custom_pods=self.repository_settings.custom_pods,
            kube_version=self.kube_version,
            charts=self.charts,
            fetch=self.fetch,
        )
        return _not_empty(read(self.states, options), self.states)

    def _read_cluster(self, flags: Sequence[str]) -> Inventory:
        from podledger.cli.cluster import cluster_state

        namespaces = (self._subject_namespaces | {self.namespace or ""}) - {""}
        described = self.repository_settings.custom_pods
        return cluster_state(flags, self.request_timeout, self.kinds, namespaces, self.needs_api_versions, described)

    def kubectl(self) -> Kubectl:
        """For a request of the command's own."""
        from podledger.cli.cluster import kubectl_for

        return kubectl_for(self._kubectl_flags(), self.request_timeout)

    def _kubectl_flags(self) -> list[str]:
        pairs = [("context", self.context), ("kubeconfig", self.kubeconfig), ("as", self.as_user)]
        pairs += [*(("as-group", group) for group in self.as_groups), ("request-timeout", self.request_timeout)]
        named = [(name, value) for name, value in pairs if value is not None]
        if self.dry_run == "server" and not self.cluster:
            raise InputError("--dry-run server asks a cluster, which is contacted only with --cluster", "add --cluster")
        if named and not self.cluster:
            raise InputError(f"--{named[0][0]} is for a cluster, which is read only with --cluster", "add --cluster")
        return [f"--{name}={value}" for name, value in named if name != "request-timeout"]

    def list_nothing_for_placement(self) -> None:
        """Leaves out volumes and node autoscalers, for a command that places no Pod on the cluster's nodes."""
        self.kinds = tuple(kind for kind in self.kinds if kind not in (*VOLUMES, *NODE_AUTOSCALERS))

    def scenarios(self) -> dict[str | None, Scenario]:
        """One for each environment. Reads both roles, and reports the problems of both at once."""
        self.target  # noqa: B018 (a slip in these two must not wait for standard input)
        self._kubectl_flags()
        sources = [*self.sources, *self.files]
        if not sources and not self.has_state:
            if sys.stdin and sys.stdin.isatty():
                raise InputError(
                    "there is no input", "name a file, a folder or a chart, pipe manifests in, or add --cluster"
                )
            sources = ["-"]
        elif not sources and (options := self.read_options().chart_options()):
            raise InputError(f"{options[0]} is for a Helm chart, and no source is one", "name the chart's folder")
        try:
            subject = self.subject = self.read_subject(sources)
        except InputError as error:
            raise InputError(dict.fromkeys([*error.problems, *self.state_problems()])) from None
        scenarios = {name: self.scenario_of(each) for name, each in subject.by_environment().items()}
        # In a cycle, which `start.run` never collects: freeing a whole cluster takes a tenth as long as reading it.
        self._kept = (self, scenarios)
        return {name: self.with_dry_runs(each) for name, each in self.chosen(scenarios, subject).items()}

    def with_dry_runs(self, scenario: Scenario, earlier: Inventory | None = None) -> Scenario:
        """With `--dry-run server`, it gets the server's answers for its templates, and for those of `earlier`."""
        if self.dry_run == "server":
            from podledger.cli.dry_run import ask_server

            given = self.in_environment(scenario.subject.declared_environment)
            scenarios = [scenario.varied(subject=earlier), scenario] if earlier else [scenario]
            scenario.dry_runs = ask_server(given.kubectl(), scenarios)
        return scenario

    def state_problems(self) -> Sequence[Problem]:
        try:
            self.read_state()
        except InputError as error:
            return error.problems
        return ()

    def chosen(self, cases: dict[str | None, T], subject: Inventory) -> dict[str | None, T]:
        """All of them, or the one that `--environment` names."""
        if self.environment is None or (None in cases and subject.declared_environment == self.environment):
            return cases
        from podledger.cli.environments import choose

        return choose(cases, self.environment)

    def scenario(self) -> Scenario:
        """For a command whose output is of one cluster."""
        scenarios = self.scenarios()
        if None not in scenarios:
            message = f"the input holds {len(scenarios)} environments, and this output is for one"
            raise InputError(message, f"choose with --environment: {', '.join(map(str, scenarios))}")
        return scenarios[None]

    def answer(self, question: Callable[[Scenario], BaseReport]) -> BaseReport:
        return for_each(self.scenarios(), question)

    def scenario_of(self, subject: Inventory) -> Scenario:
        """`subject` is of one environment."""
        given = self.in_environment(subject.declared_environment)
        return Scenario(
            subject,
            given.read_state(),
            given.target,
            given.node_count,
            include_tests=self.include_tests,
            configured=self.repository_settings.installed,
            machines=self.machines,
        )


def _not_empty(inventory: Inventory, sources: Sequence[str]) -> Inventory:
    """With an empty subject, a report would be about the state."""
    for name, part in inventory.by_environment().items():
        if sources and not part:
            reasons = [caveat.message for caveat in caveats(part.assumptions) if caveat.leaves_out]
            fix = "; ".join(reasons[:3]) or "give manifests; in a folder only .yaml, .yml and .json files are read"
            if not reasons and any(Path(source).is_dir() for source in sources):
                fix += ", and a library chart or a Component yields nothing alone"
            raise InputError([Problem("no Kubernetes object was found", fix, name or ", ".join(sources))])
    return inventory
