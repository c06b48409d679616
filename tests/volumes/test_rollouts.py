"""Claims that an old Pod and a new one would share."""

import pytest

from tests.support import by_name, report, run
from tests.volumes import objects as make
from tests.volumes.objects import HOST, MANY, ONE_POD, bound, deployment, zoned_nodes

NODES = zoned_nodes("a", "a")
OURS = ("claim-multi-attach", "rollout-stalls", "rollout-slow", "no-node-fits")
RECREATE = {"type": "Recreate"}


def findings(subject, *flags):
    return [each for each in report("check", subject, *flags)["findings"] if each["rule"] in OURS]


def rules(subject, *flags):
    return [each["rule"] for each in findings(subject, *flags)]


@pytest.mark.parametrize("state", [[], ["--state", NODES]])
@pytest.mark.parametrize(("mode", "rule"), [(ONE_POD, "rollout-stalls"), (make.ONCE, "claim-multi-attach")])
def test_a_rolling_update_is_told_to_recreate(state, mode, rule):
    claim = make.claim(mode=mode)
    (finding,) = findings([deployment(), claim], *state)
    assert finding["rule"] == rule
    assert "claim data is" in finding["message"]
    (edit,) = finding["remedies"][0]["edits"]
    assert (edit["action"], edit["field"], edit["to"]) == ("set", "spec.strategy.type", "Recreate")
    assert rules([deployment(strategy=RECREATE), claim], *state) == []


def test_recreate_removes_the_settings_of_the_rolling_update():
    subject = [deployment(strategy={"rollingUpdate": {"maxSurge": 1}}), make.claim()]
    (finding,) = findings(subject)
    assert [edit["field"] for edit in finding["remedies"][0]["edits"]] == [
        "spec.strategy.type",
        "spec.strategy.rollingUpdate",
    ]


@pytest.mark.parametrize("state", [[], ["--state", NODES]])
def test_replicas_that_share_a_claim(state):
    assert rules([deployment(2), make.claim(mode=ONE_POD)], *state) == ["no-node-fits"]
    assert rules([deployment(2, strategy=RECREATE), make.claim()], *state) == ["claim-multi-attach"]


@pytest.mark.parametrize(
    "state",
    [
        [*NODES, *bound(mode=MANY)],
        [*NODES, *bound(reach=(HOST, "n0"))],
        [*NODES, *bound(nfs={"server": "files", "path": "/"})],
        [*NODES, *bound(), make.csi_driver(attachRequired=False)],
        [NODES[0], *bound()],
    ],
)
def test_no_warning_where_no_second_attachment_can_be_asked_for(state):
    assert rules(deployment(), "--state", state) == []


def test_diff_stalls_on_a_claim_for_one_pod_and_warns_of_one_for_one_node():
    for mode, verdict, warned in (
        (ONE_POD, "stalls", ["rollout-stalls"]),
        (make.ONCE, "completes", ["claim-multi-attach"]),
    ):
        old, new = ([deployment(cpu=cpu), make.claim(mode=mode)] for cpu in ("1", "2"))
        answer = report("diff", old, new)
        assert by_name(answer["changes"])["web"]["rollout"]["verdict"] == verdict
        assert [each["rule"] for each in answer["findings"]] == warned
        assert run("diff", old, new).code == (verdict == "stalls")
