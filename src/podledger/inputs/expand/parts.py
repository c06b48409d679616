"""The environments of the deployed trees: by folder or values file, then by the cluster that objects are sent to."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from podledger.inputs.expand.argo import IN_CLUSTER
from podledger.inputs.expand.environments import Group, grouped
from podledger.inputs.expand.naming import names_of
from podledger.inputs.expand.output import POLICY_KINDS, Output
from podledger.inputs.expand.roots import Tree
from podledger.inputs.read_options import ReadOptions


class Part(NamedTuple):
    """An environment before its objects are checked."""

    name: str
    group: Group
    declared: str | None = None
    cluster: str | None = None
    """Set if its trees send Pods to several clusters."""
    other_clusters: frozenset[str] = frozenset()

    def outputs(self) -> list[tuple[Tree, Output]]:
        return [(tree, output) for tree in self.group.trees for output in tree.outputs]


def parts_of(trees: Sequence[Tree], options: ReadOptions) -> list[Part]:
    if not options.separates:
        whole = Group()
        whole.trees = list(trees)
        return [Part("", whole)]
    order = {environment.name: number for number, environment in enumerate(options.environments)}
    groups = sorted(grouped(trees), key=lambda group: order.get(group.declared or "", len(order)))
    parts = []
    for group, name in zip(groups, names_of(groups), strict=True):
        names = [group.declared or "", name]
        clusters = _clusters(group)
        if len(clusters) < 2:
            named = (each for each in (*clusters, name) if each in order and each not in _tables(groups))
            parts.append(Part(_joined(names), group, group.declared or next(named, None)))
            continue
        for cluster in clusters:
            declared = group.declared or (cluster if cluster in order else None)
            others = frozenset(clusters) - {cluster}
            parts.append(Part(_joined([*names, cluster]), group, declared, cluster, others))
    return parts


def _tables(groups: Sequence[Group]) -> set[str | None]:
    return {group.declared for group in groups}


def _joined(names: Sequence[str]) -> str:
    return ": ".join(dict.fromkeys(filter(None, names)))


def _clusters(group: Group) -> list[str]:
    """Those that get Pods or a policy, or that would if all had been rendered. They are never added up."""
    clusters: dict[str, None] = {}
    for tree in group.trees:
        for output in tree.outputs:
            if (output.cluster or IN_CLUSTER) in clusters:
                continue
            manifests = [manifest for _, manifest in output.definitions if not manifest.is_pointer]
            has_pods = output.is_deferred or any(manifest.kind not in POLICY_KINDS for manifest in manifests)
            if has_pods or (output.cluster and (manifests or output.has_failed) and not _only_points(output)):
                clusters[output.cluster or IN_CLUSTER] = None
    return list(clusters)


def _only_points(output: Output) -> bool:
    """An ApplicationSet deploys nothing to the cluster that holds it."""
    return output.pointer is not None and output.pointer.kind == "ApplicationSet"
