"""Kyverno's and Gatekeeper's policies, by the real `kyverno` and `opa` in $POLICY_BIN."""

import os
import shlex
from pathlib import Path

import pytest

from tests.policies.builders import (
    NEEDS_LIMIT,
    SIZED,
    cluster_policy,
    constrained,
    doubts,
    matching,
    namespace,
    of_kinds,
)
from tests.support import by_name, kube_object, limit_range, pod, pod_spec, report, runtime_class, workload

LIMITED = pod_spec({"cpu": "500m"}, {"memory": "2Gi"})


@pytest.fixture(autouse=True)
def calls(monkeypatch, tmp_path):
    """Returns how often a program has evaluated anything."""
    for name in ("kyverno", "opa"):
        real = Path(os.environ["POLICY_BIN"], name)
        assert real.exists(), "`make conformance` installs it"
        (tmp_path / name).write_text(
            f'#!/bin/sh\necho $1 >> {shlex.quote(str(tmp_path))}/calls\nexec {shlex.quote(str(real))} "$@"\n'
        )
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    return lambda: sum(verb in ("apply", "eval") for verb in (tmp_path / "calls").read_text().split())


def in_namespace(name, *rules, **spec):
    return cluster_policy(*rules, name=name, **spec) | {"kind": "Policy", "metadata": {"name": name, "namespace": name}}


def cel_policy(name, expression):
    match = matching(namespaceSelector={"matchLabels": {"kubernetes.io/metadata.name": name}})
    match["resourceRules"][0]["apiVersions"] = ["v1"]
    spec = {"matchConstraints": match, "validations": [{"expression": expression}]}
    return kube_object("policies.kyverno.io/v1", "ValidatingPolicy", name, spec=spec)


def test_kyverno_validates_all_workloads_in_one_call(calls):
    no_cpu_limit = {
        "validate": {"pattern": {"spec": {"containers": [{"=(resources)": {"=(limits)": {"X(memory)": None}}}]}}}
    }
    too_many = {
        "any": [
            {
                "key": "{{ request.object.spec.replicas }}",
                "operator": "GreaterThan",
                "value": "{{ to_number(caps.data.most) }}",
            }
        ]
    }
    capped = {
        "match": of_kinds("Deployment"),
        "context": [{"name": "caps", "configMap": {"name": "caps", "namespace": "capped"}}],
        "validate": {"deny": {"conditions": too_many}},
    }
    state = [
        in_namespace("enforced", NEEDS_LIMIT),
        in_namespace("audited", NEEDS_LIMIT, validationFailureAction="Audit"),
        in_namespace("negated", no_cpu_limit),
        in_namespace("capped", capped),
        kube_object("v1", "ConfigMap", "caps", "capped", data={"most": "2"}),
        cluster_policy(NEEDS_LIMIT | {"match": of_kinds("Pod", namespaceSelector={"matchLabels": {"stage": "prod"}})}),
        cel_policy("cel", "object.spec.containers.all(c, has(c.resources.limits))"),
        in_namespace("misspelt", {"validate": {"patern": {}}}),
        in_namespace("unresolved", {"validate": {"pattern": {"spec": {"hostname": "{{ nothing.here }}"}}}}),
    ]
    expected = {
        # Whether the workload without a limit is admitted, and the one with a limit.
        "enforced": (False, True),
        "audited": (True, True),
        "negated": (True, False),
        "capped": (False, True),
        "prod": (False, True),
        "cel": (False, True),
        "misspelt": (True, True),
        "unresolved": (True, True),
    }
    state += [namespace(name, stage=name) for name in expected]
    subject = [
        workload(own, spec, namespace=name, replicas=count)
        for name in expected
        for own, spec, count in (("bare", SIZED, 3), ("limited", LIMITED, 1))
    ]
    answer = report("show", subject, "--state", state)
    admitted = [entry["admitted"] for entry in answer["workloads"]]
    assert dict(zip(expected, zip(admitted[::2], admitted[1::2], strict=True), strict=True)) == expected
    assert [one["object"]["namespace"] for one in answer["findings"] if one["rule"] == "policy-audit"] == ["audited"]
    assert {one["object"]["namespace"] for one in answer["assumptions"]} == {"misspelt", "unresolved"}
    assert "patern" in doubts(answer) and "nothing.here" in doubts(answer) and calls() == 1


