"""Assumptions about the rollouts of a change, taken together."""

from podledger.reports.assumptions.case import Case

CASES = (
    Case(
        "rollout-timing",
        "too many rollouts compete for room to try every timing, so only those that are hardest on them were tried",
        leaves_out="part",
    ),
    Case("rollout-down-nodes", "a node that is NotReady or unreachable stays so, and no Pod starts or stops there"),
)
