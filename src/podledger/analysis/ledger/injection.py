"""Signs that a webhook will add containers to a Pod, which no manifest shows."""

from __future__ import annotations

from collections.abc import Iterator

from podledger.model.finding import Assumption, assume
from podledger.model.meta import ObjectMeta
from podledger.model.pod import PodTemplate

_OFF = ("false", "disabled")
# Who injects, the container that shows it is already done, and the keys that ask for it, most specific first.
_INJECTORS = (
    ("Istio", "istio-proxy", ("sidecar.istio.io/inject", "istio-injection", "istio.io/rev")),
    ("Linkerd", "linkerd-proxy", ("linkerd.io/inject",)),
    ("Dapr", "daprd", ("dapr.io/enabled",)),
    ("Consul", "consul-dataplane", ("consul.hashicorp.com/connect-inject",)),
    ("Vault", "vault-agent", ("vault.hashicorp.com/agent-inject",)),
    ("Kuma", "kuma-sidecar", ("kuma.io/sidecar-injection",)),
    ("OpenTelemetry", "otc-container", ("sidecar.opentelemetry.io/inject",)),
    ("Cloud Storage FUSE", "gke-gcsfuse-sidecar", ("gke-gcsfuse/volumes",)),
)
INJECTION_KEYS = frozenset(key for _, _, keys in _INJECTORS for key in keys)


def injections(template: PodTemplate, namespace: ObjectMeta | None) -> Iterator[Assumption]:
    marks = template.metadata.annotations | template.metadata.labels
    if namespace:
        marks = namespace.annotations | namespace.labels | marks
    if INJECTION_KEYS.isdisjoint(marks):
        return
    for name, container, keys in _INJECTORS:
        key = next((key for key in keys if key in marks), None)
        if key and marks[key].lower() not in _OFF and all(c.name != container for c in template.spec.all_containers):
            yield assume("webhook-injection", key=key, injector=name)
