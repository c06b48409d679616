"""Kueue's admission, which comes before quota and the scheduler. It follows Kueue v0.19.2 as configured by default.

`submissions` makes the Workloads of the objects that Kueue takes, and `stored` reads those that exist. `scheduler`
admits them with `flavors` and `preemption`, on the figures of `quota_tree`. `admission` runs all this for a ledger, and
tells each entry how many of its Pods may start, and where. An input that has nothing of Kueue imports none of it.
"""
