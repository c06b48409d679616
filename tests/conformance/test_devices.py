"""`fit` against the real scheduler and claim controller, on generated devices and claims."""

import random
import re

import pytest

from tests.conformance.comparison import scaled
from tests.conformance.control_plane import wait_until
from tests.devices.objects import CLAIMS, MEMORY, OWN, device_class, gpu, option, resource_slice, template, trainer
from tests.support import node, pod, report

CONTROL_PLANE = {"scheduler": True, "controllers": ["resource-claim-controller"]}
_FINAL = re.compile("cannot allocate all claims|cannot add device .*")
EXPRESSIONS = ["true", f"{OWN}.model == 'H100'", f"{MEMORY}.isGreaterThan(quantity('40Gi'))", f"{OWN}.numa == 1"]


@pytest.fixture(scope="module", autouse=True)
def _device_class(plane):
    if tuple(map(int, plane.version.split("."))) < (1, 34):
        pytest.skip("resource.k8s.io/v1 is served from 1.34")
    plane.api.create(device_class())


def generated(rng):
    """One node's devices, and a template."""

    def one():
        return option(rng.choice([1, 1, 1, 2, 2, 3, "All"]), rng.choice(EXPRESSIONS))

    devices = [gpu(n, rng.choice(["A10", "H100"]), rng.randrange(2), rng.choice(["24Gi", "80Gi"])) for n in range(8)]
    requests = [one() if rng.random() < 0.6 else [one(), one()] for _ in range(rng.randint(1, 2))]
    return devices, template(*requests, match=rng.choice([None, "numa", "model"]))


def outcome(plane, name, namespace):
    """True once it has a node, or the scheduler's message."""
    stored = plane.api.get("Pod", name, namespace)
    messages = [each.get("message", "") for each in stored["status"].get("conditions", ())]
    return bool(stored["spec"].get("nodeName")) or next((text for text in messages if _FINAL.search(text)), None)


@pytest.mark.parametrize("seed", range(scaled(10)))
def test_as_many_pods_get_devices_as_with_the_real_scheduler(plane, namespace, seed):
    devices, claim_template = generated(random.Random(seed))
    name = f"n{seed}"
    on_node = {"nodeSelector": {"kubernetes.io/hostname": name}}
    state = [node(name), device_class(), resource_slice(name, devices), claim_template]
    plane.add_node(state[0])
    plane.api.create(state[2])
    plane.api.create(claim_template, namespace)
    # A Pod with admin access takes no device. Once it is bound, the scheduler has seen the Node and its slice.
    plane.api.patch(
        plane.api.get("Namespace", namespace), {"metadata": {"labels": {"resource.kubernetes.io/admin-access": "true"}}}
    )
    plane.api.create(template(option(adminAccess=True), name="probe"), namespace)
    probing = [{"name": "gpu", "resourceClaimTemplateName": "probe"}]
    plane.api.create(pod("probe", resourceClaims=probing, **on_node), namespace)
    wait_until(lambda: outcome(plane, "probe", namespace) is True, "the probe")

    placed = 0
    while True:
        waiting = plane.api.create(pod(f"p{placed}", resourceClaims=CLAIMS, **on_node), namespace)["metadata"]["name"]
        said = wait_until(lambda waiting=waiting: outcome(plane, waiting, namespace), "the scheduler")
        if said is not True:
            break
        placed += 1
    plane.api.delete(plane.api.get("Pod", waiting, namespace))

    offline = report("fit", [trainer(10)], "--state", state)
    if not offline["complete"]:
        requests = claim_template["spec"]["spec"]["devices"]["requests"]
        assert any("allocationMode" in each for one in requests for each in one.get("firstAvailable", ())[1:])
        assert offline["workloads"][0]["placed"] >= placed
        return
    assert offline["workloads"][0]["placed"] == placed
    assert _FINAL.search(said)[0] in offline["workloads"][0]["reason"]
    if seed < 2:
        more = [trainer(1, **on_node)]
        live = report("fit", more, "-n", namespace, "--cluster", "--kubeconfig", plane.kubeconfig)
        assert "1 cannot allocate all claims" in live["workloads"][0]["reason"]
