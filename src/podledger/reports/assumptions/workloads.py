"""Assumptions about how many Pods a workload has, and what admission makes of them."""

from podledger.reports.assumptions.case import Case

CASES = (
    Case(
        "not-counted/workload-ref",
        "not counted: the workload that its workloadRef names is not in the input",
        leaves_out="object",
    ),
    Case(
        "not-counted/operator",
        "not counted: an operator makes its Pods from no template; give the running Pods to count them",
        leaves_out="object",
    ),
    Case(
        "custom-resource/counted",
        "a custom resource is counted by its Pod template and the replica count above it; its operator may do "
        "otherwise",
    ),
    Case(
        "custom-resource/one",
        "a custom resource is counted by its Pod template and one Pod, since no replica count stands above it; its "
        "operator may do otherwise",
    ),
    Case("operator-additions", "the operator adds {what}, which is not counted", leaves_out="part"),
    Case("workload-unknown", "only its Pods are in the input, so its peak leaves out surge and autoscaling"),
    Case("node-count", "no Node is in the input, so a DaemonSet is counted for one node; pass --node-count or --state"),
    Case(
        "cronjob-overlap",
        "a CronJob that allows overlap is counted as one Job; set concurrencyPolicy to Forbid to make it so",
    ),
    Case(
        "cronjob-length",
        "no finished Job or deadline gives the length of a run for {count} of {total} CronJobs, so the peak takes "
        "{minutes} minutes; give their Jobs as state, or set activeDeadlineSeconds in the jobTemplate",
    ),
    Case("price-by-schedule", "the cost of a CronJob is that of runs which each last {minutes} minutes"),
    Case("plan-cronjobs", "CronJobs run only for a while, so the plan has no room for them; --size peak makes some"),
    Case("cronjob-time-zone", "a CronJob with no timeZone runs by its control plane's clock, which is taken to be UTC"),
    Case(
        "cronjob-schedule/missing",
        "its schedule is not in the input, as in an older snapshot, so a Job is taken to run at any time",
    ),
    Case(
        "cronjob-schedule/invalid",
        'the API server would refuse its schedule "{schedule}", and a Job is taken to run at any time; write five '
        'fields, as in "30 2 * * 1-5"',
        leaves_out="part",
    ),
    Case(
        "cronjob-schedule/time-zone",
        'this machine knows no time zone "{zone}", so a Job is taken to run at any time; write one such as '
        "Europe/Berlin, or install tzdata",
        leaves_out="part",
    ),
    Case(
        "webhook-injection",
        "{key} asks {injector} to inject containers, which are not counted: the figures are a lower bound; give the"
        " running Pods to count them",
        leaves_out="part",
    ),
    Case("helm-tests", "what helm test creates is no part of an install, and is left out; --include-tests counts it"),
    Case(
        "injected-containers/unknown",
        "running Pods have containers that the new template lacks ({names}), which are not counted; with the stored "
        "workload in --state, those that a webhook added would be",
        leaves_out="part",
    ),
    Case(
        "injected-containers", "running Pods have containers that their template lacks ({names}); new Pods get them too"
    ),
    Case(
        "priority-class-unknown",
        'PriorityClass "{name}" is not in the input: priority unknown, taken as {priority}; pass the class with '
        "--state",
        leaves_out="part",
    ),
    Case(
        "runtime-class-unknown/none",
        'RuntimeClass "{name}" is not in the input: overhead unknown, none is counted; pass the class with --state',
        leaves_out="part",
    ),
    Case(
        "runtime-class-unknown/own",
        'RuntimeClass "{name}" is not in the input: overhead unknown, the Pod\'s own spec.overhead is taken as '
        "right; pass the class with --state",
        leaves_out="part",
    ),
    Case(
        "limit-range-order",
        "LimitRanges {winner} and {other} default the {what} to {taken} and {rival}; the API server may use either,"
        " and {taken} is assumed",
    ),
)
