"""What the commands say of injected containers, and what running Pods and snapshots make of them."""

import subprocess
import sys

import pytest

from tests.injectors.pods import APP, MESHED, assumed, finding, istio_config, layout, namespace, resources, sized, web
from tests.injectors.test_resizers import OVERRIDDEN, override, vpa
from tests.injectors.test_sidecars import OTEL, collector
from tests.support import case, container, kube_object, pod, report, resource_quota, run, sidecar


def test_a_sidecar_without_a_request_blinds_an_autoscaler():
    blind = finding("autoscaler-without-request", case(59))
    assert "Dapr injects daprd" in blind["message"]
    assert "dapr.io/sidecar-cpu-request" in blind["fix"]
    mended = case(59).read_text().replace("dapr.io/app-id", "dapr.io/sidecar-cpu-request: 50m, dapr.io/app-id")
    assert report("check", "-", stdin=mended)["findings"] == []


def test_a_sidecar_without_a_request_makes_quota_refuse_the_pod():
    budget, asking = resource_quota({"requests.memory": "8Gi"}), {"linkerd.io/inject": "enabled"}
    refused = finding("pod-refused", [web(asking), budget])
    assert "must specify requests.memory for: linkerd-init,linkerd-proxy; Linkerd injects" in refused["message"]
    assert "annotation config.linkerd.io/proxy-memory-request on" in refused["fix"]
    assert run("check", [web(asking | {"config.linkerd.io/proxy-memory-request": "20Mi"}), budget]).code == 0


def test_a_full_quota_names_the_share_of_the_sidecar():
    full = finding("quota-exceeded", [MESHED, web(replicas=2), resource_quota({"requests.cpu": "500m"})])
    assert "adding 100m of requests.cpu to each Pod" in full["message"]
    assert "sidecar.istio.io/proxyCPU" in full["fix"]


def test_nobody_is_told_to_move_an_injected_sidecar():
    objects = [MESHED, web(initContainers=[container("warm", {"cpu": "200m"}, {"cpu": "1", "memory": "1Gi"})])]
    assert "sidecar-order" not in [each["rule"] for each in report("check", objects)["findings"]]
    assert "Moving" not in run("explain", objects).out


def test_explain_says_who_added_what():
    objects = [MESHED, web({"sidecar.istio.io/proxyCPU": "50m"})]
    said = " ".join(step["text"] for step in report("explain", objects)["workloads"][0]["steps"])
    assert "From the annotation sidecar.istio.io/proxyCPU, istio-proxy gets a cpu request of 50m." in said
    assert "Istio adds istio-init and istio-proxy." in said


def running(annotations=None):
    """A Pod of `web` whose proxy requests 10m."""
    labels = {"app": "web", "pod-template-hash": "abc"}
    inits = [container("istio-init", {"cpu": "10m"}), sidecar("istio-proxy", {"cpu": "10m"})]
    live = pod("web-abc-1", APP, labels=labels, annotations=annotations, phase="Running", initContainers=inits)
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-abc", "controller": True}
    live["metadata"]["ownerReferences"] = [owner]
    return live


@pytest.mark.parametrize("state", [[MESHED, web()], [MESHED], []], ids=["template", "no template", "only Pods"])
def test_running_pods_outrank_the_defaults(state):
    state = [*state, running({"istio.io/rev": "default"})]
    assert layout([web()], "--state", state) == "istio-init istio-proxy* | app"
    assert resources("istio-proxy", [web()], "--state", state) == sized("10m/-")
    assert assumed([web()], "--state", state) == ["injected-containers"]


@pytest.mark.parametrize("stored", [[web()], []], ids=["template", "no template"])
def test_running_pods_do_not_outrank_a_change_to_the_injection(stored):
    state = ("--state", [MESHED, istio_config(), *stored, running()])
    assert resources("istio-proxy", [web({"sidecar.istio.io/proxyCPU": "1"})], *state) == sized("1/-")
    assert layout([web(labels={"sidecar.istio.io/inject": "false"})], *state) == "| app"
    assert layout([web(), namespace()], *state) == "| app"
    larger = istio_config({"global": {"proxy": {"resources": {"requests": {"cpu": "2"}}}}})
    assert resources("istio-proxy", [web(), larger], *state) == sized("2/-")


def test_a_snapshot_gives_the_same_pods_and_keeps_no_secret(tmp_path):
    secret = [{"name": "TOKEN", "value": "hunter2"}]
    annotations = {
        OTEL: "true",
        "instrumentation.opentelemetry.io/inject-python": "true",
        "sidecar.istio.io/proxyMemoryLimit": "1Gi",
        "vault.hashicorp.com/agent-inject": "true",
        "vault.hashicorp.com/agent-inject-template-db": "hunter2",
    }
    objects = [
        namespace(OVERRIDDEN | {"istio-injection": "enabled"}),
        web(annotations),
        override(memoryRequestToLimitPercent=50),
        vpa("1/1Gi"),
        collector(env=secret, config={"key": "hunter2"}, initContainers=[container("fetch", env=secret)]),
        kube_object("opentelemetry.io/v1alpha1", "Instrumentation", "auto", spec={"env": secret}),
    ]
    file = tmp_path / "snapshot.json"
    assert run("snapshot", objects, "--to", file).code == 0
    assert "hunter2" not in file.read_text()
    assert layout(file) == layout(objects)
    assert report(file)["workloads"][0]["pod"] == report(objects)["workloads"][0]["pod"]


@pytest.mark.parametrize(
    ("api_version", "kind"),
    [
        ("autoscaling.k8s.io/v1", "VerticalPodAutoscaler"),
        ("operator.autoscaling.openshift.io/v1", "ClusterResourceOverride"),
        ("opentelemetry.io/v1alpha1", "Instrumentation"),
    ],
)
def test_what_an_older_snapshot_kept_only_the_name_of_is_unknown(api_version, kind):
    header = '{"apiVersion": "v1", "kind": "List", "podledger": {"formatVersion": 1}, "items": [%s]}'
    item = f'{{"apiVersion": "{api_version}", "kind": "{kind}", "metadata": {{"name": "cluster"}}}}'
    subject = {
        "VerticalPodAutoscaler": [web()],
        "ClusterResourceOverride": [web(), namespace(OVERRIDDEN)],
        "Instrumentation": [web({"instrumentation.opentelemetry.io/inject-java": "true"})],
    }[kind]
    answer = report(subject, "--state", "-", stdin=header % item)
    assert (answer["complete"], answer["workloads"][0]["admitted"]) == (False, True)


def test_a_manifest_with_no_injector_imports_no_model():
    code = (
        "import sys; from podledger.cli.main import status; status(['check', sys.argv[1]]);"
        "print([name.rpartition('.')[2] for name in sys.modules if '.injectors.' in name])"
    )
    done = subprocess.run([sys.executable, "-c", code, case(1)], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "['catalogue']"
