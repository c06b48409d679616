"""Whether a rollout finishes, found by stepping its controller in a fork of the cluster.

`planning` says where the rollout starts, `controllers` what each controller does in one step, `simulation` what becomes
of the Pods, and `steps` runs them until nothing moves. `fixes` runs changed plans to find the smallest that helps.
"""
