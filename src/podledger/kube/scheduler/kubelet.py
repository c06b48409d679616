"""A Pod that names its node skips the scheduler. The kubelet checks it instead (`pkg/kubelet/lifecycle`)."""

from __future__ import annotations

from podledger.kube.releases import Features
from podledger.kube.scheduler.node_info import NodeInfo
from podledger.kube.scheduler.shape import PodShape, clashes, host_ports
from podledger.kube.selectors import node_matches, untolerated


def kubelet_refusal(node: NodeInfo, shape: PodShape, features: Features) -> str | None:
    """The `status.reason` with which the Pod would fail."""
    spec = shape.spec
    if short := node.shortfall(shape):
        return f"OutOf{next(iter(short))}"
    if not node_matches(spec, node.node):
        return "NodeAffinity"
    for port in host_ports(spec, features):
        if any(clashes(port, taken) for other in node.pods for taken in host_ports(other.shape.spec, features)):
            return "NodePorts"
    evicting = [taint for taint in node.node.spec.taints if taint.effect == "NoExecute"]
    return "TaintToleration" if untolerated(evicting, spec.tolerations, features.toleration_comparisons) else None
