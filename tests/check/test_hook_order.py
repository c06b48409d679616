"""A hook cannot use what its release makes after it. `tests/conformance/test_live_faults.py` runs the real Helm."""

import json

import pytest

from tests.support import kube_object, limit_range, pod_spec, priority_class, report, resource_quota, workload

HOOK, WEIGHT = "helm.sh/hook", "helm.sh/hook-weight"
ARGO, WAVE = "argocd.argoproj.io/hook", "argocd.argoproj.io/sync-wave"
BEFORE = {HOOK: "pre-install,pre-upgrade"}
WEB = workload()


def job(annotations=BEFORE, **fields):
    return workload(
        "migrate", pod_spec(**(fields or {"serviceAccountName": "shop"})), kind="Job", annotations=annotations
    )


def account(annotations=None, name="shop"):
    return kube_object("v1", "ServiceAccount", name, annotations=annotations)


def found(*args):
    return [(finding["rule"], finding["severity"]) for finding in report("check", *args)["findings"]]


REFUSED = [("pod-refused", "error")]


@pytest.mark.parametrize(
    ("of_hook", "of_account", "expected"),
    [
        (BEFORE, None, REFUSED),
        (BEFORE, BEFORE | {WEIGHT: "-1"}, []),
        (BEFORE, BEFORE | {WEIGHT: "1"}, REFUSED),
        (BEFORE, BEFORE, REFUSED),  # by name, migrate comes before shop
        (BEFORE, {HOOK: "pre-upgrade", WEIGHT: "-1"}, REFUSED),
        ({HOOK: "post-install"}, None, []),
        ({HOOK: "pre-upgrade"}, None, []),
        ({HOOK: "pre-delete"}, None, []),
        ({ARGO: "PreSync"}, None, [("hook-too-early", "warning")]),
        ({ARGO: "PreSync"}, {ARGO: "PreSync"}, []),
        ({ARGO: "Sync"}, None, []),
        ({WAVE: "-1"}, None, [("hook-too-early", "warning")]),
        ({WAVE: "1"}, None, []),
    ],
)
def test_a_first_install(of_hook, of_account, expected):
    assert found([job(of_hook), account(of_account), WEB]) == expected


def test_every_command_has_the_refusal():
    rows = report("show", [job(), account(), WEB])["workloads"]
    assert [row["rejection"] for row in rows if not row["admitted"]] == [
        'pods "migrate" is forbidden: error looking up service account default/shop: serviceaccount "shop" not found'
    ]


def test_a_class_comes_too_late_as_well():
    assert found([job(priorityClassName="high"), priority_class("high", 1), WEB]) == REFUSED


def test_an_upgrade():
    release = [job(), account(), WEB]
    assert found(release, "--state", [WEB, account()]) == []
    assert found(release, "--state", [WEB, account(name="default")]) == REFUSED
    assert found([job({HOOK: "pre-install"}), account(), WEB], "--state", [WEB, account(name="default")]) == []
    unknown = report("check", release, "--state", WEB)
    assert unknown["findings"] == [] and "hook-order" in [each["id"] for each in unknown["assumptions"]]


def test_another_release_may_be_installed_first(tmp_path):
    for name, item in (("app", job()), ("accounts", account())):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.json").write_text(json.dumps(item))
    assert found(tmp_path) == []


def test_a_limit_range_of_the_release_comes_too_late_for_a_quota_that_is_there():
    defaults, quota = limit_range({"defaultRequest": {"cpu": "100m"}}), resource_quota({"requests.cpu": "4"})
    assert found([job(), defaults, WEB], "--state", quota) == REFUSED
    assert found([job(), WEB], "--state", [quota, defaults]) == []
    assert found([job(), defaults, quota, WEB]) == []
