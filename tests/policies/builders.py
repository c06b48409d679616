"""Builds policies for the tests, and reads what a report says of them."""

from tests.support import kube_object, pod_spec, report, workload

API = "admissionregistration.k8s.io"
SIZED = pod_spec({"cpu": "500m", "memory": "128Mi"})
WEB = workload("web", SIZED, replicas=3)
HAS_LIMITS = "object.spec.containers.all(c, has(c.resources.limits))"
GROUPS = {"deployments": "apps", "replicasets": "apps", "statefulsets": "apps", "jobs": "batch", "cronjobs": "batch"}
GROUPS |= {"horizontalpodautoscalers": "autoscaling", "ingresses": "networking.k8s.io"}


def matching(resource="pods", operations=("CREATE", "UPDATE"), **selectors):
    rule = {"apiGroups": [GROUPS.get(resource, "")], "apiVersions": ["*"], "operations": [*operations]}
    return {"resourceRules": [rule | {"resources": [resource]}], **selectors}


def validating(*validations, name="rule", match=None, actions=("Deny",), binding=None, **spec):
    """A policy and its binding. A validation may be just its expression."""
    spec["validations"] = [{"expression": one} if isinstance(one, str) else one for one in validations]
    return _bound("Validating", "v1", name, match, spec, {"validationActions": [*actions], **(binding or {})})


def mutating(*expressions, name="change", match=None, binding=None, **spec):
    """An expression that starts with `Object` is an apply configuration, and any other a JSON patch."""
    spec["mutations"] = [
        {"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": text}}
        if text.startswith("Object")
        else {"patchType": "JSONPatch", "jsonPatch": {"expression": text}}
        for text in expressions
    ]
    return _bound("Mutating", "v1beta1", name, match, {"reinvocationPolicy": "Never"} | spec, binding or {})


def _bound(verb, version, name, match, spec, binding):
    kind = f"{verb}AdmissionPolicy"
    return [
        kube_object(f"{API}/{version}", kind, name, spec={"matchConstraints": match or matching()} | spec),
        kube_object(f"{API}/{version}", f"{kind}Binding", name, spec={"policyName": name} | binding),
    ]


def sets(path, value):
    """A JSON patch. `value` is CEL."""
    return f"[JSONPatch{{op: 'add', path: '{path}', value: {value}}}]"


def namespace(name="default", **labels):
    return kube_object("v1", "Namespace", name, labels=labels)


def cluster_policy(*rules, name="house", **spec):
    named = [{"name": f"rule-{index}", "match": of_kinds("Pod")} | rule for index, rule in enumerate(rules)]
    return kube_object(
        "kyverno.io/v1", "ClusterPolicy", name, spec={"validationFailureAction": "Enforce", "rules": named} | spec
    )


def of_kinds(*kinds, **more):
    return {"any": [{"resources": {"kinds": [*kinds], **more}}]}


NEEDS_LIMIT = {"validate": {"pattern": {"spec": {"containers": [{"resources": {"limits": {"memory": "?*"}}}]}}}}


def constrained(code, name="sized", kinds=("Pod",), **spec):
    """A ConstraintTemplate and a constraint. `code` is Rego, or the source of a CEL validation."""
    target = {"rego": code} if isinstance(code, str) else {"code": [{"engine": "K8sNativeValidation", "source": code}]}
    template = {"crd": {"spec": {"names": {"kind": name.title()}}}, "targets": [target]}
    match = {"kinds": [{"apiGroups": ["*"], "kinds": [*kinds]}]} | spec.pop("match", {})
    return [
        kube_object("templates.gatekeeper.sh/v1", "ConstraintTemplate", name, spec=template),
        kube_object("constraints.gatekeeper.sh/v1beta1", name.title(), name, spec={"match": match} | spec),
    ]


def shown(subject, *state):
    """The one workload of `show`."""
    (entry,) = report("show", subject, "--state", [*state])["workloads"]
    return entry


def verdict(subject, *state):
    """`refused`, `undecided` or `admitted`, by `check`."""
    answer = report("check", subject, "--state", [*state])
    if any(finding["severity"] == "error" for finding in answer["findings"]):
        return "refused"
    return "admitted" if answer["complete"] else "undecided"


def doubts(answer):
    return " ".join(one["message"] for one in answer["assumptions"] if one["id"].startswith("policy-"))
