"""The platforms that `--platform` knows."""

from __future__ import annotations

WITH_NODES = ("upstream", "openshift", "gke", "eks", "aks", "ack", "k3s")
SERVERLESS = ("acs", "fargate", "autopilot")
MANAGED = ("gke", "eks", "aks", "ack", *SERVERLESS)
"""The vendor runs the control plane, and sets its feature gates."""
PLATFORMS = (*WITH_NODES, *SERVERLESS)
