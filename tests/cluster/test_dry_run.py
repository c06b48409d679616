"""What `--dry-run server` sends, and what it makes of odd answers. tests/conformance has the real server's."""

import json

import pytest

from tests.cluster.fake_kubectl import answer, failure, refusal
from tests.support import container, pod, pod_spec, report, run, workload

PATH = "/api/v1/namespaces/default/pods?dryRun=All"
WEB = workload("web", pod_spec({"cpu": "1"}))
MUTATED = pod(containers=[container("app", {"cpu": "1"}), container("agent", {"cpu": "2"})])
DRY = ("--cluster", "--dry-run", "server")


def test_it_needs_a_cluster(kubectl):
    result = run(WEB, "--dry-run", "server")
    assert (result.code, kubectl.calls) == (2, [])
    assert "add --cluster" in result.err


def test_the_only_calls_that_are_no_reads_are_dry_runs_and_the_pod_has_no_name(kubectl):
    kubectl.always(PATH, f'read -r body; printf %s "$body" > sent; {answer(MUTATED)}')
    shown = report(WEB, *DRY)
    assert (shown["complete"], shown["workloads"][0]["pod"]["requests"]) == (True, {"cpu": 3})
    assert [call for call in kubectl.calls if not call.startswith("get ")] == [
        "apply --dry-run=server --validate=false --output=json --filename=-",
        f"create --output= --filename=- --raw {PATH}",
    ]
    assert json.loads((kubectl.folder / "sent").read_text())["metadata"].keys().isdisjoint({"name", "uid"})


def test_a_busy_server_is_asked_again(kubectl):
    kubectl.once(PATH, refusal("TooManyRequests"), answer(MUTATED))
    assert report(WEB, *DRY)["workloads"][0]["pod"]["requests"] == {"cpu": 3}


@pytest.mark.parametrize(
    "reply",
    [
        "printf '<html>'",
        answer([]),
        answer({"apiVersion": "v1", "kind": "Status"}),
        answer(pod(containers=[container("app", {"cpu": "lots"})])),
        failure("Unable to connect to the server: EOF"),
        refusal("ServiceUnavailable"),
    ],
)
def test_without_an_answer_the_models_stand_and_the_report_says_so(kubectl, reply):
    kubectl.always(PATH, reply)
    shown = report(WEB, *DRY)
    (entry,) = shown["workloads"]
    assert (shown["complete"], entry["admitted"], entry["pod"]["requests"]) == (False, True, {"cpu": 1})
    assert "dry-run" in [each["id"] for each in shown["assumptions"]]


def test_a_field_that_a_webhook_adds_and_no_rule_reads_is_reported(kubectl):
    kubectl.always(PATH, answer(pod(requests={"cpu": "1"}, futureField=1)))
    shown = report(WEB, *DRY)
    assert not shown["complete"] and "futureField" in shown["assumptions"][0]["message"]
