# An operator may well make Pods for this, and nothing here says how many.
apiVersion: data.example.com/v1
kind: Warehouse
metadata:
  name: sales
  namespace: shop
spec:
  tier: large
