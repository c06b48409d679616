"""Autoscalers' objects, and a cluster of one full node."""

import json

from tests.support import kube_object, node, pod_spec, workload

ZONE = "topology.kubernetes.io/zone"
TYPE = "node.kubernetes.io/instance-type"
POOL = "karpenter.sh/nodepool"
MACHINES = """name,cpu,memory,price,arch
m5.large,2,8Gi,0.10,amd64
m5.2xlarge,8,32Gi,0.38,amd64
m6g.xlarge,4,16Gi,0.30,arm64
"""


def requirement(key, operator, *values, **more):
    return {"key": key, "operator": operator, "values": list(values), **more}


def node_pool(name="default", *requirements, taints=(), labels=None, node_class=None, **spec):
    claim = {"requirements": list(requirements), "taints": list(taints)}
    if node_class:
        claim["nodeClassRef"] = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": node_class}
    template = {"metadata": {"labels": labels or {}}, "spec": claim}
    return kube_object("karpenter.sh/v1", "NodePool", name, spec={"template": template, **spec})


def pool_node(name="n1", pool="default", zone="a", **fields):
    return node(name, labels={POOL: pool, ZONE: zone, TYPE: "m5.xlarge"}, **fields)


def status(*groups):
    """Each group is a name, a size and a maximum."""
    listed = [{"name": name, "health": {"cloudProviderTarget": size, "maxSize": most}} for name, size, most in groups]
    text = json.dumps({"autoscalerStatus": "Running", "nodeGroups": listed})
    return kube_object("v1", "ConfigMap", "cluster-autoscaler-status", "kube-system", data={"status": text})


def web(replicas, cpu="1", **fields):
    return workload("web", pod_spec({"cpu": cpu}, **fields), replicas=replicas)
