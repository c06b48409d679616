"""Objects that the tests of larger, lost and replaced clusters share."""

from tests.support import kube_object, node

ZONE, INSTANCE_TYPE = "topology.kubernetes.io/zone", "node.kubernetes.io/instance-type"


def autoscaler(name="web", most=10, least=1, kind="Deployment"):
    target = {"apiVersion": "apps/v1", "kind": kind, "name": name}
    spec = {"scaleTargetRef": target, "minReplicas": least, "maxReplicas": most}
    return kube_object("autoscaling/v2", "HorizontalPodAutoscaler", name, spec=spec)


def zoned(cpu="4", **zones):
    """Nodes of the pool `old`, each with its zone."""
    return [node(name, cpu, labels={ZONE: zone, "pool": "old", INSTANCE_TYPE: "small"}) for name, zone in zones.items()]
