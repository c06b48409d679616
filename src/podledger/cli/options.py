"""The options that commands share, and what they add up to."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

import click

from podledger.analysis.scenario import Scenario, Selection
from podledger.inputs.kinds import LISTED, METRICS
from podledger.inputs.settings import Settings, find_settings, read_settings
from podledger.inputs.sources import ReadOptions, read
from podledger.kube.releases import DEFAULT_VERSION, VERSIONS
from podledger.kube.selectors import parse_selector
from podledger.model.errors import InputError, Problem
from podledger.model.inventory import Inventory
from podledger.model.target import Target
from podledger.platforms.names import PLATFORMS
from podledger.render.formats import FORMATS

F = TypeVar("F", bound=Callable[..., Any])
Decorator = Callable[[Any], Any]


class Given:
    """The shared options of one run. An option that a command lacks keeps its value here."""

    sources: Sequence[str] = ()
    files: Sequence[str] = ()
    values: Sequence[str] = ()
    settings: Sequence[str] = ()
    states: Sequence[str] = ()
    cluster: bool = False
    context: str | None = None
    kubeconfig: str | None = None
    as_user: str | None = None
    as_groups: Sequence[str] = ()
    request_timeout: str | None = None
    node_count: int | None = None
    include_tests: bool = False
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
    _subject_namespaces: frozenset[str] = frozenset()

    @cached_property
    def repository_settings(self) -> Settings:
        """Of podledger.toml. `check` sets this, since its `--config` may name another file."""
        file = find_settings()
        return read_settings(file, {}) if file else Settings()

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

    def read_subject(self, sources: Sequence[str]) -> Inventory:
        options = ReadOptions(
            namespace=self.namespace,
            values=self.values,
            settings=self.settings,
            kube_version=self.kube_version,
            kinds_without_pods=self.kinds_without_pods,
        )
        subject = _not_empty(read(sources, options), sources)
        if self.cluster:
            self._subject_namespaces |= {found.namespace for found in subject.objects.values()}
        return subject

    def read_state(self) -> Inventory:
        """Files given with `--state` lie over what the cluster holds."""
        flags = self._kubectl_flags()
        options = ReadOptions(namespace=self.namespace, kinds_without_pods=self.kinds_without_pods)
        state = _not_empty(read(self.states, options), self.states)
        if self.cluster:
            from podledger.cli.cluster import cluster_state

            namespaces = self._subject_namespaces | {self.namespace or ""}
            state = cluster_state(flags, self.request_timeout, self.kinds, namespaces - {""}).under(state)
        # A snapshot also knows of gaps in kinds that this command does not read.
        state.gaps = {kind: gap for kind, gap in state.gaps.items() if kind in self.kinds}
        return state

    def _kubectl_flags(self) -> list[str]:
        pairs = [("context", self.context), ("kubeconfig", self.kubeconfig), ("as", self.as_user)]
        pairs += [*(("as-group", group) for group in self.as_groups), ("request-timeout", self.request_timeout)]
        named = [(name, value) for name, value in pairs if value is not None]
        if named and not self.cluster:
            raise InputError(f"--{named[0][0]} is for a cluster, which is read only with --cluster", "add --cluster")
        return [f"--{name}={value}" for name, value in named if name != "request-timeout"]

    def scenario(self) -> Scenario:
        """Reads both roles, and reports the problems of both at once."""
        target = self.target
        self._kubectl_flags()  # a slip here must not wait for standard input
        sources = [*self.sources, *self.files]
        if not sources and not self.has_state:
            if sys.stdin and sys.stdin.isatty():
                raise InputError(
                    "there is no input", "name a file, a folder or a chart, pipe manifests in, or add --cluster"
                )
            sources = ["-"]
        inventories: list[Inventory] = []
        problems: list[Problem] = []
        for reader in (partial(self.read_subject, sources), self.read_state):
            try:
                inventories.append(reader())
            except InputError as error:
                problems += error.problems
        if problems:
            raise InputError(problems)
        # In a cycle, which `main.run` never collects: freeing a whole cluster takes a tenth as long as reading it.
        self._kept = (self, inventories)
        return self.scenario_of(inventories[0], inventories[1], target)

    def scenario_of(self, subject: Inventory, state: Inventory, target: Target) -> Scenario:
        configured = self.repository_settings.installed
        return Scenario(
            subject, state, target, self.node_count, include_tests=self.include_tests, configured=configured
        )


def _not_empty(inventory: Inventory, sources: Sequence[str]) -> Inventory:
    if sources and not inventory:
        fix = "give manifests; in a folder only .yaml, .yml and .json files are read"
        raise InputError([Problem("no Kubernetes object was found", fix, ", ".join(sources))])
    return inventory


def _keep(context: click.Context, parameter: click.Parameter, value: Any) -> None:
    setattr(context.ensure_object(Given), str(parameter.name), value)


def _option(*names: str, **settings: Any) -> Decorator:
    return click.option(*names, expose_value=False, callback=_keep, **settings)


PATH = click.Path(allow_dash=True, readable=False)
"""For completion only: the reader words the errors."""

HELM = (
    _option("--values", multiple=True, type=PATH, metavar="FILE", help="A values file for a Helm chart."),
    _option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="A value for a Helm chart."),
)
SUBJECT = (
    click.argument("sources", nargs=-1, type=PATH, metavar="[SOURCE]...", expose_value=False, callback=_keep),
    _option(
        "-f",
        "--filename",
        "files",
        multiple=True,
        type=PATH,
        metavar="SOURCE",
        help="A file, a folder, a chart, a Kustomize folder, or - for standard input.",
    ),
    *HELM,
    _option("--include-tests", is_flag=True, help="Count what helm test creates, too."),
)
STATE_SOURCES = (
    _option(
        "--state",
        "states",
        multiple=True,
        type=PATH,
        metavar="SOURCE",
        help="What is already there: Nodes, Pods, workloads, policies.",
    ),
    _option("--cluster", is_flag=True, help="Read the state from a cluster, through your kubectl or oc."),
    _option("--context", metavar="NAME", help="The kubeconfig context for --cluster."),
    _option("--kubeconfig", type=PATH, metavar="FILE", help="The kubeconfig for --cluster."),
    _option("--as", "as_user", metavar="USER", help="Read the cluster as this user."),
    _option("--as-group", "as_groups", multiple=True, metavar="GROUP", help="With --as, as a member of this group."),
    _option("--request-timeout", metavar="TIME", help="For each request to the cluster, such as 30s. Default: 2m."),
)
STATE = (
    *STATE_SOURCES,
    _option(
        "--node-count",
        type=click.IntRange(0),
        metavar="N",
        help="Nodes that a DaemonSet runs on, if the input has no Node.",
    ),
)
FILTERS = (
    _option("-n", "--namespace", metavar="NAME", help="Show this namespace, and put objects that name none in it."),
    _option("-A", "--all-namespaces", is_flag=True, help="Show every namespace, even with -n."),
    _option("-l", "--selector", metavar="SELECTOR", help="Show what has these labels, such as app=web."),
)
NAMESPACE_ONLY = _option(
    "-n", "--namespace", metavar="NAME", help="For objects that name none, and to read if you may not read them all."
)
"""`-n` where nothing is filtered."""
TARGET = (
    _option(
        "--kube-version",
        metavar="VERSION",
        help=f"{VERSIONS[0]} to {VERSIONS[-1]}. Default: the cluster's, else {DEFAULT_VERSION}.",
    ),
    _option("--feature-gates", multiple=True, metavar="A=true,B=false", help="Gates that differ from the defaults."),
    _option("--platform", default="upstream", metavar="NAME", help=f"{', '.join(PLATFORMS)}. Default: upstream."),
    _option("--platform-version", metavar="VERSION", help="The platform's release, where its rules depend on one."),
)
INPUT = (*SUBJECT, *STATE, *FILTERS, *TARGET)


def output(*formats: str) -> Decorator:
    """`-o`. The first format is the default."""
    names = formats or FORMATS
    return _option(
        "-o",
        "--output",
        type=click.Choice(names),
        default=names[0],
        metavar="FORMAT",
        help=f"{', '.join(names)}. Default: {names[0]}.",
    )


def shared(*options: Decorator) -> Callable[[F], F]:
    """Add shared options to a command, whose function then takes a `Given` first."""

    def decorate(function: F) -> F:
        decorated: Any = click.make_pass_decorator(Given, ensure=True)(function)
        for option in reversed(options):
            decorated = option(decorated)
        return decorated  # type: ignore[no-any-return]

    return decorate
