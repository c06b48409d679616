"""`-o resourcequota` keeps its caveats when it is saved to a file."""

import yaml

from tests.support import pod_spec, run, workload


def printed(*objects):
    return run("quota", list(objects), "-o", "resourcequota").out


def test_each_quota_carries_what_its_own_namespace_rests_on():
    sure = workload("a", pod_spec({"cpu": "1"}), namespace="one")
    unsure = workload("b", pod_spec({"cpu": "1"}, runtimeClassName="kata"), namespace="two")
    first, second = printed(sure, unsure).split("---\n")
    assert "Incomplete" not in first and "kata" not in first
    assert second.startswith("# Incomplete, so this quota may be too small") and 'RuntimeClass "kata"' in second


def test_a_name_cannot_leave_its_comment():
    name = "a\nkind: Secret\u2028b\x85\uffff\r" + "x" * 300
    [quota] = yaml.safe_load_all(printed(workload(spec=pod_spec({"cpu": "1"}, runtimeClassName=name))))
    assert list(quota) == ["apiVersion", "kind", "metadata", "spec"] and quota["kind"] == "ResourceQuota"
