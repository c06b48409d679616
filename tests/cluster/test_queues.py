"""Reading Kueue's objects from a cluster."""

import json

import pytest

from tests.cluster.fake_kubectl import answer, page, refusal
from tests.queues.objects import job, queues
from tests.support import report, run

GROUP = "kueue.x-k8s.io"


def serve(kubectl, *versions):
    kubectl.always("/apis", answer({"groups": [{"name": GROUP, "versions": [{"version": each} for each in versions]}]}))


def listing(version, plural):
    return f"/apis/{GROUP}/{version}/{plural}?limit=10000"


def rules(answer):
    return [finding["rule"] for finding in answer["findings"]]


@pytest.mark.parametrize("versions", [("v1beta2", "v1beta1"), ("v1beta1",)])
def test_queues_are_read_in_the_newest_version_and_saved(kubectl, versions):
    serve(kubectl, *versions)
    items = json.loads(json.dumps(queues()).replace("v1beta2", versions[0]))
    for plural, item in zip(("resourceflavors", "clusterqueues", "localqueues"), items, strict=True):
        kubectl.always(listing(versions[0], plural), page(item))
    assert rules(report("check", job(cpu=4), "--cluster")) == []
    assert rules(report("check", job(cpu=5), "--cluster")) == ["queue-never-admits"]
    saved = run("snapshot", "--cluster").out
    assert rules(report("check", job(cpu=5), "--state", "-", stdin=saved)) == ["queue-never-admits"]


def test_a_cluster_with_kueue_and_no_queue_admits_nothing(kubectl):
    serve(kubectl, "v1beta2")
    assert rules(report("check", job(), "--cluster")) == ["queue-never-admits"]


def test_cluster_queues_that_may_not_be_listed_are_unknown_and_not_absent(kubectl):
    serve(kubectl, "v1beta2")
    kubectl.always(listing("v1beta2", "localqueues"), page(queues()[2]))
    kubectl.always(listing("v1beta2", "clusterqueues"), refusal("Forbidden", "clusterqueues is forbidden"))
    checked = report("check", job(), "--cluster")
    assert rules(checked) == [] and not checked["complete"]
    assert not any("/namespaces/" in call and "clusterqueues" in call for call in kubectl.calls)
