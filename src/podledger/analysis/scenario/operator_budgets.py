"""The PodDisruptionBudgets that operators create for their Pods."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, TypeAlias

from msgspec.structs import replace

from podledger.model.disruption import BudgetSpec, PodDisruptionBudget
from podledger.model.meta import Key, LabelSelector, Object, ObjectMeta, OwnerReference, api_group
from podledger.model.operators import cnpg, eck, strimzi
from podledger.model.snapshot import OPERATOR_FIELDS
from podledger.model.workload import Workload

if TYPE_CHECKING:
    from podledger.analysis.scenario.scenario import Scenario

_Brokers: TypeAlias = Mapping[tuple[str, str], int]
"""The Pods of all the pools of each Kafka, by its namespace and name."""
_ROLE_LABELS = ("cnpg.io/instanceRole", "role")


def with_operators(
    scenario: Scenario, given: dict[str, list[PodDisruptionBudget]]
) -> dict[str, list[PodDisruptionBudget]]:
    """Returns the budgets by namespace, as they are once each operator has acted on the subject. Its own come first."""
    by_owner: dict[Key | None, list[PodDisruptionBudget]] = {}
    for budgets in given.values():
        for budget in budgets:
            by_owner.setdefault(_owner_key(budget), []).append(budget)
    brokers = _brokers_in_pools(scenario)
    for owner in scenario.of(Workload):
        makes_budgets = owner.custom and owner.custom.operator in ("cnpg", "eck", "strimzi")
        if makes_budgets and _is_modelled(owner, scenario, has_budgets=owner.key in by_owner):
            by_owner[owner.key] = list(_made_for(owner, brokers))

    by_namespace: dict[str, list[PodDisruptionBudget]] = {}
    for key, budgets in sorted(by_owner.items(), key=lambda item: item[0] is None):
        for budget in _with_switchover(budgets) if key and key[:2] == ("postgresql.cnpg.io", "Cluster") else budgets:
            by_namespace.setdefault(budget.namespace, []).append(budget)
    return by_namespace


def _brokers_in_pools(scenario: Scenario) -> _Brokers:
    brokers: Counter[tuple[str, str]] = Counter()
    for pool in scenario.of(Workload):
        if pool.custom and isinstance(pool.custom.record, strimzi.KafkaNodePool):
            kafka = pool.metadata.labels.get("strimzi.io/cluster", "")
            brokers[pool.namespace, kafka] += pool.custom.record.spec.replicas or 0
    return brokers


def _owner_key(budget: PodDisruptionBudget) -> Key | None:
    # Strimzi does not mark itself as the controller of what it makes.
    owner = next(iter(budget.metadata.owner_references), None)
    return (api_group(owner.api_version), owner.kind, budget.namespace, owner.name) if owner else None


def _is_modelled(owner: Workload, scenario: Scenario, has_budgets: bool) -> bool:
    """Whether to work its budgets out. What a cluster has, or is known to lack, outranks that."""
    if scenario.is_from_snapshot(owner) and OPERATOR_FIELDS in scenario.state.not_kept | scenario.subject.not_kept:
        return False
    if has_budgets:
        return not scenario.is_stored(owner)
    is_listed = "PodDisruptionBudget" in scenario.complete and scenario.could_list(
        "PodDisruptionBudget", owner.namespace
    )
    stored = owner if scenario.is_stored(owner) else scenario.state.objects.get(owner.key)
    if not (is_listed and isinstance(stored, Workload)):
        return True
    # An installation may turn them off, and then has none for the version that runs.
    return stored is not owner and not any(_made_for(stored, {}))


def _made_for(owner: Workload, brokers: _Brokers) -> Iterator[PodDisruptionBudget]:
    record = owner.custom.record if owner.custom else None
    if isinstance(record, cnpg.Cluster):
        yield from _of_postgres(owner, record.spec)
    elif isinstance(record, eck.Elasticsearch):
        yield from _of_elasticsearch(owner, record.spec)
    elif isinstance(record, strimzi.Kafka):
        yield from _of_kafka(owner, record.spec, brokers)
    elif isinstance(record, strimzi.Client) and owner.kind == "KafkaConnect":
        replicas = 3 if record.spec.replicas is None else record.spec.replicas
        yield _of_strimzi(owner, "connect", record.spec.template, replicas)
    elif isinstance(record, strimzi.Client):
        yield _of_strimzi(owner, "bridge", record.spec.template)


def _budget(owner: Object, name: str, spec: BudgetSpec) -> PodDisruptionBudget:
    reference = OwnerReference(owner.api_version, owner.kind, owner.name, controller=True)
    metadata = ObjectMeta(name, namespace=owner.namespace, owner_references=(reference,))
    return PodDisruptionBudget(
        api_version="policy/v1", kind="PodDisruptionBudget", metadata=metadata, source=owner.source, spec=spec
    )


def _of_postgres(owner: Workload, spec: cnpg.ClusterSpec) -> Iterator[PodDisruptionBudget]:
    """Follows `reconcilePodDisruptionBudget`."""
    window = spec.node_maintenance_window
    is_in_maintenance = window.in_progress and window.reuse_pvc
    if not spec.enable_pdb or (is_in_maintenance and spec.instances == 1):
        return

    def of_role(role: str) -> LabelSelector:
        return LabelSelector({"cnpg.io/cluster": owner.name, _ROLE_LABELS[0]: role})

    yield _budget(owner, f"{owner.name}-primary", BudgetSpec(of_role("primary"), min_available=1))
    if spec.instances >= 3 and not is_in_maintenance:
        yield _budget(owner, owner.name, BudgetSpec(of_role("replica"), min_available=spec.instances - 2))


def _with_switchover(budgets: list[PodDisruptionBudget]) -> list[PodDisruptionBudget]:
    """Returns one budget for all the instances, in place of that of the primary and that of the replicas.

    When the primary's node is cordoned, CloudNativePG makes a Ready replica the primary
    (`setPrimaryOnSchedulableNode`), and the old one is evicted as a replica. So only the sum of the two holds.
    """
    wanted, labels = 0, {}
    for budget in budgets:
        selector, least = budget.spec.selector, budget.spec.min_available
        if not (selector and isinstance(least, int) and selector.match_labels.keys() & _ROLE_LABELS):
            return budgets
        wanted += least
        labels = {key: value for key, value in selector.match_labels.items() if key not in _ROLE_LABELS}
    if not any(budget.name.endswith("-primary") for budget in budgets):
        return budgets
    instances = LabelSelector(labels | {"cnpg.io/podRole": "instance"})
    return [replace(min(budgets, key=lambda budget: budget.name), spec=BudgetSpec(instances, min_available=wanted))]


def _of_elasticsearch(owner: Workload, spec: eck.ElasticsearchSpec) -> Iterator[PodDisruptionBudget]:
    """Follows `expectedPDB`, for a cluster whose health is green."""
    name, stated = f"{owner.name}-es-default", spec.pod_disruption_budget
    if stated and stated.spec and stated.spec != BudgetSpec():
        yield _budget(owner, name, stated.spec)
    elif stated is None or stated.metadata:  # an empty one turns it off
        nodes = sum(node_set.count for node_set in spec.node_sets)
        by_role = (
            sum(node_set.count for node_set in spec.node_sets if node_set.has_role(role))
            for role in ("master", "data", "ingest")
        )
        allowed = 1 if nodes == 1 or 1 not in by_role else 0
        selector = LabelSelector({"elasticsearch.k8s.elastic.co/cluster-name": owner.name})
        yield _budget(owner, name, BudgetSpec(selector, min_available=max(0, nodes - allowed)))


def _of_kafka(owner: Workload, spec: strimzi.KafkaSpec, brokers: _Brokers) -> Iterator[PodDisruptionBudget]:
    pods = brokers.get((owner.namespace, owner.name), spec.kafka.replicas or 0)
    yield _of_strimzi(owner, "kafka", spec.kafka.template, pods)
    if spec.zookeeper:
        yield _of_strimzi(owner, "zookeeper", spec.zookeeper.template, spec.zookeeper.replicas or 0)
    deployments = {
        "entity-operator": spec.entity_operator,
        "cruise-control": spec.cruise_control,
        "kafka-exporter": spec.kafka_exporter,
    }
    for part, component in deployments.items():
        if component:
            yield _of_strimzi(owner, part, component.template)


def _of_strimzi(
    owner: Workload, part: str, template: strimzi.Template | None, pods: int | None = None
) -> PodDisruptionBudget:
    """Follows `PodDisruptionBudgetUtils`. `pods` is given for a StrimziPodSet, which has no scale."""
    name = f"{owner.name}-{part}"
    selector = LabelSelector({"strimzi.io/cluster": owner.name, "strimzi.io/kind": owner.kind, "strimzi.io/name": name})
    most = (template or strimzi.Template()).pod_disruption_budget.max_unavailable
    if pods is None:
        return _budget(owner, name, BudgetSpec(selector, max_unavailable=most))
    return _budget(owner, name, BudgetSpec(selector, min_available=max(0, pods - most)))
