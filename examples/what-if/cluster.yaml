# Four nodes, of which zone a has two, and a shop that autoscales.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata:
    name: a1
    labels: {pool: web, topology.kubernetes.io/zone: a, node.kubernetes.io/instance-type: medium}
  status:
    capacity: {cpu: "8", memory: 32Gi, pods: "110"}
    allocatable: {cpu: 7900m, memory: 30Gi, pods: "110"}
- apiVersion: v1
  kind: Node
  metadata:
    name: a2
    labels: {pool: web, topology.kubernetes.io/zone: a, node.kubernetes.io/instance-type: medium}
  status:
    capacity: {cpu: "8", memory: 32Gi, pods: "110"}
    allocatable: {cpu: 7900m, memory: 30Gi, pods: "110"}
- apiVersion: v1
  kind: Node
  metadata:
    name: b1
    labels: {pool: web, topology.kubernetes.io/zone: b, node.kubernetes.io/instance-type: medium}
  status:
    capacity: {cpu: "8", memory: 32Gi, pods: "110"}
    allocatable: {cpu: 7900m, memory: 30Gi, pods: "110"}
- apiVersion: v1
  kind: Node
  metadata:
    name: c1
    labels: {pool: web, topology.kubernetes.io/zone: c, node.kubernetes.io/instance-type: medium}
  status:
    capacity: {cpu: "8", memory: 32Gi, pods: "110"}
    allocatable: {cpu: 7900m, memory: 30Gi, pods: "110"}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, namespace: shop}
  spec:
    replicas: 8
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{name: app, image: example.invalid/web:1, resources: {requests: {cpu: "2", memory: 2Gi}}}]}
- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata: {name: web, namespace: shop}
  spec:
    minReplicas: 4
    maxReplicas: 15
    scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
