"""Pods that are placed together or not at all. This follows the source of Volcano v1.15.1 and of Kubernetes v1.36.

`groups` finds the gang of each Pod template, `volcano` has the rules of Volcano's Queues, and `scheduler` tries a gang
in a fork before any of its Pods is bound. An input with no gang imports none of it.
"""
