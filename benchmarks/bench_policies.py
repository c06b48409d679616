"""`check` on the same manifests under 20 admission policies in CEL, and under none."""

import json

from benchmarks.manifests import manifests
from benchmarks.timing import PODLEDGER, ratio, side_by_side
from tests.policies.builders import matching, mutating, validating

_EACH = "object.spec.containers.all(c, {})".format
_OF_PODS = (
    _EACH("has(c.resources.requests) && has(c.resources.requests.cpu) && has(c.resources.requests.memory)"),
    _EACH("c.resources.?limits.?memory.hasValue()"),
    _EACH("quantity(c.resources.limits.memory).isLessThan(quantity('8Gi'))"),
    _EACH("c.resources.requests.memory == c.resources.limits.memory"),
    _EACH("!c.resources.?limits.?cpu.hasValue()"),
    _EACH("c.image.startsWith('example.invalid/')"),
    _EACH("c.image.matches(':[0-9]+[.][0-9]+[.][0-9]+$')"),
    _EACH("!c.?securityContext.?privileged.orValue(false)"),
    _EACH("has(c.readinessProbe)"),
    _EACH("c.?ports.orValue([]).all(p, !has(p.hostPort))"),
    _EACH("c.?env.orValue([]).all(e, !e.name.contains('PASSWORD'))"),
    "object.spec.securityContext.?runAsNonRoot.orValue(false)",
    "!has(object.spec.hostNetwork) && !has(object.spec.hostPID)",
    "object.spec.priority < 1000 && !has(object.spec.nodeName)",
    "object.spec.tolerations.all(t, has(t.key))",
)
_OF_DEPLOYMENTS = (
    "object.spec.replicas <= 20",
    "'app.kubernetes.io/name' in object.metadata.labels",
    "object.spec.strategy.type == 'RollingUpdate'",
)
_MUTATIONS = (
    "Object{metadata: Object.metadata{labels: {'example.invalid/team': request.namespace}}}",
    """Object{spec: Object.spec{containers: object.spec.containers.filter(c, c.resources.requests.cpu == '25m').map(c,
      Object.spec.containers{name: c.name, resources: Object.spec.containers.resources{requests: {'cpu': '50m'}}})}}""",
)


def policies(folder):
    """Every workload is judged by all of them, and passes. One mutation changes each Pod, and the other a fifth."""
    items = []
    for index, expression in enumerate((*_OF_PODS, *_OF_DEPLOYMENTS)):
        items += validating(
            expression, name=f"rule-{index}", match=matching("pods" if expression in _OF_PODS else "deployments")
        )
    for index, expression in enumerate(_MUTATIONS):
        items += mutating(expression, name=f"change-{index}")
    path = folder / "policies.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return path


def run(folder):
    check = [PODLEDGER, "check", manifests(folder, 1900)]
    under_policies, under_none = side_by_side([*check, "--state", policies(folder)], check, rounds=9)
    yield ratio("5 MB of manifests under 20 CEL policies, against none", under_policies, under_none, 2)
