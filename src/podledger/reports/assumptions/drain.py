"""Assumptions about a drain."""

from podledger.reports.assumptions.case import Case

CASES = (
    Case(
        "snapshot-not-kept/budgets",
        "the snapshot is from a release that kept no PodDisruptionBudget, so one may block what is said to complete; "
        "take it again",
        leaves_out="kind",
    ),
    Case(
        "snapshot-not-kept/empty-dirs",
        "the snapshot is from a release that kept no emptyDir, so kubectl may also ask for --delete-emptydir-data",
        leaves_out="part",
    ),
    Case(
        "budgets-ignored",
        "the nodes are taken to be lost, so the PodDisruptionBudgets that cover their Pods play no part; podledger "
        "drain says whether kubectl drain would finish",
    ),
    Case("drain-no-budgets", "no PodDisruptionBudget is in the input, so every eviction is taken to be allowed"),
    Case("drain-readiness/unknown", "a Running Pod without conditions is taken to be Ready"),
    Case("drain-readiness/replacement", "the replacement of a Pod that is not Ready is taken to become Ready"),
    Case(
        "drain-scale",
        "the replicas of its Pods' controller are not in the input, so the Pods that exist are taken to be all",
    ),
    Case(
        "drain-order",
        "replacements are placed in turn, by the resource scores alone; a real scheduler may choose other nodes, and "
        "so leave other Pods Pending",
    ),
    Case(
        "drain-operator-budget",
        "it belongs to a {kind}, whose operator may move the Pod or change the budget once the node is cordoned",
        leaves_out="part",
    ),
    Case(
        "drain-unreachable-node",
        "its kubelet does not report, so evicted Pods stay Terminating and kubectl waits for them, unless it is given "
        "--skip-wait-for-delete-timeout; they are taken to go",
        leaves_out="part",
    ),
)
