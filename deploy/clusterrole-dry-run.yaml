# What `--dry-run server` needs beside deploy/clusterrole.yaml.
#
# WARNING: no verb grants dry runs alone. Whoever holds this role can create real Pods, and through a Pod read the
# namespace's Secrets and act as its ServiceAccounts. Bind it only where they may deploy anyway:
#   kubectl create rolebinding podledger-dry-run -n shop --clusterrole podledger-dry-run --group shop-team
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podledger-dry-run
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [create]
