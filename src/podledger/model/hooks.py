"""The annotations by which Helm and Argo CD run an object at one moment of a release."""

from __future__ import annotations

from podledger.model.meta import ObjectMeta

HELM_HOOK = "helm.sh/hook"
ARGO_HOOK = "argocd.argoproj.io/hook"
RECREATING = {"argocd.argoproj.io/sync-options": "force=true", "kustomize.toolkit.fluxcd.io/force": "enabled"}
"""With this in that annotation, in any case, an object that cannot be updated is deleted and created again."""
_TEST_EVENTS = frozenset({"test", "test-success", "test-failure"})


def events(metadata: ObjectMeta) -> frozenset[str]:
    """In lower case. Argo CD goes by its own annotation where both are given."""
    annotations = metadata.annotations
    written = annotations.get(ARGO_HOOK) or annotations.get(HELM_HOOK, "")
    return frozenset(written.lower().replace(",", " ").split())


def is_helm_test(metadata: ObjectMeta) -> bool:
    """Only `helm test` creates it."""
    if HELM_HOOK not in metadata.annotations:
        return False
    hooked = events(metadata)
    return bool(hooked) and hooked <= _TEST_EVENTS
