"""Signs that a webhook will add containers to a Pod, which no manifest shows."""

from __future__ import annotations

from podledger.analysis.admission.request import Request
from podledger.kube.draft import Draft
from podledger.model.finding import assume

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


def note_injectors(request: Request, draft: Draft) -> None:
    marks = draft.metadata.annotations | draft.metadata.labels
    if namespace := request.namespace:
        marks = namespace.annotations | namespace.labels | marks
    if INJECTION_KEYS.isdisjoint(marks):
        return
    for name, container, keys in _INJECTORS:
        key = next((key for key in keys if key in marks), None)
        if key and marks[key].lower() not in _OFF and all(c.name != container for c in draft.spec.all_containers):
            draft.assumptions.append(assume("webhook-injection", key=key, injector=name))
