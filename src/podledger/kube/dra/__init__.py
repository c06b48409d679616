"""Dynamic Resource Allocation: Pods claim devices, and the scheduler picks them. Imported only for input that has any.

`catalogue` indexes the objects of the input, `cel` evaluates one selector, and `allocator` searches one node's devices.
`allocations` keeps what is taken as Pods come and go, for the filter `DynamicResources`. What cannot be decided refuses
no Pod, and becomes an assumption.
"""
