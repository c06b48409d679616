"""`check --base` excuses an old finding only while it is no worse."""

import pytest

from tests.checkouts import commit, enter_repository, write
from tests.support import kube_object, limit_range, node, pod_spec, run, workload

BASELINE = kube_object("v1", "Namespace", "default", labels={"pod-security.kubernetes.io/enforce": "baseline"})
AT_MOST_ONE = limit_range({"max": {"cpu": "1"}})


def web(cpu, replicas=5, **fields):
    return workload(spec=pod_spec({"cpu": cpu}, {"cpu": cpu}, **fields), replicas=replicas)


@pytest.mark.parametrize(
    ("state", "old", "new", "is_worse"),
    [
        (node(), web("1"), web("64"), True),
        (node(), web("1"), web("1", 6), True),
        (node(), web("5"), web("6"), True),
        (node(), web("2"), web("1"), False),
        (node(), web("1", 7), web("1", 6), False),
        (node(), web("1"), web("1", hostname="other"), False),
        (node(), web("3", 1), web("4", 1), True),  # the surge lacks more
        (AT_MOST_ONE, web("2"), web("64"), True),
        (AT_MOST_ONE, web("2"), web("2", 6), True),
        (AT_MOST_ONE, web("3"), web("2"), False),
        (BASELINE, web("1", hostNetwork=True), web("1", hostNetwork=True, hostPID=True), True),
        (BASELINE, web("1", hostNetwork=True, hostPID=True), web("1", hostNetwork=True), False),
    ],
)
def test_a_change_to_a_failing_workload(state, old, new, is_worse, tmp_path, monkeypatch):
    enter_repository(tmp_path, monkeypatch)
    write("web.yaml", old)
    write("state.yaml", state)
    commit()
    assert run("check", "web.yaml", "--state", "state.yaml").code == 1
    write("web.yaml", new)
    assert run("check", "web.yaml", "--state", "state.yaml", "--base", "HEAD").code == is_worse
