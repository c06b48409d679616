"""Does `kubectl drain` finish?

`steps` runs one drain in a fork of the applied cluster, and `results` is what it leaves. `fixes` runs it again with
changes until it finishes. `outcomes` chooses the nodes, and gathers the assumptions.
"""
