"""Assumptions about devices that Pods claim (DRA)."""

from podledger.reports.assumptions.case import Case

_PASSES = "so its devices were not evaluated, and may rule out more nodes"

CASES = (
    Case("not-evaluated/device-claim", f"the {{kind}} {{name}} is not in the input, {_PASSES}", leaves_out="part"),
    Case(
        "not-evaluated/device-object",
        f"the {{kind}} {{name}} has no spec, as in an older snapshot, or is not of resource.k8s.io/v1, {_PASSES}",
        leaves_out="part",
    ),
    Case(
        "not-evaluated/claim-source",
        f"its resource claim {{name}} names no ResourceClaim or template, as in an older snapshot, {_PASSES}",
        leaves_out="part",
    ),
    Case("not-evaluated/devices", f"no ResourceSlice is in the input, {_PASSES}", leaves_out="part"),
    Case(
        "not-evaluated/device-selector",
        "the device selector {expression} could not be evaluated, and rules out no node: {why}",
        leaves_out="part",
    ),
    Case(
        "not-evaluated/device-search",
        "the search for its devices was given up after {steps} steps on a node, which is then not ruled out",
        leaves_out="part",
    ),
    Case("not-evaluated/device-feature", "{feature} was not evaluated, and may rule out more nodes", leaves_out="part"),
    Case(
        "not-evaluated/held-devices",
        "some running Pods ({pods}) have ResourceClaims that the input lacks, so a device that seems free may be taken",
        leaves_out="part",
    ),
    Case(
        "not-evaluated/claims-with-node-name",
        "its nodeName skips the scheduler, so its ResourceClaims must be allocated and reserved by other means",
        leaves_out="part",
    ),
    Case(
        "not-evaluated/planned-devices",
        "a plan does not evaluate DRA: the machines are not chosen for the devices that its Pods claim",
        leaves_out="part",
    ),
    Case("device-count/most", "the number of its devices depends on the node, so the most that it may get is counted"),
    Case(
        "device-count/invented",
        "an invented node has no ResourceSlice, and so none of the devices that a real one may have",
        leaves_out="part",
    ),
    Case(
        "device-count/class",
        "a selector or a device of the DeviceClass {name} could not be evaluated, so its devices are not counted",
        leaves_out="part",
    ),
    Case(
        "device-count/no-class", "no DeviceClass is in the input, so no node's devices are counted", leaves_out="part"
    ),
)
