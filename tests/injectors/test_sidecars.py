"""Triggers, order and sizes. Expected values are read off each injector's source, or derived from it by hand."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from podledger.analysis.admission.injectors.catalogue import sizing_annotation, sizing_annotations
from podledger.model.pod import Resources
from podledger.model.quantity import parse
from tests.injectors.pods import (
    MESHED,
    assumed,
    finding,
    istio_config,
    layout,
    namespace,
    proxy_values,
    resources,
    sized,
    web,
)
from tests.support import container, kube_object, limit_range, node, recorded, report, workload

INJECT = "sidecar.istio.io/inject"
WARM = {"initContainers": [container("warm")]}
VAULT = {"vault.hashicorp.com/agent-inject": "true"}
LINKERD = {"linkerd.io/inject": "enabled"}
DAPR = {"dapr.io/enabled": "true"}
FUSE = {"gke-gcsfuse/volumes": "true"}
OTEL = "sidecar.opentelemetry.io/inject"


@pytest.mark.parametrize("case", recorded("injectors"), ids=lambda case: case["id"])
def test_recorded_cases(case):
    (entry,), (expected,) = report(case["objects"], "--kube-version", "1.34")["workloads"], case["expect"]
    requests = {name: Fraction(str(entry["pod"]["requests"][name])) * 1000 for name in ("cpu", "memory")}
    assert requests == {name: parse(expected["requests"][name]) for name in ("cpu", "memory")}
    assert entry["steady"]["pods"] == expected["pods"]


@pytest.mark.parametrize(
    ("of_namespace", "labels", "annotations", "is_injected"),
    [
        ({"istio-injection": "enabled"}, {}, {}, True),
        ({"istio-injection": "enabled"}, {INJECT: "false"}, {}, False),
        ({"istio-injection": "enabled"}, {}, {INJECT: "false"}, False),
        ({"istio-injection": "enabled"}, {INJECT: "true"}, {INJECT: "false"}, True),
        ({"istio-injection": "disabled", "istio.io/rev": "a"}, {INJECT: "true"}, {}, False),
        ({"istio.io/rev": "a"}, {}, {}, True),
        ({}, {"istio.io/rev": "a"}, {}, True),
        ({}, {INJECT: "true"}, {}, True),
        ({}, {"istio-injection": "enabled"}, {INJECT: "true"}, False),
        ({"istio-injection": "enabled"}, {}, {"sidecar.istio.io/status": "{}"}, False),
    ],
)
def test_istio_is_called_by_labels(of_namespace, labels, annotations, is_injected):
    assert ("istio-proxy" in layout([namespace(of_namespace), web(annotations, labels)])) == is_injected


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ([MESHED, web(**WARM)], "istio-init istio-proxy* warm | app"),
        ([MESHED, web(hostNetwork=True)], "| app"),
        ([web(labels={INJECT: "true"}, namespace="kube-system")], "| app"),
        ([MESHED, web({"sidecar.istio.io/nativeSidecar": "false"}, **WARM)], "warm istio-init | app istio-proxy"),
        ([MESHED, web({"sidecar.istio.io/interceptionMode": "NONE"})], "istio-proxy* | app"),
        ([MESHED, web(), istio_config({"global": {"tag": "1.26.2"}})], "istio-init | app istio-proxy"),
        (
            [
                MESHED,
                web({"proxy.istio.io/config": "holdApplicationUntilProxyStarts: true"}, **WARM),
                istio_config({"global": {"tag": "1.26.2"}, "pilot": {"cni": {"enabled": True}}}),
            ],
            "istio-validation warm | istio-proxy app",
        ),
        ([MESHED, web(), istio_config(config="policy: disabled")], "| app"),
        ([MESHED, web(), istio_config(config="neverInjectSelector: [{matchLabels: {app: web}}]")], "| app"),
        (
            [web(), istio_config({"sidecarInjectorWebhook": {"enableNamespacesByDefault": True}})],
            "istio-init istio-proxy* | app",
        ),
        (
            [MESHED, web({"inject.istio.io/templates": "gateway"}, containers=[{"name": "istio-proxy"}])],
            "| istio-proxy",
        ),
        ([web(LINKERD, **WARM)], "linkerd-init linkerd-proxy* warm | app"),
        ([namespace(annotations=LINKERD), web({"linkerd.io/inject": "disabled"})], "| app"),
        (
            [web(LINKERD | {"config.beta.linkerd.io/proxy-enable-native-sidecar": "false"}, **WARM)],
            "warm linkerd-init | linkerd-proxy app",
        ),
        ([MESHED, web(LINKERD)], "istio-init istio-proxy* | app"),
        ([web(VAULT, **WARM)], "warm vault-agent-init | app vault-agent"),
        (
            [web(VAULT | {"vault.hashicorp.com/agent-init-first": "true"}, **WARM)],
            "vault-agent-init warm | app vault-agent",
        ),
        ([web(VAULT | {"vault.hashicorp.com/agent-pre-populate": "false"})], "| app vault-agent"),
        ([namespace(annotations=VAULT | DAPR | FUSE), web()], "| app"),
        ([web({"dapr.io/enabled": "YES"})], "| app daprd"),
        ([web(DAPR | {"dapr.io/enable-native-sidecar": "true"}, **WARM)], "warm daprd* | app"),
        ([MESHED, web(FUSE, **WARM)], "istio-init istio-proxy* gke-gcsfuse-sidecar* warm | app"),
        ([web(FUSE | {"gke-gcsfuse/enable-native-sidecar": "false"})], "| gke-gcsfuse-sidecar app"),
        (
            [
                web(
                    FUSE,
                    volumes=[{"name": "b", "csi": {"volumeAttributes": {"gcsfuseMetadataPrefetchOnMount": "true"}}}],
                )
            ],
            "gke-gcsfuse-sidecar* gke-gcsfuse-metadata-prefetch* | app",
        ),
    ],
)
def test_where_the_containers_go(objects, expected):
    assert layout(objects) == expected


def test_one_old_kubelet_makes_istio_classic():
    old = node("old")
    old["status"]["nodeInfo"] = {"kubeletVersion": "v1.32.9-eks-1"}
    assert layout([MESHED, web(), node(), old]) == "istio-init | app istio-proxy"
    assert layout([MESHED, web()], "--kube-version", "1.32") == "istio-init | app istio-proxy"


@pytest.mark.parametrize(
    ("name", "objects", "expected"),
    [
        ("istio-proxy", [MESHED, web()], sized("100m/128Mi", "2/1Gi")),
        ("istio-init", [MESHED, web({"sidecar.istio.io/proxyCPU": "50m"})], sized("50m/-")),
        ("istio-proxy", [MESHED, web({"sidecar.istio.io/proxyMemoryLimit": "2Gi"})], sized("-/2Gi", "-/2Gi")),
        (
            "istio-proxy",
            [MESHED, web(containers=[container(), container("istio-proxy", limits={"cpu": "1"})])],
            sized("1/128Mi", "1/1Gi"),
        ),
        ("istio-proxy", [MESHED, web(), istio_config(proxy_values(requests={"cpu": "10m"}))], sized("10m/-")),
        (
            "linkerd-init",
            [
                namespace(annotations={f"config.linkerd.io/proxy-{r}-request": "5" for r in ("cpu", "memory")}),
                web(LINKERD | {"config.linkerd.io/proxy-memory-request": "20Mi"}),
            ],
            sized("5/20Mi"),
        ),
        (
            "vault-agent",
            [web(VAULT | {"vault.hashicorp.com/agent-requests-cpu": ""})],
            sized("500m/64Mi", "500m/128Mi"),
        ),
        ("daprd", [web(DAPR), limit_range({"default": {"cpu": "300m"}})], sized("300m/-", "300m/-")),
        (
            "daprd",
            [web(DAPR | {"dapr.io/sidecar-cpu-limit": "1"}), limit_range({"defaultRequest": {"cpu": "10m"}})],
            sized("1/-", "1/-"),
        ),
        (
            "gke-gcsfuse-sidecar",
            [
                web(
                    FUSE
                    | {"gke-gcsfuse/cpu-limit": "0", "gke-gcsfuse/memory-request": "1Gi"}
                    | {"gke-gcsfuse/ephemeral-storage-request": "0"},
                    containers=[container(), container("gke-gcsfuse-sidecar", {"cpu": "9"})],
                )
            ],
            sized("250m/1Gi", "-/1Gi"),
        ),
    ],
)
def test_sizes(name, objects, expected):
    assert resources(name, objects) == expected


def test_a_tag_leads_to_its_revision():
    labels = {"istio.io/tag": "prod", "istio.io/rev": "1-30"}
    tag = kube_object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "tag", labels=labels)
    config = istio_config(proxy_values(requests={"cpu": "7m"}), revision="1-30")
    assert resources("istio-proxy", [namespace({"istio.io/rev": "prod"}), web(), tag, config]) == sized("7m/-")


def test_defaults_are_assumed_until_something_settles_them(tmp_path, monkeypatch):
    answer = report([MESHED, web()])
    assert (answer["complete"], answer["workloads"][0]["exact"]) == (True, False)
    assert "1.30.3" in answer["assumptions"][0]["message"]
    assert assumed([MESHED, web(), istio_config()]) == []
    (tmp_path / "podledger.toml").write_text('[installed.istio]\ncpu-request = "5m"\ncpu-limit = ""\n')
    monkeypatch.chdir(tmp_path)
    assert resources("istio-proxy", [MESHED, web()]) == sized("5m/128Mi", "-/1Gi")
    assert "for memory-request, memory-limit" in report([MESHED, web()])["assumptions"][0]["message"]


@pytest.mark.parametrize(
    "objects",
    [
        [web({INJECT: "true"})],
        [web({"config.linkerd.io/proxy-cpu-request": "1"})],
        [web({OTEL: "true"})],
        [MESHED, web({"inject.istio.io/templates": "sidecar,spire"})],
        [web({"consul.hashicorp.com/connect-inject": "true"})],
    ],
)
def test_what_cannot_be_worked_out_makes_the_report_incomplete(objects):
    assert not report(objects)["complete"]


@pytest.mark.parametrize(
    "annotations",
    [
        {"sidecar.istio.io/proxyCPU": "lots"},
        VAULT | {"vault.hashicorp.com/agent-limits-mem": "1GB"},
        {"vault.hashicorp.com/agent-inject": "yes"},
        {"gke-gcsfuse/volumes": "1"},
    ],
)
def test_a_webhook_refuses_what_it_cannot_read(annotations):
    assert list(annotations)[-1] in finding("pod-refused", [MESHED, web(annotations)])["message"]


def collector(name="side", cpu="80m", namespace=None, **spec):
    spec = {"mode": "sidecar", "resources": {"requests": {"cpu": cpu}}} | spec
    return kube_object("opentelemetry.io/v1beta1", "OpenTelemetryCollector", name, namespace, spec=spec)


@pytest.mark.parametrize(
    ("of_pod", "of_namespace", "cpu"),
    [
        ("b", "a", "2"),
        ("true", "a", "1"),
        ("", "b", "2"),
        ("other/c", "", "3"),
        ("false", "a", None),
        ("true", "", None),
    ],
)
def test_which_collector_is_chosen(of_pod, of_namespace, cpu):
    collectors = [collector("a", "1"), collector("b", "2"), collector("c", "3", "other")]
    objects = [namespace(annotations={OTEL: of_namespace}), web({OTEL: of_pod}), *collectors]
    if cpu:
        assert resources("otc-container", objects) == sized(f"{cpu}/-")
    else:
        assert layout(objects) == "| app"


def test_only_a_sidecar_collector_has_no_pods_of_its_own():
    objects = [web({OTEL: "true"}), collector(initContainers=[container("fetch")]), collector("gw", mode="deployment")]
    assert layout(objects) == "fetch otc-container* | app"
    assert [a["object"]["name"] for a in report(objects)["assumptions"] if a["id"] == "not-counted"] == ["gw"]


def test_instrumentation_defaults_each_map_as_a_whole():
    spec = {"java": {"resources": {"requests": {"cpu": "10m"}}, "extensions": [{"image": "a"}]}}
    instrumentation = kube_object("opentelemetry.io/v1alpha1", "Instrumentation", "auto", spec=spec)
    asking = {f"instrumentation.opentelemetry.io/inject-{name}": "true" for name in ("java", "nodejs", "go")}
    objects, agent = [web(asking), instrumentation], "opentelemetry-auto-instrumentation"
    assert layout(objects) == f"{agent}-java {agent}-extension-0 {agent}-nodejs | app"
    assert resources(f"{agent}-java", objects) == sized("10m/256Mi", "500m/256Mi")
    assert resources(f"{agent}-nodejs", objects) == sized("50m/128Mi", "500m/256Mi")
    program = container(args=["--enable-go-instrumentation"]) | {"image": "ghcr.io/x/opentelemetry-operator:0.158.0"}
    assert layout([*objects, workload("operator", {"containers": [program]})]).endswith(f"| app {agent}")


ASKING = {"istio-proxy": {}, "linkerd-proxy": LINKERD, "vault-agent": VAULT, "daprd": DAPR, "gke-gcsfuse-sidecar": FUSE}


@settings(max_examples=25)
@given(st.sampled_from(list(ASKING)), st.integers(1, 999), st.sets(st.sampled_from(["cpu", "memory"])))
def test_the_sizing_annotations_give_exactly_the_wanted_figures(name, amount, limited):
    requests = {"cpu": f"{amount}m", "memory": f"{amount}Mi"}
    limits = {resource: {"cpu": "3", "memory": "3Gi"}[resource] for resource in limited}
    wanted = Resources(*({key: parse(text) for key, text in side.items()} for side in (requests, limits)))
    labels = {INJECT: "true"} if name == "istio-proxy" else {}
    result = resources(name, [web(ASKING[name] | sizing_annotations(name, wanted), labels)])
    result["requests"].pop("ephemeral-storage", None)
    assert (result["requests"], result.get("limits", {})) == (requests, limits)


def test_only_some_containers_are_sized_by_annotation():
    assert sizing_annotation("istio-init", "limits", "memory") == "sidecar.istio.io/proxyMemoryLimit"
    assert sizing_annotation("otc-container", "requests", "cpu") is None
    assert sizing_annotation("app", "requests", "cpu") is None


def test_pod_security_refuses_istio_init_and_not_the_cni_variant():
    guarded = namespace({"istio-injection": "enabled", "pod-security.kubernetes.io/enforce": "baseline"})
    message = finding("pod-refused", [guarded, web()])["message"]
    assert 'container "istio-init" must not include "NET_ADMIN", "NET_RAW"' in message
    assert "istio-validation" in layout([guarded, web(), istio_config({"pilot": {"cni": {"enabled": True}}})])
