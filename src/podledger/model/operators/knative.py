"""Knative Serving's Service."""

from __future__ import annotations

from podledger.model.meta import Record
from podledger.model.pod import PodTemplate

OWN_POD_FIELDS = ("containerConcurrency", "timeoutSeconds", "responseStartTimeoutSeconds", "idleTimeoutSeconds")
"""A Revision's spec has these beside the Pod's."""


class ServiceSpec(Record):
    template: PodTemplate


class Service(Record):
    spec: ServiceSpec
