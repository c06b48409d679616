"""Assumptions about prices, and about a cluster that is larger, replaced or upgraded."""

from podledger.reports.assumptions.case import Case

_PRICES = "list prices of {region} for Linux, {purchase}, in USD per hour, from {source} on {date}"
_SPLIT = "a node's price is half for cpu and half for memory, after {gpus}% for any GPUs"

CASES = (
    Case("machine-prices/listed", f"prices rest on the {_PRICES}; disks, traffic and discounts are not counted"),
    Case("machine-prices/old", f"the prices are {{days}} days old, and --fetch renews them: they are the {_PRICES}"),
    Case(
        "machines-left-out/by-default",
        "these machine types are not considered: {reasons}; a filter, as in aws:eu-west-1/t3*,m7*, chooses your own",
    ),
    Case("machines-left-out/unreadable", "records of the price list that describe no machine are left out: {records}"),
    Case(
        "machines-left-out/architecture",
        "only {architectures} machines are considered, as the Nodes are; a filter, as in aws:eu-west-1/m7*, or a CSV "
        "of your own lets others in",
    ),
    Case("machine-details/no-unit", "memory without a unit is read as Gi"),
    Case("machine-details/pools", "a new node has the labels and taints of one of today's pools, in today's zones"),
    Case("machine-details/reserved", "a new node reserves as much as the Node that is nearest to it in size"),
    Case("machine-platform", "new nodes are taken to reserve what those of {platform} do; --platform names another"),
    Case("price-unit/no-period", "the machines' prices name no period, and are taken to be per hour"),
    Case(
        "size-not-reached",
        "at that size, Pods that do not run before the drain are left out of it: {pods}; fit --size {size} says why",
        leaves_out="part",
    ),
    Case(
        "planned-nodes",
        "planned nodes hold steady Pods, tightly packed; plan takes the history too, with --size and --spare-nodes",
    ),
    Case(
        "plan-advised",
        "the requests are those of rightsize's {policy} policy; workloads that it changes: {count}",
    ),
    Case("plan-replaces", "no running Pod is in the input, so its workloads are taken to be all that the Nodes run"),
    Case("autoscaler-tried", "of its autoscaler's further replicas, only the first {pods} were tried on the nodes"),
    Case("losses/unlabelled", "nodes without the label {label} are never lost: {nodes}"),
    Case(
        "losses/placed",
        "replicas that do not run yet are placed by the scheduler's filters and resource scores, without its "
        "preference for spreading, so a real cluster may lose fewer of them at once",
    ),
    Case("replaced-pool/architecture", "the new nodes are {architecture}, and every image must run on that"),
    Case(
        "replaced-pool/settings",
        "a new node has the disk of an old one and, unless its type limits them, as many Pod slots",
    ),
    Case("replaced-pool/reserved", "a new node reserves as much as an old one; --platform applies a vendor's formula"),
    Case("change-cost/nodes", f"a Pod pays for its share of what is allocatable on the Nodes that suit it; {_SPLIT}"),
    Case(
        "change-cost/cheapest",
        f"with no priced Node to run on, a Pod pays for its share of the listed machine where that is least; {_SPLIT}",
    ),
    Case("change-cost/none", "no machine with a price suits its Pods, so its cost is not counted"),
    Case("upgrade/from", "nothing shows the present version, which is taken to be {version}; --kube-version names it"),
    Case("upgrade/steps", "a control plane moves one minor version at a time, so this takes {steps} upgrades"),
    Case(
        "upgrade/stored",
        "a cluster shows neither the apiVersion that an object was written in, nor fields that its version dropped; "
        "give the manifests too",
    ),
    Case(
        "upgrade/reservations",
        "reservations are those of a node that is created on the new version, by the platform's defaults; rollouts are "
        "judged on today's nodes",
    ),
)
