# All that `podledger --cluster` ever asks for. Bind it with, for example:
#   kubectl create clusterrolebinding podledger --clusterrole podledger --group platform-team
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podledger
rules:
- apiGroups: [""]
  resources:
  - limitranges
  - namespaces
  - nodes
  - persistentvolumeclaims
  - persistentvolumes
  - pods
  - replicationcontrollers
  - resourcequotas
  - serviceaccounts
  - services
  verbs: [list]
- apiGroups: [apps]
  resources: [daemonsets, deployments, replicasets, statefulsets]
  verbs: [list]
- apiGroups: [batch]
  resources: [cronjobs, jobs]
  verbs: [list]
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: [list]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [list]
- apiGroups: [scheduling.k8s.io]
  resources: [podgroups, priorityclasses]
  verbs: [list]
- apiGroups: [storage.k8s.io]
  resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
  verbs: [list]
- apiGroups: [admissionregistration.k8s.io]
  resources:
  - mutatingadmissionpolicies
  - mutatingadmissionpolicybindings
  - mutatingwebhookconfigurations
  - validatingadmissionpolicies
  - validatingadmissionpolicybindings
  verbs: [list]
# The rest is asked for only where the cluster has the API.
- apiGroups: [""]
  resources: [configmaps]
  # Injectors' and operators' settings. For an Istio revision, add istio-sidecar-injector-REVISION.
  resourceNames:
  - istio-sidecar-injector
  - linkerd-config
  # Knative Serving
  - config-autoscaler
  - config-defaults
  - config-deployment
  - config-features
  # Kueue
  - kueue-manager-config
  # The cluster-autoscaler's node groups
  - cluster-autoscaler-status
  # What Kyverno passes over. Add the ConfigMaps that your policies read, and a rule for any other kind of parameter.
  - kyverno
  verbs: [list]
- apiGroups: [kyverno.io]
  resources: [clusterpolicies, policies, policyexceptions]
  verbs: [list]
- apiGroups: [policies.kyverno.io]
  resources:
  - generatingpolicies
  - imagevalidatingpolicies
  - mutatingpolicies
  - namespacedgeneratingpolicies
  - namespacedimagevalidatingpolicies
  - namespacedmutatingpolicies
  - namespacedvalidatingpolicies
  - policyexceptions
  - validatingpolicies
  verbs: [list]
- apiGroups: [templates.gatekeeper.sh]
  resources: [constrainttemplates]
  verbs: [list]
- apiGroups: [constraints.gatekeeper.sh]
  resources: ["*"]
  verbs: [list]
- apiGroups: [mutations.gatekeeper.sh]
  resources: [assign, assignimage, assignmetadata, modifyset]
  verbs: [list]
- apiGroups: [expansion.gatekeeper.sh]
  resources: [expansiontemplate]
  verbs: [list]
- apiGroups: [config.gatekeeper.sh]
  resources: [configs]
  verbs: [list]
- apiGroups: [karpenter.sh]
  resources: [nodepools]
  verbs: [list]
- apiGroups: [karpenter.k8s.aws]
  resources: [ec2nodeclasses]
  verbs: [list]
- apiGroups: [autoscaling.openshift.io]
  resources: [clusterautoscalers, machineautoscalers]
  verbs: [list]
- apiGroups: [machine.openshift.io]
  resources: [machinesets]
  verbs: [list]
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, resourceclaims, resourceclaimtemplates, resourceslices]
  verbs: [list]
- apiGroups: [metrics.k8s.io]
  resources: [nodes, pods]
  verbs: [list]
- apiGroups: [argoproj.io]
  resources: [rollouts]
  verbs: [list]
- apiGroups: [keda.sh]
  resources: [scaledjobs, scaledobjects]
  verbs: [list]
- apiGroups: [autoscaling.k8s.io]
  resources: [verticalpodautoscalers]
  verbs: [list]
- apiGroups: [opentelemetry.io]
  resources: [instrumentations, opentelemetrycollectors]
  verbs: [list]
- apiGroups: [operator.autoscaling.openshift.io]
  resources: [clusterresourceoverrides]
  verbs: [list]
- apiGroups: [quota.openshift.io]
  resources: [clusterresourcequotas]
  verbs: [list]
- apiGroups: [apps.openshift.io]
  resources: [deploymentconfigs]
  verbs: [list]
- apiGroups: [machineconfiguration.openshift.io]
  resources: [kubeletconfigs]
  verbs: [list]
- apiGroups: [kueue.x-k8s.io]
  resources: [clusterqueues, cohorts, localqueues, resourceflavors, workloadpriorityclasses, workloads]
  verbs: [list]
- apiGroups: [scheduling.volcano.sh]
  resources: [podgroups, queues]
  verbs: [list]
# Operators' kinds. Add a rule for each kind that podledger.toml describes.
- apiGroups: [monitoring.coreos.com]
  resources: [alertmanagers, prometheuses, thanosrulers]
  verbs: [list]
- apiGroups: [postgresql.cnpg.io]
  resources: [clusters, poolers]
  verbs: [list]
- apiGroups: [kafka.strimzi.io]
  resources: [kafkabridges, kafkaconnects, kafkanodepools, kafkas]
  verbs: [list]
- apiGroups: [elasticsearch.k8s.elastic.co]
  resources: [elasticsearches]
  verbs: [list]
- apiGroups: [kibana.k8s.elastic.co]
  resources: [kibanas]
  verbs: [list]
- apiGroups: [sparkoperator.k8s.io]
  resources: [sparkapplications]
  verbs: [list]
- apiGroups: [ray.io]
  resources: [rayclusters, rayjobs, rayservices]
  verbs: [list]
- apiGroups: [flink.apache.org]
  resources: [flinkdeployments]
  verbs: [list]
- apiGroups: [rabbitmq.com]
  resources: [rabbitmqclusters]
  verbs: [list]
- apiGroups: [serving.knative.dev]
  resources: [services]
  verbs: [list]
- apiGroups: [kubevirt.io]
  resources: [kubevirts, virtualmachineinstances, virtualmachines]
  verbs: [list]
- apiGroups: [jobset.x-k8s.io]
  resources: [jobsets]
  verbs: [list]
- apiGroups: [leaderworkerset.x-k8s.io]
  resources: [leaderworkersets]
  verbs: [list]
- apiGroups: [batch.volcano.sh]
  resources: [jobs]
  verbs: [list]
- apiGroups: [trainer.kubeflow.org]
  resources: [clustertrainingruntimes, trainingruntimes, trainjobs]
  verbs: [list]
- apiGroups: [tekton.dev]
  resources: [taskruns, tasks]
  verbs: [list]
