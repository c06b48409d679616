"""A fix's record, made as it stands, clears its finding."""

import copy
import random
import re
from collections import Counter

import pytest

from tests.agreement.test_commands import CANNOT_RUN, SEEDS
from tests.agreement.worlds import World
from tests.quota.objects import claim, cpu
from tests.support import (
    container,
    kube_object,
    limit_range,
    node,
    pod_spec,
    report,
    resource_quota,
    runtime_class,
    workload,
)


def autoscalers(world):
    for app in (app for app in world.applied if app.kind in ("Deployment", "StatefulSet")):
        target = {"apiVersion": "apps/v1", "kind": app.kind, "name": app.name}
        spec = {"scaleTargetRef": target, "maxReplicas": max(3, app.replicas + 1)}
        yield kube_object("autoscaling/v2", "HorizontalPodAutoscaler", f"of-{app.name}", "shop", spec=spec)


def steps_of(field):
    """A quota's key and a label have dots of their own."""
    path, *key = re.split(r"(?:(?<=\.hard)|(?<=\.nodeSelector))\.", field)
    return [int(step) if step.isdigit() else step for step in re.findall(r"[^.\[\]]+", path)] + key


def like(model, name):
    added = copy.deepcopy(model)
    added["metadata"] |= {"name": name, "uid": name}
    added["metadata"]["labels"]["kubernetes.io/hostname"] = name
    return added


def with_fix(subject, state, remedy):
    subject, state = copy.deepcopy((subject, state))
    objects = {(each["kind"], each["metadata"]["name"]): each for each in (*state, *subject)}
    for edit in remedy["edits"]:
        holder = objects[edit["object"]["kind"], edit["object"]["name"]]
        if edit["action"] == "add":
            state += (like(holder, f"added-{holder['metadata']['name']}-{number}") for number in range(edit["to"]))
            continue
        if edit["action"] == "delete":
            subject, state = ([each for each in role if each is not holder] for role in (subject, state))
            continue
        *within, last = steps_of(edit["field"])
        for step in within:
            holder = holder[step] if isinstance(step, int) else holder.setdefault(step, {})
        if edit["action"] == "remove":
            del holder[last]
        else:
            assert edit["from"] in (None, holder.get(last)) or edit["object"]["kind"] == "ResourceQuota"
            holder[last] = edit["to"]
    return subject, state


def findings(subject, state, rules, command="check"):
    return [each for each in report(command, subject, "--state", state)["findings"] if each["rule"] in rules]


RULES = {*CANNOT_RUN, "autoscaler-over-quota", "rollout-stalls", "rollout-slow"}


def is_left_by(fixed, later, afterwards):
    """After a quota's fix, quota stops nothing of that workload, its rollout included. The same holds for nodes."""
    if later["object"] != fixed["object"]:
        return False
    if fixed["rule"] in ("pod-refused", "quota-exceeded"):
        # A Pod that finds no node holds its quota for good. More quota is no fix for that.
        lacks_nodes = any("no node" in each["message"] for each in afterwards)
        is_of_quota = later["rule"] == "rollout-stalls" and "because quota" in later["message"] and not lacks_nodes
        return later["rule"] in ("pod-refused", "quota-exceeded") or is_of_quota
    if fixed["rule"] == "no-node-fits":
        return later["severity"] == "error" and "no node" in later["message"]
    if fixed["rule"] == "autoscaler-over-quota":
        return later["rule"] == fixed["rule"]
    return later["rule"] == fixed["rule"] or later["severity"] == "error"


def faults(world, command, cleared):
    subject = [*world.subject, *(autoscalers(world) if command == "check" else ())]
    afterwards = {}
    for finding in findings(subject, world.dump, RULES, command):
        for remedy in finding["remedies"]:
            if remedy["text"] not in afterwards:
                afterwards[remedy["text"]] = findings(*with_fix(subject, world.dump, remedy), RULES, command)
            cleared[finding["rule"]] += 1
            for later in afterwards[remedy["text"]]:
                if is_left_by(finding, later, afterwards[remedy["text"]]):
                    yield finding["object"]["name"], finding["rule"], remedy["text"], later["message"]


