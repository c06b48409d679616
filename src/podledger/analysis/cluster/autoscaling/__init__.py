"""The nodes that an autoscaler adds for a Pod that fits none. Imported only where the input has an autoscaler."""
