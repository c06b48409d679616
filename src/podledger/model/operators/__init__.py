"""The custom kinds whose Pods are modelled. Each module has the records of one operator, with only what a rule reads.

`analysis.workloads.operators` has a module of the same name, which makes the Pods. Some of Strimzi's are described
by paths in `described.toml`, as a user's own are in podledger.toml. That file is read for no other operator.

`fields.toml` has the fields of no bearing. A field that is neither there nor in a record makes a report incomplete.
Each module also needs a table of its name in `platforms/data/operators.toml`, even if it has no numbers.
"""

from __future__ import annotations

from typing import NamedTuple


class OperatedKind(NamedTuple):
    version: str
    plural: str
    module: str
    record: str = ""
    """The name of its record in `module`."""
    selector: dict[str, str] = {}
    """Labels that the operator gives all the Pods of the object called `{name}`, and no others."""


def _monitoring(plural: str, record: str, app: str) -> OperatedKind:
    selector = {"app.kubernetes.io/name": app, "app.kubernetes.io/instance": "{name}"}
    selector["app.kubernetes.io/managed-by"] = "prometheus-operator"
    return OperatedKind("v1", plural, "prometheus", record, selector)


def _strimzi(plural: str, kind: str, record: str) -> OperatedKind:
    return OperatedKind("v1", plural, "strimzi", record, {"strimzi.io/cluster": "{name}", "strimzi.io/kind": kind})


_POOL = {"strimzi.io/pool-name": "{name}", "strimzi.io/kind": "Kafka", "strimzi.io/component-type": "kafka"}
_RABBITMQ = {"app.kubernetes.io/name": "{name}", "app.kubernetes.io/component": "rabbitmq"}

OPERATED_KINDS = {
    "Prometheus.monitoring.coreos.com": _monitoring("prometheuses", "Server", "prometheus"),
    "Alertmanager.monitoring.coreos.com": _monitoring("alertmanagers", "Server", "alertmanager"),
    "ThanosRuler.monitoring.coreos.com": _monitoring("thanosrulers", "Server", "thanos-ruler"),
    "Cluster.postgresql.cnpg.io": OperatedKind(
        "v1", "clusters", "cnpg", "Cluster", {"cnpg.io/cluster": "{name}", "cnpg.io/podRole": "instance"}
    ),
    "Pooler.postgresql.cnpg.io": OperatedKind("v1", "poolers", "cnpg", "Pooler", {"cnpg.io/poolerName": "{name}"}),
    "Kafka.kafka.strimzi.io": _strimzi("kafkas", "Kafka", "Kafka"),
    "KafkaNodePool.kafka.strimzi.io": OperatedKind("v1", "kafkanodepools", "strimzi", "KafkaNodePool", _POOL),
    "KafkaConnect.kafka.strimzi.io": _strimzi("kafkaconnects", "KafkaConnect", "Client"),
    "KafkaBridge.kafka.strimzi.io": _strimzi("kafkabridges", "KafkaBridge", "Client"),
    "Elasticsearch.elasticsearch.k8s.elastic.co": OperatedKind(
        "v1", "elasticsearches", "eck", "Elasticsearch", {"elasticsearch.k8s.elastic.co/cluster-name": "{name}"}
    ),
    "Kibana.kibana.k8s.elastic.co": OperatedKind(
        "v1", "kibanas", "eck", "Kibana", {"kibana.k8s.elastic.co/name": "{name}"}
    ),
    "SparkApplication.sparkoperator.k8s.io": OperatedKind(
        "v1beta2", "sparkapplications", "spark", "SparkApplication", {"sparkoperator.k8s.io/app-name": "{name}"}
    ),
    "RayCluster.ray.io": OperatedKind("v1", "rayclusters", "ray", "RayCluster", {"ray.io/cluster": "{name}"}),
    "RayJob.ray.io": OperatedKind("v1", "rayjobs", "ray", "RayJob"),
    "RayService.ray.io": OperatedKind("v1", "rayservices", "ray", "RayService"),
    "FlinkDeployment.flink.apache.org": OperatedKind(
        "v1beta1", "flinkdeployments", "flink", "FlinkDeployment", {"app": "{name}", "type": "flink-native-kubernetes"}
    ),
    "RabbitmqCluster.rabbitmq.com": OperatedKind("v1beta1", "rabbitmqclusters", "rabbitmq", "Cluster", _RABBITMQ),
    "Service.serving.knative.dev": OperatedKind(
        "v1", "services", "knative", "Service", {"serving.knative.dev/service": "{name}"}
    ),
    "VirtualMachine.kubevirt.io": OperatedKind(
        "v1", "virtualmachines", "kubevirt", "VirtualMachine", {"vm.kubevirt.io/name": "{name}"}
    ),
    "VirtualMachineInstance.kubevirt.io": OperatedKind(
        "v1", "virtualmachineinstances", "kubevirt", "Instance", {"vm.kubevirt.io/name": "{name}"}
    ),
    "JobSet.jobset.x-k8s.io": OperatedKind(
        "v1alpha2", "jobsets", "jobset", "JobSet", {"jobset.sigs.k8s.io/jobset-name": "{name}"}
    ),
    "LeaderWorkerSet.leaderworkerset.x-k8s.io": OperatedKind(
        "v1", "leaderworkersets", "lws", "LeaderWorkerSet", {"leaderworkerset.sigs.k8s.io/name": "{name}"}
    ),
    "Job.batch.volcano.sh": OperatedKind("v1alpha1", "jobs", "volcano", "Job", {"volcano.sh/job-name": "{name}"}),
    "TrainJob.trainer.kubeflow.org": OperatedKind(
        "v1alpha1", "trainjobs", "trainer", "TrainJob", {"jobset.sigs.k8s.io/jobset-name": "{name}"}
    ),
    "TrainingRuntime.trainer.kubeflow.org": OperatedKind("v1alpha1", "trainingruntimes", "trainer", "Runtime"),
    "ClusterTrainingRuntime.trainer.kubeflow.org": OperatedKind(
        "v1alpha1", "clustertrainingruntimes", "trainer", "Runtime"
    ),
    "ScaledJob.keda.sh": OperatedKind(
        "v1alpha1", "scaledjobs", "keda", "ScaledJob", {"scaledjob.keda.sh/name": "{name}"}
    ),
    "TaskRun.tekton.dev": OperatedKind("v1", "taskruns", "tekton", "TaskRun", {"tekton.dev/taskRun": "{name}"}),
    "Task.tekton.dev": OperatedKind("v1", "tasks", "tekton", "Task"),
}
"""By `Kind.group`. A Task or a runtime makes no Pod, and is read for the objects that name it."""