@pytest.mark.parametrize("command", ["check", "diff"])
def test_a_fix_clears_its_finding(command):
    cleared = Counter()
    for seed in SEEDS if command == "check" else SEEDS[1::2]:
        assert list(faults(World(seed), command, cleared)) == [], seed
    assert set(cleared) == (RULES if command == "check" else RULES - {"autoscaler-over-quota"})


def fixes(subject, hard):
    said = findings(subject, [resource_quota(hard)], CANNOT_RUN)
    return {each["object"]["name"]: {e["field"]: e["to"] for e in each["remedies"][0]["edits"]} for each in said}


def test_a_fix_raises_the_key_that_would_refuse_next_too():
    # cpu stops the third Pod, and `pods` would stop the fourth.
    raised = fixes([workload("web", cpu("1"), replicas=5)], {"requests.cpu": "2", "pods": "3"})
    assert raised == {"web": {"spec.hard.requests.cpu": "5", "spec.hard.pods": "5"}}


def test_a_refused_first_pod_gets_a_fix_for_all_replicas_and_their_surge():
    assert fixes([workload("web", cpu("2"), replicas=3)], {"requests.cpu": "1"}) == {
        "web": {"spec.hard.requests.cpu": "8"}
    }


def test_a_jobs_fix_covers_the_replicas_that_take_the_room_first():
    # Three replicas of 1 core, of which two are in, and then the Job's 1500m.
    subject = [workload("web", cpu("1"), replicas=3), workload("job", cpu("1500m"), kind="Job")]
    assert fixes(subject, {"requests.cpu": "2"})["job"] == {"spec.hard.requests.cpu": "4500m"}


def any_sizes(draw):
    amounts = {"cpu": ["50m", "300m", "1", "3"], "memory": ["16Mi", "100Mi", "1Gi", "5Gi"]}
    return {name: draw.choice(choices) for name, choices in amounts.items() if draw.random() < 0.7}


def test_the_sizes_that_a_refused_pod_is_given_are_admitted():
    bounds = {
        "min": {"cpu": "100m", "memory": "64Mi"},
        "max": {"cpu": "2", "memory": "2Gi"},
        "maxLimitRequestRatio": {"cpu": "3", "memory": "7"},
    }
    fixed = 0
    for seed in range(120):
        draw = random.Random(seed)
        item = {name: bound for name, bound in bounds.items() if draw.random() < 0.6}
        state = [limit_range({"type": "Container", **item})]
        first, second = (container(name, any_sizes(draw), any_sizes(draw)) for name in ("first", "second"))
        subject = [workload("web", pod_spec(initContainers=[first], containers=[second]))]
        for finding in findings(subject, state, {"pod-refused"}):
            for remedy in finding["remedies"]:
                assert findings(*with_fix(subject, state, remedy), {"pod-refused"}) == [], seed
                fixed += 1
    assert fixed > 60


def test_a_limit_above_the_maximum_is_lowered_to_it():
    subject = [workload("web", pod_spec(containers=[container(limits={"cpu": "4"})]))]
    (finding,) = findings(subject, [limit_range({"type": "Container", "max": {"cpu": "2"}})], {"pod-refused"})
    (edit,) = finding["remedies"][0]["edits"]
    field = "spec.template.spec.containers[0].resources.limits.cpu"
    assert (edit["action"], edit["field"], edit["from"], edit["to"]) == ("lower", field, "4", "2")


LINUX, WINDOWS = (node(name, labels={"kubernetes.io/os": name}) for name in ("linux", "windows"))
SANDBOXED = cpu("1", runtimeClassName="sandboxed", overhead={"cpu": "250m"})


@pytest.mark.parametrize(
    ("rule", "given", "state"),
    [
        (
            "claim-refused",
            claim("data", "9Gi"),
            [limit_range({"type": "PersistentVolumeClaim", "max": {"storage": "5Gi"}})],
        ),
        ("handwritten-overhead", workload("web", SANDBOXED), [runtime_class(overhead={"cpu": "250m"})]),
        ("no-node-fits", workload("web", cpu("1", os={"name": "windows"})), [LINUX, WINDOWS]),
        ("os-not-selected", workload("web", cpu("1", os={"name": "linux"})), [LINUX, WINDOWS]),
    ],
)
def test_other_fixes_with_a_definite_value(rule, given, state):
    (finding,) = findings([given], state, {rule})
    assert findings(*with_fix([given], state, finding["remedies"][0]), {rule}) == []
