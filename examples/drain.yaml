# Three nodes before an upgrade. The database has one replica, under a budget that wants one to stay.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata: {name: a1, labels: {kubernetes.io/hostname: a1, topology.kubernetes.io/zone: a}}
  status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}}
- apiVersion: v1
  kind: Node
  metadata: {name: a2, labels: {kubernetes.io/hostname: a2, topology.kubernetes.io/zone: a}}
  status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}}
- apiVersion: v1
  kind: Node
  metadata: {name: b1, labels: {kubernetes.io/hostname: b1, topology.kubernetes.io/zone: b}}
  status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: db, namespace: shop}
  spec:
    replicas: 1
    selector: {matchLabels: {app: db}}
    template:
      metadata: {labels: {app: db}}
      spec: {containers: [{name: db, image: example.invalid/db:1, resources: {requests: {cpu: "1", memory: 2Gi}}}]}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: db, namespace: shop}
  spec: {minAvailable: 1, selector: {matchLabels: {app: db}}}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, namespace: shop}
  spec:
    replicas: 3
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: web, image: example.invalid/web:1, resources: {requests: {cpu: 1500m, memory: 1Gi}}}]
        volumes: [{name: cache, emptyDir: {}}]
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: web, namespace: shop}
  spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
- apiVersion: v1
  kind: Pod
  metadata:
    name: db-0
    namespace: shop
    labels: {app: db}
    ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, controller: true}]
  spec:
    nodeName: a1
    containers: [{name: db, image: example.invalid/db:1, resources: {requests: {cpu: "1", memory: 2Gi}}}]
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-6d9f-k2x7p
    namespace: shop
    labels: {app: web, pod-template-hash: 6d9f}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-6d9f, controller: true}]
  spec:
    nodeName: a1
    containers: [{name: web, image: example.invalid/web:1, resources: {requests: {cpu: 1500m, memory: 1Gi}}}]
    volumes: [{name: cache, emptyDir: {}}]
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-6d9f-m4q8z
    namespace: shop
    labels: {app: web, pod-template-hash: 6d9f}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-6d9f, controller: true}]
  spec:
    nodeName: a2
    containers: [{name: web, image: example.invalid/web:1, resources: {requests: {cpu: 1500m, memory: 1Gi}}}]
    volumes: [{name: cache, emptyDir: {}}]
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-6d9f-t5w9c
    namespace: shop
    labels: {app: web, pod-template-hash: 6d9f}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-6d9f, controller: true}]
  spec:
    nodeName: b1
    containers: [{name: web, image: example.invalid/web:1, resources: {requests: {cpu: 1500m, memory: 1Gi}}}]
    volumes: [{name: cache, emptyDir: {}}]
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
