"""Node autoscalers as a cluster shows them."""

from tests.autoscalers.pools import node_pool, pool_node, status, web
from tests.cluster.fake_kubectl import page, refusal
from tests.support import node, report

NODES = "/api/v1/nodes?limit=10000"
POOLS = "/apis/karpenter.sh/v1/nodepools?limit=10000"
STATUS = "/api/v1/configmaps?fieldSelector=metadata.name%3Dcluster-autoscaler-status"


def fit():
    answer = report("fit", [web(5)], "--cluster")
    return answer["workloads"][0]["pending"], answer["complete"]


def test_node_pools_are_listed(kubectl):
    kubectl.serves("karpenter.sh")
    kubectl.always(NODES, page(pool_node()))
    kubectl.always(POOLS, page(node_pool()))
    assert fit() == (0, True)
    kubectl.always(POOLS, refusal("Forbidden"))
    assert fit() == (1, False)


def test_the_status_is_asked_for_by_name(kubectl):
    kubectl.always(NODES, page(node("aks-web-1-vmss000001")))
    assert fit() == (1, True)
    kubectl.always(STATUS, page(status(("aks-web-1-vmss", 1, 2))))
    assert fit() == (0, True)
    kubectl.always(STATUS, refusal("Forbidden"))
    assert fit() == (1, False)
