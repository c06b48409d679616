"""Kyverno and Gatekeeper, and the set of all policies of an input.

Their languages are left to the user's own `kyverno` and `opa`. This package decides what to ask, holds back what would
reach a network, and turns the answers into the verdicts of a `Review`. Gatekeeper's matching and mutators are here.
"""
