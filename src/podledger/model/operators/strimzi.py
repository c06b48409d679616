"""Strimzi's brokers. Its other Pods are in `described.toml`."""

from __future__ import annotations

from msgspec import field

from podledger.model.meta import Record
from podledger.model.operators.common import PodMetadata, Scheduling
from podledger.model.pod import Resources
from podledger.model.quantity import Milli
from podledger.model.workload import Count


class Storage(Record):
    type: str = ""
    id: int | None = None
    size: Milli | None = None
    storage_class: str | None = field(default=None, name="class")
    volumes: tuple[Storage, ...] = ()


class PodSettings(Scheduling):
    metadata: PodMetadata = field(default_factory=PodMetadata)


class Template(Record):
    pod: PodSettings = field(default_factory=PodSettings)


class Nodes(Record):
    replicas: Count | None = None
    resources: Resources | None = None
    storage: Storage = field(default_factory=Storage)
    template: Template | None = None


class Listener(Record):
    type: str = ""


class Rack(Record):
    topology_key: str = ""


class Brokers(Nodes):
    rack: Rack = field(default_factory=Rack)
    listeners: tuple[Listener, ...] = ()


class KafkaSpec(Record):
    kafka: Brokers = field(default_factory=Brokers)
    zookeeper: Nodes | None = None


class Kafka(Record):
    spec: KafkaSpec


class KafkaNodePool(Record):
    spec: Nodes
