apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: ml
  labels:
    kueue.x-k8s.io/queue-name: gpus
spec:
  suspend: true
  parallelism: 3
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: train
        image: example.invalid/train:1
        resources:
          limits: {cpu: "4", nvidia.com/gpu: "2"}
