"""Assumptions about node autoscalers."""

from podledger.reports.assumptions.case import Case

CASES = (
    Case(
        "node-autoscaler/choice",
        "new nodes are the cheapest that hold each workload's waiting Pods, and the cloud is taken to have them; the "
        "cluster-autoscaler may choose another group",
    ),
    Case(
        "node-autoscaler/karpenter",
        "new nodes are those that Karpenter launches first, and the cloud is taken to have them; consolidation may "
        "lower the cost later, and `podledger plan` gives the least",
    ),
    Case(
        "node-autoscaler/race",
        "several workloads wait for the last nodes of pool {pool}, so which of their Pods stay Pending depends on "
        "timing",
    ),
    Case(
        "node-autoscaler/seen-types",
        "new nodes of pool {pool} are taken to be of the types that it has now; list all that it may choose from "
        "with --machines",
    ),
    Case(
        "node-autoscaler/assumed-machine",
        "no known machine of pool {pool} holds the Pod, so a large enough one is assumed; list the types with "
        "--machines",
        leaves_out="part",
    ),
    Case(
        "node-autoscaler/machine-labels",
        "the list of machines does not give {keys}, so a new node is taken to have what the Pod asks for",
        leaves_out="part",
    ),
    Case(
        "node-autoscaler/unseen-group",
        "no Node shows the labels and taints of pool {pool}, so it is taken to suit the Pod",
        leaves_out="part",
    ),
    Case(
        "node-autoscaler/unseen-zone",
        "pool {pool} is taken to have a zone in which the input has no Node; its EC2NodeClass would list them",
        leaves_out="part",
    ),
    Case(
        "node-autoscaler/no-reservations",
        "a new node of pool {pool} is taken to reserve nothing for its kubelet; give --platform, and on OpenShift "
        "--platform-version",
    ),
    Case(
        "node-autoscaler/not-kept",
        "its requirements and limits are not in the input, as in an older snapshot, so it is taken to add any node",
        leaves_out="part",
    ),
    Case(
        "node-autoscaler/unread",
        "its node groups could not be read, and one of them may add a node for a Pending Pod",
        leaves_out="object",
    ),
    Case(
        "node-autoscaler/unread-pools",
        "Karpenter may add a node for a Pending Pod: its NodePool {pools} is not in the input; add it to the state",
        leaves_out="part",
    ),
    Case(
        "node-autoscaler/unread-status",
        "a cluster-autoscaler may add a node for a Pending Pod: the ConfigMap cluster-autoscaler-status was not read",
        leaves_out="part",
    ),
    Case(
        "node-autoscaler/devices",
        "a new node is taken to have no DRA device, though an autoscaler may know of some",
        leaves_out="part",
    ),
    Case("plan-autoscalers", "the plan chooses freely among the machines, whatever the autoscalers' pools allow"),
)
