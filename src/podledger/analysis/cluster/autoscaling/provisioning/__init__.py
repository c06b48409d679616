"""Karpenter's provisioning (`pkg/controllers/provisioning` of kubernetes-sigs/karpenter).

Karpenter takes all Pending Pods at once, largest first. It adds each to a node that exists, else to a NodeClaim that it
has planned already, else to a new one. A NodeClaim keeps every instance type that still holds its Pods, and only when
the round is over is the cheapest of those launched. What is left Pending is tried again in the next round.

    requirements   the values that each label may still take
    attempts       what a Pod asks for, with its preferences dropped one at a time
    templates      a NodePool with its instance types
    topology       spread, affinity and anti-affinity, counted over nodes and NodeClaims
    node_claims    a planned node
    solver         one round
    launching      a NodeClaim becomes a Node
    controller     the rounds, and the limit that would be enough
"""
