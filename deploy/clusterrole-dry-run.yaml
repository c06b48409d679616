# What `--dry-run server` needs beside deploy/clusterrole.yaml.
#
# WARNING: no verb grants dry runs alone. Whoever holds this role can create real Pods and workloads, and through a
# Pod read the namespace's Secrets and act as its ServiceAccounts.
# Bind it only where they may deploy anyway:
#   kubectl create rolebinding podledger-dry-run -n shop --clusterrole podledger-dry-run --group shop-team
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podledger-dry-run
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [create]
# A workload is tried as `kubectl apply --dry-run=server` tries it.
- apiGroups: [""]
  resources: [replicationcontrollers]
  verbs: [create, get, patch]
- apiGroups: [apps]
  resources: [daemonsets, deployments, replicasets, statefulsets]
  verbs: [create, get, patch]
- apiGroups: [batch]
  resources: [cronjobs, jobs]
  verbs: [create, get, patch]
