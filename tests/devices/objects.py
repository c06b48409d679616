"""DRA objects for tests."""

from tests.support import kube_object, pod_spec, workload

API, DRIVER = "resource.k8s.io/v1", "gpu.example.com"
KEY = "gpu.deviceclass.resource.k8s.io/devices"
OWN = f"device.attributes['{DRIVER}']"
MEMORY = f"device.capacity['{DRIVER}'].memory"
CLAIMS = [{"name": "gpu", "resourceClaimTemplateName": "gpu"}]
SHARED = [{"name": "gpu", "resourceClaimName": "shared"}]


def selectors(*expressions):
    return [{"cel": {"expression": expression}} for expression in expressions]


def device_class(name="gpu"):
    return kube_object(API, "DeviceClass", name, spec={"selectors": selectors(f"device.driver == '{DRIVER}'")})


def gpu(number, model="A10", numa=0, memory="24Gi", **fields):
    attributes = {"model": {"string": model}, "numa": {"int": numa}, "cuda": {"version": "8.0.0"}}
    return {"name": f"gpu-{number}", "attributes": attributes, "capacity": {"memory": {"value": memory}}, **fields}


def resource_slice(node, devices, generation=1):
    devices = [gpu(number) for number in range(devices)] if isinstance(devices, int) else devices
    pool = {"name": node, "generation": generation, "resourceSliceCount": 1}
    spec = {"driver": DRIVER, "pool": pool, "nodeName": node, "devices": devices}
    return kube_object(API, "ResourceSlice", f"{node}-{generation}", spec=spec)


def option(count=1, *expressions, **fields):
    size = {"allocationMode": "All"} if count == "All" else {"count": count}
    return {"deviceClassName": "gpu", "selectors": selectors(*expressions), **size, **fields}


def claim_spec(*requests, match=None):
    """A request that is a list is `firstAvailable`."""
    items = []
    for number, request in enumerate(requests or [option()]):
        if isinstance(request, list):
            options = [each | {"name": f"o{index}"} for index, each in enumerate(request)]
            items.append({"name": f"r{number}", "firstAvailable": options})
        else:
            items.append({"name": f"r{number}", "exactly": request})
    return {"devices": {"requests": items, "constraints": [{"matchAttribute": f"{DRIVER}/{match}"}] if match else []}}


def template(*requests, name="gpu", match=None):
    return kube_object(API, "ResourceClaimTemplate", name, spec={"spec": claim_spec(*requests, match=match)})


def shared_claim(*requests):
    return kube_object(API, "ResourceClaim", "shared", spec=claim_spec(*requests))


def trainer(replicas, claims=CLAIMS, name="train", **fields):
    return workload(name, pod_spec({"cpu": "100m"}, resourceClaims=claims, **fields), replicas=replicas)
