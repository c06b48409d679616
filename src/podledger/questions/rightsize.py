"""What should the requests be?"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from podledger.analysis.ledger.charges import Ledger
from podledger.analysis.rightsize.outcome import Rightsizing
from podledger.analysis.rightsize.policies import DEFAULT_POLICY, POLICIES
from podledger.analysis.rightsize.trial import Planning
from podledger.analysis.rightsize.usage import scope_of
from podledger.analysis.scenario import Scenario, Selection
from podledger.model.errors import InputError, unknown
from podledger.model.history import History, Scope
from podledger.model.machine_type import Catalogue
from podledger.model.setting import Writer
from podledger.model.usage import Usage
from podledger.platforms.names import SERVERLESS
from podledger.platforms.prices import Prices
from podledger.reports.rightsize.report import RightsizeReport
from podledger.reports.workload_names import named


def rightsize(
    scenario: Scenario,
    selection: Selection,
    *,
    read_history: Callable[[Scope], History] | None,
    usage: Usage,
    policy: str = DEFAULT_POLICY,
    names: Sequence[str] = (),
    machines: Catalogue | None = None,
    time_limit: float = 2,
    prices: Prices | None = None,
    writer: Writer | None = None,
    progress: Callable[[str], None] = lambda text: None,
) -> RightsizeReport:
    """`read_history` is told what to ask for. With a `writer`, the advice goes into the subject's files."""
    if policy not in POLICIES:
        raise unknown("policy", policy, POLICIES)
    is_serverless = scenario.target.platform in SERVERLESS
    if prices and not is_serverless:
        raise InputError("--price is for a platform that bills by the Pod", "for nodes, give prices with --machines")
    if machines and is_serverless:
        raise InputError(f"{scenario.target.platform} has no machines to buy", "give its prices with --price")

    ledger = Ledger(scenario, selection)
    entries = named(ledger.entries, names) if names else ledger.entries
    history = read_history(scope_of(ledger.all_entries, entries)) if read_history and entries else None
    has_nodes = not is_serverless and bool(machines or scenario.nodes)
    progress("working out the advice")
    planning = Planning(machines, time_limit, progress) if has_nodes else None
    outcome = Rightsizing(ledger, entries, history, usage, POLICIES[policy], planning)
    if (
        entries
        and not history
        and not (scenario.vertical_autoscalers or any(each.sampled for each in outcome.workloads))
    ):
        raise InputError(
            "there is no usage to advise from",
            "give --prometheus URL or --load FILE; VerticalPodAutoscalers and PodMetrics in the input serve in part",
        )
    if writer:
        if history and history.gaps:
            raise InputError(f"the history is partial, so nothing is written: {history.gaps[0]}", "try again later")
        outcome.write(writer)
    return RightsizeReport(outcome, prices, is_narrowed=bool(names))
