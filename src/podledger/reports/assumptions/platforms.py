"""Assumptions about vendors' rules, and prices."""

from podledger.reports.assumptions.case import Case

_OF_VENDOR_RULES = (
    "acs-approval",
    "acs-gpu-limits",
    "acs-one-resource",
    "acs-partial-limits",
    "acs-required-spec",
    "acs-storage",
    "acs-surplus",
    "autopilot-anti-affinity",
    "autopilot-bursting",
    "autopilot-daemon-set",
    "autopilot-limit",
    "autopilot-limit-range",
    "autopilot-one-resource",
    "capacity-estimated",
    "disk-size",
    "eni-pods",
    "fargate-added-memory",
    "fargate-limits",
    "fargate-storage",
    "nominal-memory",
    "platform-rule",
    "serverless-effective-request",
    "serverless-nearest-size",
    "serverless-no-size",
)
"""A point that a vendor leaves open is quoted from beside its rule or its table, in `platforms`."""

CASES = (
    *(Case(name, "{point}") for name in _OF_VENDOR_RULES),
    Case(
        "serverless-cgroups",
        "the platform runs its own nodes; cgroups are shown as an ordinary kubelet would write them",
    ),
    Case(
        "platform-not-named",
        "its Pods have the label {label}, but are charged as on an ordinary node; ACS rounds them up to its own sizes, "
        "which --platform acs shows",
    ),
    Case("serverless-mixed-sizes", "its running Pods differ, and all are billed as the newest"),
    Case(
        "serverless-size-unrecorded/sized",
        "the running Pod records no size, so it may not be on {platform}; it is sized as a new Pod would be",
    ),
    Case(
        "serverless-size-unrecorded/unbilled",
        "the running Pod records no size, so it may not be on {platform}; nothing is billed",
    ),
    Case("price-missing/cost", "the cost leaves out {resources}, for which --price gives no price"),
    Case("price-missing/serverless", "the serverless bill leaves out {resource}, for which --price gives no price"),
    Case("price-class", "your prices are applied as they are, though the platform has others for {tariff}"),
    Case("price-whole-month", "the cost of a Job is that of running for the whole month"),
    Case("price-unit/currency", "the machines' prices are taken to be in the currency of --price"),
    Case("price-unit/hourly", "the machines' prices are taken to be per hour and in the currency of --price"),
)
