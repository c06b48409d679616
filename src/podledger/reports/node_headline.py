"""The answer of `nodes`: how full they are, which is the fullest, and what would make room there."""

from __future__ import annotations

from podledger.analysis.nodes.fill import Fill, NodeFill, summed
from podledger.analysis.nodes.rows import NodeRows
from podledger.kube.requests import CAPPED
from podledger.model.report import Headline
from podledger.reports.words import counted, cpu_and_memory, listed, total_of

NEARLY_FULL = 0.9


def fullness(node: NodeFill) -> tuple[float, str]:
    """The largest requested share of cpu, memory and Pod slots, and of which."""
    fill = node.fill
    shares = [
        (fill.requested(name) / whole, name) for name in (*CAPPED, "pods") if (whole := fill.allocatable.get(name))
    ]
    return max(shares, key=lambda share: share[0], default=(0.0, "cpu"))


def nodes_headline(rows: NodeRows) -> Headline | None:
    if not rows.nodes:
        return None
    total = rows.total
    nodes = f"node {rows.nodes[0].name}" if len(rows.nodes) == 1 else counted(total.nodes, "node")
    if not total.free:
        return Headline(f"On {nodes}, the Pods that are known request {cpu_and_memory(total.requests)}")
    shares = listed([f"{_percent(total, name)} of {name}" for name in CAPPED if total.allocatable.get(name)])
    verdict = f"On {nodes}, Pods request {shares or 'nothing'}, which leaves {cpu_and_memory(total.free)} free"
    closed = [node for node in rows.nodes if node.is_unschedulable]
    if closed and len(rows.nodes) == 1:
        verdict += f", but it is {listed(closed[0].status)}"
    elif closed:
        verdict += f" ({cpu_and_memory(summed(closed).free or {})} on cordoned or not ready nodes)"

    node = max(rows.nodes, key=lambda each: fullness(each)[0])
    share, resource = fullness(node)
    if not share:
        return Headline(verdict)
    worst = f"The fullest is {node.name}: " if len(rows.nodes) > 1 else "Its scarcest resource: "
    what = "Pod slots are taken" if resource == "pods" else f"{resource} is requested"
    worst += f"{_percent(node.fill, resource)} of its {what}"
    stranded = {name: milli for name, milli in (node.fill.stranded or {}).items() if name in CAPPED}
    if stranded:
        worst += f", and {cpu_and_memory(stranded)} there is free but stranded"
    full = sum(fullness(each)[0] >= NEARLY_FULL for each in rows.nodes)
    if not full:
        return Headline(verdict, worst=worst if len(rows.nodes) > 1 else "", details=node.name)
    verdict = f"{counted(full, 'node')} {'is' if full == 1 else 'are'} {NEARLY_FULL:.0%} full or more. {verdict}"
    return Headline(verdict, "warn", worst, _relief(node, resource), details=node.name)


def _percent(fill: Fill, resource: str) -> str:
    return f"{fill.requested(resource) * 100 // fill.allocatable[resource]}%"


def _relief(node: NodeFill, resource: str) -> str:
    if resource == "pods":
        return "raise the kubelet's maxPods, or add a node"
    pod, share = max(node.bound, key=lambda bound: bound[1].finished_init.get(resource, 0))
    if idle := share.finished_init.get(resource):
        name = f"{pod.namespace}/{pod.name}"
        return f"lower the init containers' requests of Pod {name}, which still hold {total_of(resource, idle)}"
    pod, share = max(node.bound, key=lambda bound: bound[1].requests.get(resource, 0))
    size = total_of(resource, share.requests.get(resource, 0))
    return f"lower the requests of its largest Pod by {resource}, {pod.namespace}/{pod.name} ({size}), or add a node"
