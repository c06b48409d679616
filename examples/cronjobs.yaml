# Three nightly CronJobs beside a Deployment. Two of them overlap.
apiVersion: v1
kind: ResourceQuota
metadata: {name: budget, namespace: shop}
spec:
  hard: {requests.cpu: "5"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: web, image: example.invalid/web:1, resources: {requests: {cpu: "1", memory: 1Gi}}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup, namespace: shop}
spec:
  schedule: "0 2 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: 3600
      template:
        spec:
          restartPolicy: Never
          containers:
          - {name: job, image: example.invalid/job:1, resources: {requests: {cpu: "2", memory: 1Gi}}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: reindex, namespace: shop}
spec:
  schedule: "30 2 * * 0"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: 3600
      template:
        spec:
          restartPolicy: Never
          containers:
          - {name: job, image: example.invalid/job:1, resources: {requests: {cpu: "2", memory: 1Gi}}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: mail, namespace: shop}
spec:
  schedule: "0 6 * * 1-5"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: 600
      template:
        spec:
          restartPolicy: Never
          containers:
          - {name: job, image: example.invalid/job:1, resources: {requests: {cpu: "2", memory: 1Gi}}}
