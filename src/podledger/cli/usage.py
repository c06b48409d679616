"""`--usage`, for the commands that take one reading of what is used."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import click
from msgspec.structs import replace

from podledger.analysis.scenario import Scenario
from podledger.cli.given import Given
from podledger.cli.options import PATH
from podledger.inputs.usage import is_usage, read_usage
from podledger.model.errors import InputError, NotAnObject, Problem
from podledger.model.pod import Pod
from podledger.model.usage import Usage
from podledger.questions.environments import for_each
from podledger.reports.base import BaseReport

usage_option = click.option(
    "--usage",
    "usage_files",
    multiple=True,
    type=PATH,
    metavar="FILE",
    help="Saved output of kubectl top, a kubelet's /stats/summary, or PodMetrics.",
)
"""A decorator. The command's function takes `usage_files: tuple[str, ...]`."""


def answer_with_usage(
    given: Given,
    usage_files: Sequence[str],
    question: Callable[[Scenario, Usage], BaseReport],
    with_metrics: bool = True,
) -> BaseReport:
    """`with_metrics` adds the PodMetrics among the objects to the usage."""
    measured = usage_sources(given, usage_files)
    try:
        scenarios = given.scenarios()
    except InputError as error:
        raise InputError(map(_with_hint, error.problems)) from None
    if "-" in measured and len(scenarios) > 1:
        raise InputError("standard input holds the usage of one cluster", "choose its environment with --environment")

    return for_each(scenarios, lambda each: question(each, usage_in(each, measured, given.namespace, with_metrics)))


def usage_sources(given: Given, usage_files: Sequence[str]) -> list[str]:
    """Usage is also recognised among the sources, and is taken out of those."""
    measured = dict.fromkeys([*filter(is_usage, (*given.sources, *given.files, *given.states)), *usage_files])
    given.sources, given.files, given.states = (
        [source for source in sources if source not in measured or not is_usage(source)]
        for sources in (given.sources, given.files, given.states)
    )
    if "-" in measured and not (given.sources or given.files or given.has_state):
        raise InputError("standard input holds usage, and there are no Pods", "add their file, --state or --cluster")
    return list(measured)


def usage_in(scenario: Scenario, measured: Sequence[str], namespace: str | None, with_metrics: bool = True) -> Usage:
    usage = Usage()
    if with_metrics:
        usage.add_metrics(scenario.objects.values())
    pods = {(pod.namespace, pod.name) for pod in scenario.of(Pod)} if measured else set()
    for source in measured:
        read_usage(source, usage, pods, namespace)
    return usage


def _with_hint(problem: Problem) -> Problem:
    """Usage in a pipe of its own, or in a form that was not recognised, went to the reader of manifests."""
    if not isinstance(problem, NotAnObject):
        return problem
    return replace(problem, fix=f"{problem.fix}; if it is usage, give it with --usage")
