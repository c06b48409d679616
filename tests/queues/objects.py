"""Builds the objects of Kueue and of the gang schedulers."""

from tests.support import kube_object, pod_spec, workload

KUEUE = "kueue.x-k8s.io/v1beta2"
QUEUE_LABEL, PRIORITY_LABEL = "kueue.x-k8s.io/queue-name", "kueue.x-k8s.io/priority-class"


def flavor(name="any", **spec):
    return kube_object(KUEUE, "ResourceFlavor", name, spec=spec)


def resource_groups(quotas):
    """`quotas` has, by flavor, the cpu as a number or as the whole entry."""
    flavors = [
        {"name": name, "resources": [{"name": "cpu"} | (cpu if isinstance(cpu, dict) else {"nominalQuota": cpu})]}
        for name, cpu in quotas.items()
    ]
    return [{"coveredResources": ["cpu"], "flavors": flavors}]


def cluster_queue(name="team", cpu=4, *, flavors=None, **spec):
    spec = {"namespaceSelector": {}, "resourceGroups": resource_groups(flavors or {"any": cpu}), **spec}
    return kube_object(KUEUE, "ClusterQueue", name, spec=spec)


def local_queue(name="team", to=None, namespace=None, **spec):
    return kube_object(KUEUE, "LocalQueue", name, namespace, spec={"clusterQueue": to or name, **spec})


def queues(cpu=4, name="team", **spec):
    """A flavor, a ClusterQueue and its LocalQueue."""
    return [flavor(), cluster_queue(name, cpu, **spec), local_queue(name)]


def priority(name, value):
    return kube_object(KUEUE, "WorkloadPriorityClass", name, value=value)


def queued(item, queue="team", priority=None):
    labels = {QUEUE_LABEL: queue} | ({PRIORITY_LABEL: priority} if priority else {})
    item["metadata"]["labels"] = item["metadata"].get("labels", {}) | labels
    return item


def job(name="train", cpu=1, pods=1, queue="team", priority=None, spec=None, **fields):
    made = workload(name, pod_spec({"cpu": cpu}, **spec or {}), kind="Job", parallelism=pods, suspend=True, **fields)
    return queued(made, queue, priority)


def stored(item, second=0):
    item["metadata"] |= {
        "uid": f"uid-{item['metadata']['name']}",
        "creationTimestamp": f"2026-01-01T00:00:{second:02}Z",
    }
    return item


def owned(item, owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"name": owner["metadata"]["name"]}
    item["metadata"]["ownerReferences"] = [reference | {"controller": True}]
    return item


def kueue_workload(owner, cpu=1, pods=1, *, admitted=True, queue="team", priority=0, second=0, **status):
    pod_set = {"name": "main", "count": pods, "template": {"spec": pod_spec({"cpu": cpu})}}
    spec = {"queueName": queue, "priority": priority, "podSets": [pod_set]}
    if admitted:
        assigned = {"name": "main", "count": pods, "flavors": {"cpu": "any"}, "resourceUsage": {"cpu": cpu * pods}}
        status["admission"] = {"clusterQueue": queue, "podSetAssignments": [assigned]}
    made = kube_object(KUEUE, "Workload", f"of-{owner['metadata']['name']}", spec=spec, status=status)
    return stored(owned(made, owner), second)


def volcano_queue(name="default", state="Open", **spec):
    return kube_object("scheduling.volcano.sh/v1beta1", "Queue", name, spec=spec, status={"state": state})


def volcano_job(name="train", *tasks, **spec):
    """Each task is its name, replicas and cpu, and perhaps its own minimum."""
    written = [
        {"name": task, "replicas": replicas, "template": {"spec": pod_spec({"cpu": cpu}, restartPolicy="Never")}}
        | ({"minAvailable": least[0]} if least else {})
        for task, replicas, cpu, *least in tasks
    ]
    return kube_object("batch.volcano.sh/v1alpha1", "Job", name, spec={"tasks": written, **spec})


def pod_group(name="gang", least=4, version="v1beta1"):
    policy = {"gang": {"minCount": least}} if least else {"basic": {}}
    return kube_object(f"scheduling.k8s.io/{version}", "PodGroup", name, spec={"schedulingPolicy": policy})
