"""The steps of the admission chain that call admission policies. It is imported only if the input has one.

A workload is a request of its own, and so is the ReplicaSet or Job between it and its Pods: `workload` reviews those.
`pod` then keeps the whole Pod that a policy sees in step with the chain's Draft, and `adoption` carries a mutation back
into it. A `Trial` is one such way through admission. Where the server's order or a ServiceAccount's token could decide
the result, `outcome` makes a second one and compares. `verdicts` turns what the policies said into the Admission.
"""
