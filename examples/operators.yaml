apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata: {name: main, namespace: data}
spec:
  replicas: 2
  resources:
    requests: {cpu: 500m, memory: 2Gi}
  storage:
    volumeClaimTemplate:
      spec:
        resources:
          requests: {storage: 50Gi}
---
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: {name: etl, namespace: data}
spec:
  type: Python
  mainApplicationFile: local:///app/etl.py
  driver: {cores: 1, memory: 2g}
  executor: {cores: 4, memory: 8g, instances: 3}
