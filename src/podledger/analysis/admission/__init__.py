"""The one way from a Pod template to the Pod that the API server stores. `chain` lists the steps in order."""
