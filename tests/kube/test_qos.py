import pytest

from podledger.kube.admission import Policies, admit
from podledger.kube.qos import qos
from podledger.model.pod import PodStatus, PodTemplate
from tests.kube.helpers import FEATURES, record
from tests.support import container, pod_spec, sidecar

BOTH = {"cpu": "1", "memory": "1Gi"}


@pytest.mark.parametrize(
    ("spec", "name", "decider"),
    [
        (pod_spec(), "BestEffort", None),
        (pod_spec({"cpu": "0"}, {"memory": "0"}), "BestEffort", None),
        (pod_spec(None, {"example.com/gpu": 1, "ephemeral-storage": "1Gi"}), "BestEffort", None),
        (pod_spec(overhead=BOTH), "BestEffort", None),
        (pod_spec(None, BOTH), "Guaranteed", None),
        (pod_spec({"cpu": "1000m", "memory": "1024Mi"}, BOTH), "Guaranteed", None),
        (pod_spec(BOTH), "Burstable", "app"),
        (pod_spec({"cpu": "0"}, BOTH), "Burstable", "app"),
        (pod_spec(None, {"cpu": "1"}), "Burstable", "app"),
        (pod_spec(None, BOTH, initContainers=[container("setup")]), "Burstable", "setup"),
        (pod_spec(None, BOTH, initContainers=[sidecar(requests=BOTH)]), "Burstable", "proxy"),
        (pod_spec(resources={"limits": BOTH}), "Guaranteed", None),
        (pod_spec(None, {"cpu": "500m"}, resources={"limits": BOTH}), "Burstable", None),
        (pod_spec(None, BOTH, resources={}), "BestEffort", None),
    ],
)
def test_the_class_and_the_container_that_decides_it(spec, name, decider):
    found = qos(admit(PodTemplate(spec=record(spec)), Policies(), FEATURES).spec, FEATURES)
    assert (found.name, found.container) == (name, decider)


def test_the_class_that_a_pod_records_outranks_its_spec():
    found = qos(record(pod_spec(BOTH, BOTH)), FEATURES, PodStatus(qos_class="Burstable"))
    assert found.name == "Burstable"
    assert "its spec gives Guaranteed" in found.reason
