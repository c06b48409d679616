"""Whether the rollouts of a change finish, found by stepping their controllers in a fork of the cluster.

`planning` says where a rollout starts, `controllers` what each controller does in one step, and `simulation` what
becomes of its Pods. The rollouts that compete for room (`competition`) form a `Release`, which `steps` runs until
nothing moves, once for each of the `timings`. `fixes` runs changed releases to find the smallest change that helps.
"""
