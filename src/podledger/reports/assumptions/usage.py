"""Assumptions of `rightsize`: about the history, and about what comes of the advice."""

from podledger.reports.assumptions.case import Case

CASES = (
    Case("history-partial", "the server's answer is partial, and may lack a peak: {said}", leaves_out="history"),
    Case(
        "series-missing/usage",
        "the server has no {series} of any container in these namespaces at that time; check that it scrapes the "
        "kubelets' /metrics/cadvisor, and --until and --match",
        leaves_out="history",
    ),
    Case(
        "series-missing/owners",
        "the server has no {series}, so it seems to lack kube-state-metrics: Pods are assigned by the input and by "
        "their names, and past OOM kills are not seen",
    ),
    Case(
        "series-missing/system",
        "the nodes' reservations are not checked: the history has no root cgroups, which kube-prometheus-stack drops "
        "by default (kubelet.serviceMonitor.cAdvisorMetricRelabelings)",
    ),
    Case("owner-by-name", "some Pods are taken to be its own because of their names"),
    Case(
        "history-elsewhere",
        "the saved history is of other namespaces; save it again with this one",
        leaves_out="object",
    ),
    Case("advice-from-vpa", "with no history to go by, its advice is a VerticalPodAutoscaler's, and has no back-test"),
    Case("short-history", "its advice rests on less than two days, which may not hold its busiest time"),
    Case("short-lived", "an init container's peak may fall between two scrapes, or in a start that was not seen"),
    Case(
        "advice-untried",
        "only its Pods are in the input, so its advice was not put through admission, quota or a rollout",
        leaves_out="part",
    ),
    Case("autoscaler-wakes", "{autoscaler} lacks a request to divide by; with the advice it will start to scale"),
    Case(
        "overhead-from-cgroups",
        "the overhead of {name} is the Pod's cgroup less its containers, which misses what runs outside that cgroup, "
        "as most of Kata does with sandbox_cgroup_only=false",
    ),
)
