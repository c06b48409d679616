"""Assumptions about Pod Security, optional admission plugins, and points of a release that are unconfirmed."""

from podledger.reports.assumptions.case import Case

CASES = (
    Case(
        "namespace-labels/kept",
        "{keys}, which it has and its manifest lacks, is taken to stay: an apply removes only what an earlier apply "
        "set; if yours did, compare the two versions with podledger diff",
    ),
    Case(
        "namespace-labels/removed",
        "{keys}, which it has in the state and lacks in the subject, is taken to be removed; if it stays, as what "
        "kubectl label set does, write it in the subject too",
    ),
    Case(
        "pod-security-unchecked/template",
        "its Namespace enforces Pod Security {policy}, which was not evaluated: an operator writes the security "
        "context of its Pods, or the snapshot did not keep it",
        leaves_out="part",
    ),
    Case(
        "pod-security-unchecked/injected",
        "its Namespace enforces Pod Security {policy}, which was not evaluated for the added containers ({names})",
        leaves_out="part",
    ),
    Case(
        "pod-security-unchecked/constraints",
        "its Namespace enforces Pod Security {policy}, which was not evaluated: OpenShift's security context "
        "constraints fill in the Pod's fields first",
        leaves_out="part",
    ),
    Case(
        "namespace-annotation/plugin-off",
        "its Namespace's annotation {key} was not applied: it needs the {plugin} plugin, which upstream leaves off; "
        "--platform aks or openshift turns it on",
        leaves_out="part",
    ),
    Case(
        "namespace-annotation/openshift",
        "its Namespace's annotation {key} was not applied, since only OpenShift reads it; pass --platform openshift",
        leaves_out="part",
    ),
    Case(
        "namespace-annotation/unreadable",
        "its Namespace's annotation {key} cannot be read and was not applied; the API server may refuse every Pod",
        leaves_out="part",
    ),
    Case(
        "cluster-quota/namespace-unknown",
        "its Namespace is not in the input, so ClusterResourceQuota {name} is taken not to select it",
        leaves_out="part",
    ),
    Case(
        "cluster-quota/not-kept",
        "ClusterResourceQuota {name} was not applied, since the snapshot did not keep its limits",
        leaves_out="part",
    ),
    Case(
        "cluster-quota/too-small",
        "ClusterResourceQuota {name} is too small for the peak of namespace {namespace}, and is not printed",
    ),
    Case(
        "hook-order",
        "it runs before the release makes {needed}, which is taken to be there from the last one; if it is new, the "
        "release waits for ever",
    ),
    Case(
        "kept-by-apply",
        "the figures count {fields}, which someone else has set in the cluster and an apply keeps; kubectl replace "
        "would remove it",
    ),
    Case(
        "unconfirmed-release/pod-level",
        "pod-level resources are defaulted after admission, as a third party's copy of the source of {version} has "
        "it; this is unconfirmed",
    ),
    Case(
        "unconfirmed-release/max-unavailable",
        "maxUnavailable is taken to be dropped: 1.35.0 honours it, and it is unconfirmed which later patch stopped; "
        "set the MaxUnavailableStatefulSet gate to say which you have",
    ),
    Case(
        "unconfirmed-release/memory-high",
        "a Pod with pod-level resources gets a memory.high of its own, whose formula is unconfirmed and is not shown",
    ),
    Case(
        "unconfirmed-release/pod-ceiling",
        "whether a Pod's cgroup gets a ceiling follows 1.36; that {version} does the same is unconfirmed",
    ),
)
