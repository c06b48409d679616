"""Claims and volumes before any Pod is placed.

`storage.Storage` finds the claims of a Pod, and says of each what the volume controller makes of it: bound, to be
bound, stuck, or unknown. What placing a Pod then binds is kept by `scheduler.bindings`.
"""