def test_a_kyverno_policy_that_does_not_compile_stops_no_other():
    answer = report("check", pod(), "--state", [cel_policy("default", "1 +* 2"), cluster_policy(NEEDS_LIMIT)])
    assert "ValidatingPolicy default" in doubts(answer) and "house" in answer["findings"][0]["message"]


def test_kyverno_mutates_templates_and_generates_for_a_namespace():
    requests = {"spec": {"containers": [{"(name)": "*", "resources": {"requests": {"+(memory)": "512Mi"}}}]}}
    sandbox = {"patchesJson6902": "- {op: add, path: /spec/runtimeClassName, value: sandboxed}"}
    defaults = {
        "apiVersion": "v1",
        "kind": "LimitRange",
        "name": "own",
        "namespace": "{{request.object.metadata.name}}",
    }
    defaults["data"] = {"spec": limit_range({"default": {"cpu": "3"}})["spec"]}
    state = [
        cluster_policy({"mutate": {"patchStrategicMerge": requests}}, name="requests"),
        cluster_policy({"mutate": sandbox}, name="sandbox"),
        cluster_policy({"match": of_kinds("Namespace"), "generate": defaults}, name="defaults"),
        runtime_class("sandboxed", {"cpu": "250m"}),
    ]
    answer = report("explain", [namespace(), workload("web", LIMITED), pod("bare", **LIMITED)], "--state", state)
    # Autogen reaches the template, where the limit is no request yet.
    requested = {name: entry["pod"]["requests"] for name, entry in by_name(answer["workloads"]).items()}
    assert requested == {"web": {"cpu": 0.75, "memory": 2**29}, "bare": {"cpu": 0.75, "memory": 2**31}}
    assert answer["complete"] and answer["workloads"][0]["pod"]["limits"]["cpu"] == 3.25
    assert "From ClusterPolicy requests, app gets a memory request of 512Mi" in str(answer["workloads"][0]["steps"])


def test_an_update_may_keep_a_violation_of_the_workloads_own():
    at_least_two = cluster_policy(
        {"match": of_kinds("Deployment"), "validate": {"pattern": {"spec": {"replicas": ">1"}}}}
    )
    state = [at_least_two, workload("was-one", replicas=1), workload("was-two", replicas=2)]
    answer = report("show", [workload(name, SIZED, replicas=1) for name in ("was-one", "was-two")], "--state", state)
    assert [entry["admitted"] for entry in answer["workloads"]] == [True, False]


def test_opa_judges_all_pods_in_one_call_for_each_template(calls):
    rego = """package sized
    violation[{"msg": msg}] {
      box := input.review.object.spec.containers[_]
      not box.resources.limits[input.parameters.resource]
      msg := sprintf("%v has no %v limit", [box.name, input.parameters.resource])
    }"""
    pods = [pod(f"p{index}", **(LIMITED if index % 2 else SIZED)) for index in range(20)]
    answer = report("show", pods, "--state", constrained(rego, parameters={"resource": "memory"}))
    assert [entry["admitted"] for entry in answer["workloads"]] == [False, True] * 10 and calls() == 1
    assert answer["workloads"][0]["rejection"].endswith("denied the request: [sized] app has no memory limit")


@pytest.mark.parametrize(
    ("rule", "says"),
    [
        # The request has no address, so it would reach nothing even if it were made.
        ('violation[{"msg": "no"}] { http.send({"method": "get", "url": ""}) }', "it calls http.send"),
        ('violation[{"msg": "no"}] { 1 +* 2 }', "in line 2 of its Rego"),
        (
            'violation[{"msg": "no"}] { some a, b; numbers.range(1, 99999)[a] + numbers.range(1, 99999)[b] < 0 }',
            "did not end",
        ),
    ],
)
def test_rego_that_cannot_be_run_names_its_constraint(rule, says, monkeypatch):
    monkeypatch.setenv("PODLEDGER_PROGRAM_TIMEOUT", "1" if "range" in rule else "300")
    answer = report("check", pod(), "--state", constrained(f"package sized\n{rule}"))
    assert answer["findings"] == [] and "Sized sized" in doubts(answer) and says in doubts(answer)
