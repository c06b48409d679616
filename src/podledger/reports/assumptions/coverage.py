"""Assumptions about fields, kinds and documents that no rule looks into."""

from podledger.reports.assumptions.case import Case

CASES = (
    Case(
        "unknown-kind",
        "{kind} may make or change Pods, and was not evaluated: {objects}; if it does neither, add it to "
        "kinds-without-pods in podledger.toml",
        leaves_out="object",
        together="these kinds may make or change Pods, and were not evaluated; add those that do neither to "
        "kinds-without-pods in podledger.toml",
    ),
    Case(
        "not-evaluated/kind",
        "{kind} may change, refuse or hold back new Pods, and was not evaluated: {objects}",
        leaves_out="object",
    ),
    Case(
        "not-evaluated/fields",
        "these fields of its Pods were not evaluated, and may keep them off a node: {fields}",
        leaves_out="part",
    ),
    Case(
        "unknown-pod-field/template",
        "these fields of its Pods are unknown to podledger, and were not evaluated: {fields}",
        leaves_out="part",
    ),
    Case(
        "unknown-pod-field/live",
        "these fields of running Pods ({count}) are unknown to podledger, and were not evaluated: {fields}",
        leaves_out="part",
    ),
    Case("skipped-pods", "what was skipped at {place} may hold or stand for Pods", leaves_out="file"),
)
