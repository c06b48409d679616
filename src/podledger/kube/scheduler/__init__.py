"""kube-scheduler: which nodes a Pod may go to, which it prefers, and whom it would preempt.

`Scheduler` holds the nodes and their Pods, and runs the list in `filters`. A filter answers for all nodes at once, with
sets of nodes, so that a Pod costs about the same on ten nodes as on five thousand.
"""
