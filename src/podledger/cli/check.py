"""`podledger check`."""

from __future__ import annotations

import sys
from pathlib import Path

import click
from click.core import ParameterSource

from podledger.analysis.checks.baseline import Baseline
from podledger.analysis.checks.ignoring import rule_ids
from podledger.analysis.checks.rules import RULES
from podledger.analysis.scenario import Scenario
from podledger.cli.given import Given
from podledger.cli.help import Command
from podledger.cli.options import INPUT, MACHINES, PATH, output, shared
from podledger.cli.output import emit
from podledger.cli.strict import strict_option
from podledger.inputs.settings import Settings, find_settings, read_settings
from podledger.platforms.names import PLATFORMS
from podledger.questions.check import FAIL_ON, check, require_rules
from podledger.questions.environments import for_each
from podledger.render.formats import FORMATS
from podledger.reports.base import BaseReport


@click.command("check", cls=Command)
@click.option(
    "--fail-on",
    type=click.Choice(FAIL_ON),
    metavar="SEVERITY",
    help=f"The least severity that gives exit status 1: {', '.join(FAIL_ON)}. Default: error.",
)
@click.option("--ignore", multiple=True, metavar="RULE,RULE", help="Leave out the findings of these rules.")
@click.option("--config", type=PATH, metavar="FILE", help="Defaults for these options. Default: podledger.toml.")
@click.option("--base", metavar="REV", help="Report only the findings that this git revision did not have.")
@strict_option
@shared(output(*FORMATS, "sarif", "github"), *INPUT, MACHINES)
def command(
    given: Given,
    fail_on: str | None,
    ignore: tuple[str, ...],
    config: str | None,
    base: str | None,
    strict: bool | None,
) -> None:
    """Is anything wrong? The CI gate.

    Finds Pods that admission refuses, replicas that quota or the nodes won't hold, rollouts that stall and unit slips.
    To leave out one object's finding, annotate it with podledger/ignore: RULE. Exits with 1 if a
    finding is an error; see --fail-on.

    \b
    Example:
      podledger check manifests/ --state cluster.json -o github
      podledger check . --base origin/main
    """
    ignored = [rule for text in ignore for rule in rule_ids(text)]
    require_rules(ignored)
    file = find_settings() if config is None else Path(config)
    settings = read_settings(file, {"fail-on": FAIL_ON, "ignore": RULES, "platform": PLATFORMS}) if file else Settings()
    given.repository_settings = settings
    _take_defaults(given, settings)

    ignored += settings.ignore

    def question(scenario: Scenario, baseline: Baseline | None = None) -> BaseReport:
        return check(
            scenario,
            given.selection,
            fail_on=fail_on or settings.fail_on or "error",
            ignore=ignored,
            baseline=baseline,
            strict=settings.strict if strict is None else strict,
            settings_file=str(file) if file else None,
        )

    if base is None:
        report = given.answer(question)
    else:
        report = for_each(_with_baselines(given, base, ignored), lambda case: question(*case))
    if given.output in ("sarif", "github"):
        from podledger.cli.annotations import annotate

        annotate(report, given.output)
    else:
        emit(report, given.output)


def _with_baselines(given: Given, revision: str, ignored: list[str]) -> dict[str | None, tuple[Scenario, Baseline]]:
    from podledger.cli.base import scenarios

    pairs, assumptions = scenarios(given, revision)
    cases = {}
    for name, (now, then) in pairs.items():
        findings = check(then, given.selection, ignore=ignored).findings if then else ()
        cases[name] = now, Baseline(revision, findings, assumptions)
    return cases


def _take_defaults(given: Given, settings: Settings) -> None:
    context = click.get_current_context()
    names = ["namespace", "node_count", "kube_version"]
    # A version belongs to the platform that the file names.
    is_default = context.get_parameter_source("platform") is ParameterSource.DEFAULT
    if is_default or given.platform == settings.platform:
        names += ["platform", "platform_version"]
    for name in names:
        if context.get_parameter_source(name) is ParameterSource.DEFAULT and getattr(settings, name) is not None:
            setattr(given, name, getattr(settings, name))
    given.kinds_without_pods = settings.kinds_without_pods
    given.feature_gates = [*(f"{name}={on}" for name, on in settings.feature_gates.items()), *given.feature_gates]
    if settings.state and not given.has_state:
        # State alone would be reported in place of the pipe, and a gate would pass what it never read.
        if not (given.sources or given.files or (sys.stdin and sys.stdin.isatty())):
            given.sources = ["-"]
        given.states = settings.state
