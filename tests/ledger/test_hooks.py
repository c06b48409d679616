"""Hooks count for when they run, and `helm test` Pods only if they are asked for."""

import pytest

from tests.quota.objects import cpu, hook
from tests.support import by_name, report, workload

WEB = workload("web", cpu("1"), replicas=4)


def argo_hook(phase, cores):
    return workload("sync", cpu(cores), kind="Job", annotations={"argocd.argoproj.io/hook": phase})


@pytest.mark.parametrize(
    ("hooks", "peak"),
    [
        # Four replicas of one core, and a surge of one.
        ([hook("pre-install", "4")], 5),
        ([hook("pre-install", "6")], 6),
        ([hook("pre-upgrade", "3")], 7),
        ([hook("post-upgrade", "2"), hook("post-upgrade", "1", "other")], 7),
        ([argo_hook("PreSync", "3")], 7),
        ([argo_hook("Sync", "3")], 8),
        ([hook("test", "9")], 5),
    ],
)
def test_show_and_quota_count_a_hook_alike(hooks, peak):
    total = report("show", [WEB, *hooks])["total"]
    needs = report("quota", [WEB, *hooks])["namespaces"][0]["needs"]
    assert (total["steady"]["requests"]["cpu"], total["peak"]["requests"]["cpu"]) == (4, peak)
    assert (needs["steady"]["requests.cpu"], needs["peak"]["requests.cpu"]) == (4, peak)


def test_a_test_pod_is_named_once_and_counted_on_request():
    subject = [WEB, hook("test", "9", "smoke")]
    shown = report("show", subject)
    assert list(by_name(shown["workloads"])) == ["web"]
    assert [(each["id"], each["object"]["name"]) for each in shown["assumptions"]] == [("helm-tests", "smoke")]
    assert shown["complete"]
    assert report("show", subject, "--include-tests")["total"]["peak"]["requests"]["cpu"] == 13


def test_a_plan_has_room_for_the_largest_hook_at_the_peak_only():
    subject = [WEB, hook("pre-upgrade", "3", "large"), hook("pre-upgrade", "2", "small")]

    def planned(*options):
        return {pod["name"] for node in report("plan", subject, *options)["nodes"] for pod in node["pods"]}

    assert (planned(), planned("--size", "peak")) == ({"web"}, {"web", "large"})
