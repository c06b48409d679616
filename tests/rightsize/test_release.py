"""Advice for several workloads is tried as the one release that it is."""

from tests.rightsize.histories import advise, shown
from tests.support import pod_spec, resource_quota, workload

USED = {f"Deployment/{name}/app": (0.5, None) for name in ("api", "worker")}
FULL = [workload(name, pod_spec({"cpu": "2"})) for name in ("api", "worker")]


def test_two_cuts_that_wait_for_each_other_are_held_back():
    # Each needs room for a surge Pod before it gives any back, and the quota is full.
    objects = [*FULL, resource_quota({"requests.cpu": "4"})]
    answer = advise(USED, objects)
    assert [(each["heldBack"], each["rollout"]) for each in answer["workloads"]] == [(True, {"verdict": "stalls"})] * 2
    assert [each["rule"] for each in answer["findings"]] == ["advice-blocked"] * 2
    assert answer["freed"]["requests"]["cpu"] == 0
    assert "kind:" not in shown(USED, objects, "-o", "patch").out


def test_room_for_one_surge_lets_both_through():
    answer = advise(USED, [*FULL, resource_quota({"requests.cpu": "5"})])
    assert [each["heldBack"] for each in answer["workloads"]] == [False, False]
