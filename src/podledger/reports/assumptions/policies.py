"""Assumptions about admission policies."""

from podledger.reports.assumptions.case import Case

_WHY = {
    "user": "it depends on who sends the request",
    "namespace": "it depends on a Namespace that is not in the input; add that, or use --cluster",
    "missing": "{detail} is not in the input; add it, or use --cluster",
    "parameter-not-kept": "the snapshot did not keep all of {detail}; take it again",
    "secret": "it reads a Secret, which podledger never does",
    "old-object": "it compares the object with its stored version, which a snapshot does not keep whole",
    "field": "it reads fields that are not known offline: {detail}",
    "token": "it depends on whether the ServiceAccount's token is mounted; add the ServiceAccount to the input",
    "operator": "it may object to the {detail} that the operator makes",
    "after-mutation": "it objects, unless {detail}, which was not evaluated, changes the object first",
    "calls-out": "it asks a server or a registry ({detail}), which podledger does not allow",
    "does-not-compile": "an expression does not compile: {detail}",
    "too-long": "an expression runs too long",
    "unsupported": "it cannot be evaluated offline: {detail}",
    "program-failed": "{detail}",
    "no-kyverno": "it needs Kyverno's CLI, and kyverno is not on PATH; install it",
    "no-opa": "it needs Open Policy Agent, and opa is not on PATH; install it",
    "unreadable": "it is not valid: {detail}",
    "changes-object": "it changes this object, which was taken as it is written",
    "not-kept": "the snapshot did not keep it; take it again",
}

CASES = (
    *(
        Case(f"policy-undecided/{case}", f"no verdict from {{policies}}: {why}", leaves_out="part")
        for case, why in _WHY.items()
    ),
    Case("policy-undecided/object", "no admission policy was evaluated for it: {detail}", leaves_out="part"),
    Case(
        "policy-undecided/old-snapshot",
        "the snapshot is from a release that kept no admission policies, so the cluster's may refuse or change new "
        "Pods; take it again",
        leaves_out="kind",
    ),
    Case(
        "policy-order/figures",
        "the result depends on the order of the MutatingAdmissionPolicies {policies}, which the API server draws at "
        "random; they were taken by name",
    ),
    Case(
        "policy-order/refusal",
        "whether it is refused depends on the order of the MutatingAdmissionPolicies {policies}, which the API server "
        "draws at random",
        leaves_out="part",
    ),
)
