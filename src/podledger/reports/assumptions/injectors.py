"""Assumptions about what webhooks do to a Pod."""

from podledger.reports.assumptions.case import Case

_SETTLE = "give its ConfigMap or Deployment in --state, or a table [installed.{table}] in podledger.toml"

CASES = (
    Case("injector-defaults", "{injector} is taken to be installed with the defaults of {version}; " + _SETTLE),
    Case(
        "injector-defaults/unsized",
        "{injector} is taken to be installed with the defaults of {version}, which give what it injects no requests "
        "or limits: the figures are a lower bound",
    ),
    Case("injector-defaults/some", "{injector} is taken to have the defaults of {version} for {settings}; " + _SETTLE),
    Case(
        "injector-defaults/gke",
        "the size of the Cloud Storage FUSE sidecar is that of the driver's own manifest; what GKE sets is unconfirmed",
    ),
    Case(
        "injector-defaults/prefetch",
        "no volume behind a claim is taken to set gcsfuseMetadataPrefetchOnMount, which would add a small container",
    ),
    Case(
        "webhook-injection/option",
        "{key} changes what {injector} injects, which is not followed; --dry-run server would show it",
        leaves_out="part",
    ),
    Case(
        "webhook-injection/namespace",
        "the Pod is annotated for {injector}, but its Namespace, which decides on injection, is not in the input: no "
        "proxy is counted, so the figures are a lower bound; pass the Namespace with --state",
        leaves_out="part",
    ),
    Case(
        "webhook-injection/object",
        "{key} asks for an {kind} that is not in the input: its containers are not counted, so the figures are a "
        "lower bound; pass it with --state",
        leaves_out="part",
    ),
    Case(
        "webhook-injection/override",
        "the namespace asks for OpenShift's ClusterResourceOverride, which is not in the input, so requests and "
        "limits are counted as written; pass it with --state",
        leaves_out="part",
    ),
    Case("injector-absent", "{injector} is asked for, but the cluster has no webhook of it, so nothing is injected"),
    Case(
        "mutating-webhook",
        "{kind} {name} may change new Pods, and is not modelled; --dry-run server shows what it does",
        leaves_out="part",
    ),
    Case(
        "dry-run/no-pod",
        "the dry run returned no Pod, so the figures are worked out without it: {said}",
        leaves_out="part",
    ),
    Case("dry-run/no-workload", "the dry run gave no verdict on the workload itself: {said}", leaves_out="part"),
    Case(
        "dry-run/totals",
        "by quota's refusal the Pod asks for more than is known of it; the difference is shown as a container, {name}",
    ),
    Case("dry-run/stand-in", "the dry run was made in namespace {stand_in}, since its own refused it: {said}"),
    Case(
        "dry-run/service-account",
        "ServiceAccount {name} is not in the cluster, so the dry run was made with the default one",
    ),
    Case(
        "dry-run/approximate",
        "the dry run was given only the fields that podledger reads, since an operator or a snapshot supplies the Pod",
    ),
    Case(
        "dry-run/limit-range",
        "the dry run was made under the cluster's LimitRanges, which the subject changes; a figure that only the old "
        "ones default, or that an injected container takes from them, is theirs",
        leaves_out="part",
    ),
    Case(
        "dry-run/not-called",
        "{kind} {name} may change new Pods once the subject is applied, and took no part in the dry run",
        leaves_out="part",
    ),
    Case(
        "dry-run/not-injected",
        "{injector} is asked for, but added nothing in the dry run; a webhook that is down and has failurePolicy "
        "Ignore looks the same",
        leaves_out="part",
    ),
    Case("vertical-autoscaler", "new Pods are sized by the present recommendation of VerticalPodAutoscaler {name}"),
    Case(
        "vertical-autoscaler/none",
        "VerticalPodAutoscaler {name} has no recommendation in the input, so new Pods are counted as written; once it "
        "has one, that sizes them",
    ),
    Case(
        "vertical-autoscaler/boost",
        "VerticalPodAutoscaler {name} raises the cpu of a starting Pod (startupBoost), which is not counted",
        leaves_out="part",
    ),
    Case(
        "vertical-autoscaler/unknown",
        "what this VerticalPodAutoscaler targets is not in the input, so it is not applied; take the snapshot again",
        leaves_out="object",
    ),
)
