"""`kubectl apply` removes from a Namespace only what an earlier apply put there."""

import json

import pytest

from podledger.model.meta import LAST_APPLIED
from tests.injectors.pods import MESHED, layout, namespace, web
from tests.support import report

INJECTED = "istio-init istio-proxy* | app"


def live(last_applied=None):
    annotations = {} if last_applied is None else {LAST_APPLIED: json.dumps(last_applied)}
    stored = namespace({"istio-injection": "enabled", "kubernetes.io/metadata.name": "default"}, annotations)
    stored["metadata"]["uid"] = "1"
    return stored


@pytest.mark.parametrize(
    ("stored", "expected", "said"),
    [
        (live(), INJECTED, "istio-injection, which it has and its manifest lacks, is taken to stay"),
        (live(namespace()), INJECTED, None),
        (live(MESHED), "| app", None),
        (live("no object"), INJECTED, "is taken to stay"),
        (MESHED, "| app", "is taken to be removed"),
    ],
    ids=["owner unknown", "labelled by hand", "applied before", "broken annotation", "a manifest"],
)
def test_a_label_that_the_manifest_lacks(stored, expected, said):
    args = [web(), namespace()], "--state", [stored]
    assert layout(*args) == expected
    messages = [each["message"] for each in report(*args)["assumptions"] if each["id"] == "namespace-labels"]
    assert [said in message for message in messages] == ([True] if said else [])


def test_the_manifests_own_value_wins():
    assert layout([web(), namespace({"istio-injection": "disabled"})], "--state", [live()]) == "| app"


@pytest.mark.parametrize(("old", "changed"), [(MESHED, ["web"]), (namespace(), [])])
def test_diff_knows_whose_label_it_was(old, changed):
    changes = report("diff", [web(), old], [web(), namespace()], "--state", [live()])["changes"]
    assert [each["name"] for each in changes if each["change"] == "changed"] == changed


def test_diff_shows_what_a_new_label_does_to_the_workloads_that_are_there():
    (change,) = report("diff", [MESHED], "--state", [namespace(), web()])["changes"]
    assert (change["name"], change["change"]) == ("web", "changed")
    assert "new sidecar istio-proxy" in change["causes"]
