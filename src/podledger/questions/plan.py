"""Which machines hold this most cheaply?"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from podledger.analysis.plan.deadline import Deadline
from podledger.analysis.plan.demand import Demand, Size
from podledger.analysis.plan.planner import Plan
from podledger.analysis.plan.spending import ServerlessBill, serverless_bill
from podledger.analysis.scenario import Scenario, Selection
from podledger.model.machine_type import Catalogue
from podledger.model.target import Target
from podledger.platforms.names import SERVERLESS
from podledger.reports.plan import PlanReport

if TYPE_CHECKING:
    from podledger.platforms.prices import Prices

_NODES_BESIDE = {"acs": "ack", "fargate": "eks", "autopilot": "gke"}
"""Each serverless platform, and the same vendor's platform with nodes."""


def plan(
    scenario: Scenario,
    selection: Selection,
    *,
    deadline: Deadline,
    machines: Catalogue | None = None,
    size: Size = "steady",
    spare_nodes: int = 0,
    zones: Sequence[str] = (),
    prices: Prices | None = None,
    progress: Callable[[str], None] = lambda text: None,
) -> PlanReport:
    """On a serverless platform, the plan is for the same vendor's nodes."""
    asked = scenario.target
    if asked.platform in SERVERLESS:
        scenario = scenario.varied(target=replace(asked, platform=_NODES_BESIDE[asked.platform], platform_version=None))
    demand = Demand(scenario, size)
    bills = _serverless_bills(demand, asked, prices) if prices else []
    best = Plan(demand, machines, deadline, spares=spare_nodes, zones=list(dict.fromkeys(zones)), tell=progress)
    return PlanReport(best, selection, bills, failed=bool(best.unplaced))


def _serverless_bills(demand: Demand, asked: Target, prices: Prices) -> list[ServerlessBill]:
    """On the same vendor's platform, or else on each."""
    own = [name for name in SERVERLESS if _NODES_BESIDE[name] == demand.scenario.target.platform]
    bills = []
    for name in own or SERVERLESS:
        version = asked.platform_version if name == asked.platform else None
        bills.append(serverless_bill(demand, replace(asked, platform=name, platform_version=version), prices))
    return bills
