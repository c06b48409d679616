"""Assumptions about quota, placement and rollouts."""

from podledger.reports.assumptions.case import Case

CASES = (
    Case(
        "quota-objects/unread", "its kind is not read from a cluster, so quota counts it as new although it may exist"
    ),
    Case(
        "quota-objects/added",
        "objects that the cluster or Helm will add, such as kube-root-ca.crt, Endpoints and release Secrets, are "
        "not counted",
    ),
    Case(
        "quota-objects/operator",
        "the objects that its operator makes beside Pods and claims are not counted, and a quota limits {keys}",
        leaves_out="part",
    ),
    Case(
        "quota-used",
        "status.used counts Pods that the input does not show, and they are taken to stay; if the subject replaces "
        "them, give the running Pods or workloads with --state",
    ),
    Case(
        "storage-class-unknown",
        "no default StorageClass is in the input, so a claim that names no class counts for none",
    ),
    Case(
        "terminating-pods",
        "old Pods go at once; while they terminate they hold quota, so a rollout may wait, and --margin gives room",
    ),
    Case(
        "quota-key-left-out",
        "{key} is left out of the quota, which would refuse a Pod with a container that does not set it; to keep "
        "it, set it there or give a LimitRange with a default",
    ),
    Case("quota-lowered", "nothing outside the input needs room in the namespace, since this lowers {changes}"),
    Case("node-storage/invented", "invented nodes are taken to have enough disk; add ephemeral-storage=SIZE to --node"),
    Case("unknown-nodes", "Pods on nodes that are not in the input ({nodes}) are left out"),
    Case("state-pending", "the Pods that are Pending now ({pods}) are taken to stay so"),
    Case("empty-nodes", "no running Pod is in the input, so the Nodes are taken to be empty"),
    Case(
        "node-choice",
        "other workloads were placed first, by the resource scores alone; a real scheduler may choose other nodes "
        "for them, and so leave other Pods Pending",
    ),
    Case(
        "not-evaluated/extended-resources",
        "DRA was not evaluated: it may serve an extended resource that a Node does not list",
    ),
    Case(
        "not-evaluated/scheduler",
        "the scheduler {name} was not evaluated: the default scheduler's rules are used",
        leaves_out="part",
    ),
    Case(
        "not-evaluated/namespace-selector",
        "a namespaceSelector was evaluated without Namespaces in the input, so no namespace has labels",
        leaves_out="part",
    ),
    Case("rollout-controller", "a {kind} is stepped as a Deployment is, with no pause, canary step or hook"),
    Case("rollout-nodes", "the input has no node autoscaler, so no node is added for a rollout's Pending Pod"),
    Case(
        "rollout-unlimited",
        "with no Node and no ResourceQuota in the input, only admission can stop a rollout; pass --state",
    ),
    Case("rollout-no-nodes", "no Node is in the input, so every Pod is taken to find one"),
    Case("template-unknown", "the state has its Pods but not its template, so it is taken to roll"),
    Case(
        "snapshot-template/unseen",
        "a snapshot keeps no env, command or volume, so a rollout that one of them starts is not seen",
    ),
    Case(
        "snapshot-template/would-stall",
        "a snapshot keeps no env, command or volume, so a rollout that one of them starts is not seen; such a "
        "rollout would stall, and podledger check says why",
        leaves_out="part",
    ),
    Case("not-pruned", "the change drops it, but it is in the state, and counts there until it is deleted"),
)
