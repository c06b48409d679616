"""Custom resources for the tests, and what is read from the answers."""

from tests.support import kube_object, pod_spec, report

API = {
    **dict.fromkeys(("Prometheus", "Alertmanager", "ThanosRuler"), "monitoring.coreos.com/v1"),
    **dict.fromkeys(("Cluster", "Pooler"), "postgresql.cnpg.io/v1"),
    **dict.fromkeys(("Kafka", "KafkaNodePool", "KafkaConnect", "KafkaBridge"), "kafka.strimzi.io/v1beta2"),
    **dict.fromkeys(("RayCluster", "RayJob", "RayService"), "ray.io/v1"),
    **dict.fromkeys(("VirtualMachine", "VirtualMachineInstance", "KubeVirt"), "kubevirt.io/v1"),
    **dict.fromkeys(("TaskRun", "Task"), "tekton.dev/v1"),
    **dict.fromkeys(("ScaledJob", "ScaledObject"), "keda.sh/v1alpha1"),
    "Elasticsearch": "elasticsearch.k8s.elastic.co/v1",
    "Kibana": "kibana.k8s.elastic.co/v1",
    "SparkApplication": "sparkoperator.k8s.io/v1beta2",
    "FlinkDeployment": "flink.apache.org/v1beta1",
    "RabbitmqCluster": "rabbitmq.com/v1beta1",
    "Service": "serving.knative.dev/v1",
    "JobSet": "jobset.x-k8s.io/v1alpha2",
    "LeaderWorkerSet": "leaderworkerset.x-k8s.io/v1",
    "Redis": "cache.example.com/v1",
}


def custom(kind, name="x", labels=None, annotations=None, **spec):
    return kube_object(API[kind], kind, name, None, labels, annotations, spec=spec)


def stored(item):
    return item | {"metadata": item["metadata"] | {"uid": f"uid-{item['metadata']['name']}"}}


def owned(child, parent, controller=True):
    reference = {"apiVersion": parent["apiVersion"], "kind": parent["kind"], "name": parent["metadata"]["name"]}
    metadata = child["metadata"] | {"ownerReferences": [reference | {"controller": controller}]}
    return stored(child | {"metadata": metadata})


def template(cpu="1", annotations=None, **fields):
    return {"metadata": {"annotations": annotations or {}}, "spec": pod_spec({"cpu": cpu}, **fields)}


def asks(**requests):
    return {"requests": requests}


def rows(*args):
    """By template, or by name where the object has one."""
    return {row["template"] or row["name"]: row for row in report("show", *args)["workloads"]}


def counts(*args):
    return {name: (row["steady"]["pods"], row["peak"]["pods"]) for name, row in rows(*args).items()}


def requests(*args):
    return {name: row["pod"]["requests"] for name, row in rows(*args).items()}


def assumed(*args):
    return {each["id"] for each in report("show", *args)["assumptions"]}


def admitted(*args):
    """The spec of each Pod."""
    return [item["spec"] for item in report("admit", *args)["items"]]


def names(containers):
    return [each["name"] for each in containers]
