"""ValidatingAdmissionPolicy and MutatingAdmissionPolicy (`k8s.io/apiserver/pkg/admission/plugin/policy`).

A policy sees whole objects and not our records: `stored` writes one out as the API server does. A `Review` carries it
through admission and collects what the policies say. `matching` chooses the policies, `validating` and `mutating` run
them, and `patches` applies what a mutation returns. Kyverno and Gatekeeper, in `platforms.policies`, take the same
reviews.
"""
