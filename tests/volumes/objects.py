"""Builds claims, volumes and what stands around them."""

from tests.support import kube_object, node, pod_spec, workload

ZONE, HOST = "topology.kubernetes.io/zone", "kubernetes.io/hostname"
DRIVER = "disk.example.com"
STATIC = "kubernetes.io/no-provisioner"
ONCE, ONE_POD, MANY = "ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany"


def zoned_nodes(*zones, cpu="4"):
    """n0, n1 and so on."""
    return [node(f"n{number}", cpu, labels={ZONE: zone}) for number, zone in enumerate(zones)]


def claim_spec(size="10Gi", mode=ONCE, storage_class="disk", **fields):
    named = {} if storage_class is None else {"storageClassName": storage_class}
    return {"accessModes": [mode], "resources": {"requests": {"storage": size}}, **named, **fields}


def claim(name="data", *, namespace=None, annotations=None, **fields):
    return kube_object("v1", "PersistentVolumeClaim", name, namespace, None, annotations, spec=claim_spec(**fields))


def volume(name, size="10Gi", mode=ONCE, storage_class="disk", *, reach=None, labels=None, **fields):
    """`reach` is a node label with its values."""
    spec = {"capacity": {"storage": size}, "accessModes": [mode], "storageClassName": storage_class}
    spec |= fields or {"csi": {"driver": DRIVER, "volumeHandle": name}}
    if reach:
        expression = {"key": reach[0], "operator": "In", "values": list(reach[1:])}
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [{"matchExpressions": [expression]}]}}
    return kube_object("v1", "PersistentVolume", name, labels=labels, spec=spec)


def stored(item, phase=None):
    """As a cluster lists it."""
    status = {"status": {"phase": phase}} if phase else {}
    return item | {"metadata": item["metadata"] | {"uid": f"uid-{item['metadata']['name']}"}} | status


def bound(name="data", mode=ONCE, **fields):
    """A claim and its volume, which is called `pv-NAME`."""
    disk = volume(f"pv-{name}", mode=mode, **fields)
    disk["spec"]["claimRef"] = {"namespace": "default", "name": name, "uid": f"uid-{name}"}
    return [stored(claim(name, mode=mode, volumeName=f"pv-{name}"), "Bound"), stored(disk, "Bound")]


def storage_class(name="disk", provisioner=DRIVER, mode="WaitForFirstConsumer", zones=(), is_default=False):
    body = {"provisioner": provisioner, "volumeBindingMode": mode}
    if zones:
        body["allowedTopologies"] = [{"matchLabelExpressions": [{"key": ZONE, "values": list(zones)}]}]
    marks = {"storageclass.kubernetes.io/is-default-class": "true"} if is_default else None
    return kube_object("storage.k8s.io/v1", "StorageClass", name, annotations=marks, **body)


def csi_node(name, count=None, driver=DRIVER, keys=None):
    limit = {} if count is None else {"allocatable": {"count": count}}
    drivers = [{"name": driver, "nodeID": name, "topologyKeys": keys, **limit}]
    return kube_object("storage.k8s.io/v1", "CSINode", name, spec={"drivers": drivers})


def csi_driver(name=DRIVER, **spec):
    return kube_object("storage.k8s.io/v1", "CSIDriver", name, spec=spec)


def capacity(name, zone, size, storage_class="disk", namespace=None, **fields):
    body = {"storageClassName": storage_class, "nodeTopology": {"matchLabels": {ZONE: zone}}, "capacity": size}
    return kube_object("storage.k8s.io/v1", "CSIStorageCapacity", name, namespace, **body, **fields)


def attachment(volume_name, node_name, driver=DRIVER):
    spec = {"attacher": driver, "nodeName": node_name, "source": {"persistentVolumeName": volume_name}}
    return kube_object("storage.k8s.io/v1", "VolumeAttachment", f"{volume_name}-{node_name}", spec=spec)


def mounts(*names):
    return [{"name": f"v{index}", "persistentVolumeClaim": {"claimName": name}} for index, name in enumerate(names)]


def deployment(replicas=1, claims=("data",), cpu="1", **fields):
    return workload("web", pod_spec({"cpu": cpu}, volumes=mounts(*claims)), replicas=replicas, **fields)


def stateful_set(replicas=1, cpu="1", spec=None, **fields):
    """Its claims are `data-db-0` and so on."""
    templates = [{"metadata": {"name": "data"}, "spec": spec or claim_spec()}]
    own = {"replicas": replicas, "volumeClaimTemplates": templates, **fields}
    return workload("db", pod_spec({"cpu": cpu}), kind="StatefulSet", **own)
