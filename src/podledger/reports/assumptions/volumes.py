"""Assumptions about claims and volumes."""

from podledger.reports.assumptions.case import Case

CASES = (
    Case(
        "not-evaluated/volumes",
        "volumes were not evaluated: a plan's machines are new, and a claim may tie a Pod to a zone or to a node",
        leaves_out="part",
    ),
    Case(
        "not-evaluated/volumes-not-kept",
        "volumes were not evaluated for claim {claims}: the input has no binding or binding mode, as in an older "
        "snapshot; take the snapshot again",
        leaves_out="part",
    ),
    Case(
        "not-evaluated/claim",
        "claim {claims} is in use and not in the input, and its volume may rule out more nodes; add "
        "PersistentVolumeClaims and PersistentVolumes to the state",
        leaves_out="part",
    ),
    Case(
        "not-evaluated/volume",
        "the volume of claim {claims} is not in the input, and may rule out more nodes; add PersistentVolumes to the "
        "state",
        leaves_out="part",
    ),
    Case("volumes/claim", "claim {claims} is not in the input, and is taken to exist and to suit every node"),
    Case("volumes/volume", "the volume that claim {claims} names is not in the input, and is taken to suit every node"),
    Case("volumes/class", "the StorageClass of claim {claims} is not in the input, and is taken to serve every node"),
    Case("volumes/free-volumes", "no PersistentVolume for claim {claims} is in the input, and one is taken to be free"),
    Case(
        "volumes/no-claim",
        "claim {claims} is not in the state, and is taken not to exist; if it does, add it with --state",
    ),
    Case("volumes/no-more", "claim {claims} can get no PersistentVolume but those in the input"),
    Case(
        "volumes/capacity",
        "no CSIStorageCapacity is in the input, so every node is taken to have the space for claim {claims}",
    ),
    Case("volumes/provisioned", "claim {claims} is taken to be provisioned where its first Pod goes"),
)
