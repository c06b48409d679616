"""A fix's record, made as it stands, mends its finding."""

import copy
import re
from collections import Counter

from tests.agreement.test_commands import CANNOT_RUN, SEEDS
from tests.agreement.worlds import World
from tests.quota.objects import cpu
from tests.support import kube_object, report, resource_quota, workload


def autoscalers(world):
    for app in (app for app in world.applied if app.kind in ("Deployment", "StatefulSet")):
        target = {"apiVersion": "apps/v1", "kind": app.kind, "name": app.name}
        spec = {"scaleTargetRef": target, "maxReplicas": max(3, app.replicas + 1)}
        yield kube_object("autoscaling/v2", "HorizontalPodAutoscaler", f"of-{app.name}", "shop", spec=spec)


def steps_of(field):
    """A quota's key has dots of its own."""
    if field.startswith("spec.hard."):
        return field.split(".", 2)
    return [int(step) if step.isdigit() else step for step in re.findall(r"[^.\[\]]+", field)]


def with_fix(subject, state, remedy):
    subject, state = copy.deepcopy((subject, state))
    objects = {(each["kind"], each["metadata"]["name"]): each for each in (*state, *subject)}
    for edit in remedy["edits"]:
        holder = objects[edit["object"]["kind"], edit["object"]["name"]]
        *within, last = steps_of(edit["field"])
        for step in within:
            holder = holder[step]
        holder[last] = edit["to"]
    return subject, state


def findings(subject, state, rules):
    return [each for each in report("check", subject, "--state", state)["findings"] if each["rule"] in rules]


def test_a_fix_mends_its_finding():
    mended = Counter()
    for seed in SEEDS:
        world = World(seed)
        subject = [*world.subject, *autoscalers(world)]
        for finding in findings(subject, world.dump, {*CANNOT_RUN, "autoscaler-over-quota"}):
            for remedy in finding["remedies"]:
                left = findings(*with_fix(subject, world.dump, remedy), {finding["rule"]})
                assert finding["object"] not in [each["object"] for each in left], (seed, remedy["text"])
                mended[finding["rule"]] += 1
    assert set(mended) == {*CANNOT_RUN, "autoscaler-over-quota"}


def fixes(subject, hard):
    said = findings(subject, [resource_quota(hard)], CANNOT_RUN)
    return {each["object"]["name"]: {e["field"]: e["to"] for e in each["remedies"][0]["edits"]} for each in said}


def test_a_fix_raises_the_key_that_would_refuse_next_too():
    # cpu stops the third Pod, and `pods` would stop the fourth.
    raised = fixes([workload("web", cpu("1"), replicas=5)], {"requests.cpu": "2", "pods": "3"})
    assert raised == {"web": {"spec.hard.requests.cpu": "5", "spec.hard.pods": "5"}}


def test_a_refused_first_pod_gets_a_fix_for_all_replicas():
    assert fixes([workload("web", cpu("2"), replicas=3)], {"requests.cpu": "1"}) == {
        "web": {"spec.hard.requests.cpu": "6"}
    }


def test_a_jobs_fix_covers_the_replicas_that_take_the_room_first():
    # Three replicas of 1 core, of which two are in, and then the Job's 500m.
    subject = [workload("web", cpu("1"), replicas=3), workload("job", cpu("500m"), kind="Job")]
    assert fixes(subject, {"requests.cpu": "2"})["job"] == {"spec.hard.requests.cpu": "3500m"}
