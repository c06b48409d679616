# Before 1.34 the API server drops the Pod's own resources.
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      resources: {requests: {cpu: "1"}}
      containers:
      - {name: app, image: example.invalid/api:1, resources: {requests: {cpu: 500m, memory: 1Gi}}}
