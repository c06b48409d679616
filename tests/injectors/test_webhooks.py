"""Webhooks and policies that have no model are named for the Pods that they select."""

import pytest

from tests.injectors.pods import MESHED, assumed, namespace, web
from tests.support import kube_object, report

API = "admissionregistration.k8s.io/v1"
PODS = [{"apiGroups": [""], "operations": ["CREATE"], "resources": ["pods"]}]
TEAM = {"matchLabels": {"team": "a"}}


@pytest.mark.parametrize(
    ("selectors", "objects", "is_named"),
    [
        ({}, [web()], True),
        ({"objectSelector": TEAM}, [web()], False),
        ({"objectSelector": TEAM}, [web(labels={"team": "a"})], True),
        ({"namespaceSelector": TEAM}, [web(), namespace()], False),
        ({"namespaceSelector": TEAM}, [web(), namespace({"team": "a"})], True),
        ({"namespaceSelector": TEAM}, [web()], True),
        ({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "shop"}}}, [web()], False),
    ],
)
def test_selectors_decide(selectors, objects, is_named):
    hook = kube_object(
        API, "MutatingWebhookConfiguration", "x", webhooks=[{"name": "x.io", "rules": PODS, **selectors}]
    )
    answer = report(objects, "--state", hook)
    named = [each["object"]["name"] for each in answer["assumptions"] if f"{hook['kind']} x" in each["message"]]
    assert (named, answer["complete"]) == ((["web"], False) if is_named else ([], True))


def test_a_modelled_injectors_webhook_is_not_named():
    webhook = {"name": "rev.namespace.sidecar-injector.istio.io", "rules": PODS}
    hook = kube_object(API, "MutatingWebhookConfiguration", "istio", webhooks=[webhook])
    assert assumed([MESHED, web(), hook]) == ["injector-defaults"]
