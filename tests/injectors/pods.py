"""Builds the Pods that ask for an injector, and reads what becomes of them."""

import json

from tests.support import kube_object, pod_spec, report, run, workload

APP = {"cpu": "200m", "memory": "256Mi"}


def web(annotations=None, labels=None, replicas=1, namespace=None, **spec):
    deployment = workload("web", pod_spec(APP) | spec, replicas=replicas, namespace=namespace)
    metadata = deployment["spec"]["template"]["metadata"]
    deployment["spec"]["template"]["metadata"] = {
        "labels": metadata["labels"] | (labels or {}),
        "annotations": annotations or {},
    }
    return deployment


def namespace(labels=None, annotations=None, name="default"):
    return kube_object("v1", "Namespace", name, labels=labels, annotations=annotations)


MESHED = namespace({"istio-injection": "enabled"})


def istio_config(values=None, config="policy: enabled", revision=""):
    name = f"istio-sidecar-injector-{revision}".rstrip("-")
    data = {"values": json.dumps(values or {}), "config": config}
    return kube_object("v1", "ConfigMap", name, "istio-system", data=data)


def proxy_values(**resources):
    return {"global": {"proxy": {"resources": resources}}}


def stored(objects, *args):
    """The spec that `admit` prints for the first template."""
    result = run("admit", objects, *args, "-o", "json")
    assert result.code == 0, result.err
    return json.loads(result.out)["items"][0]["spec"]


def layout(objects, *args):
    """Init containers, with a star for a native sidecar; a bar; then the others."""
    spec = stored(objects, *args)
    inits = [c["name"] + ("*" if c.get("restartPolicy") else "") for c in spec.get("initContainers", ())]
    return " ".join([*inits, "|", *(c["name"] for c in spec["containers"])])


def resources(name, objects, *args):
    spec = stored(objects, *args)
    return next(c["resources"] for c in spec["containers"] + spec.get("initContainers", []) if c["name"] == name)


def sized(requests=None, limits=None):
    """From `cpu/memory`, where a dash is unset."""
    sides = {"requests": requests, "limits": limits}
    return {
        side: {name: text for name, text in zip(("cpu", "memory"), pair.split("/"), strict=True) if text != "-"}
        for side, pair in sides.items()
        if pair
    }


def assumed(objects, *args):
    return [each["id"] for each in report(objects, *args)["assumptions"]]


def finding(rule, objects, *args):
    (only,) = [each for each in report("check", objects, *args)["findings"] if each["rule"] == rule]
    return only
