"""Elasticsearch and Kibana."""

from __future__ import annotations

from msgspec import field

from podledger.model.meta import Record
from podledger.model.operators.common import Present
from podledger.model.pod import ClaimTemplate, PodTemplate, Resources
from podledger.model.workload import Count

DATA_VOLUME = "elasticsearch-data"


class NodeSet(Record):
    name: str = ""
    count: Count = 0
    resources: Resources = field(default_factory=Resources)
    pod_template: PodTemplate = field(default_factory=PodTemplate)
    volume_claim_templates: tuple[ClaimTemplate, ...] = ()
    zone_awareness: Present | None = None
    has_data_volume: bool = field(default=False, name="podledgerHasDataVolume")
    """Set by the reader, since a Volume has no name: the template has its own `elasticsearch-data`."""


class ElasticsearchSpec(Record):
    version: str = ""
    image: str = ""
    node_sets: tuple[NodeSet, ...] = ()
    secure_settings: tuple[Present, ...] = ()


class Elasticsearch(Record):
    spec: ElasticsearchSpec


class KibanaSpec(Record):
    version: str = ""
    image: str = ""
    count: Count = 0
    resources: Resources = field(default_factory=Resources)
    pod_template: PodTemplate = field(default_factory=PodTemplate)
    secure_settings: tuple[Present, ...] = ()


class Kibana(Record):
    spec: KibanaSpec
