"""Policies, expressions and objects on which `tests/conformance/test_policies.py` compares us with an API server."""

from tests.policies.builders import matching, mutating, namespace, sets, validating
from tests.support import container, kube_object, limit_range, pod, runtime_class, sidecar, workload

CPUS = ("100m", "0.25", "1", "1500m")
MEMORIES = ("64Mi", "0.5Gi", "300M", "1.5Gi")


def case(name, draw):
    """A Namespace with its policies, and last of all the one workload in it."""
    objects = [namespace(name, stage=draw.choice(["prod", "test"])), runtime_class(name, {"cpu": "250m"})]
    if draw.random() < 0.4:
        objects.append(limit_range({"default": {"cpu": "2"}, "defaultRequest": {"cpu": "50m"}}, namespace=name))
    for index in range(draw.randint(0, 2)):
        resource, expression = _mutation(name, draw)
        again = draw.choice(["Never", "IfNeeded"])
        objects += mutating(
            expression, name=f"{name}-{index}", reinvocationPolicy=again, **_terms(name, resource, draw)
        )
    for index in range(draw.randint(1, 2)):
        resource, expression = _validation(draw)
        objects += validating(expression, name=f"{name}-{index}", **_terms(name, resource, draw))

    spec = {"containers": [_container(f"app-{index}", draw) for index in range(draw.randint(1, 2))]}
    if draw.random() < 0.3:
        spec["initContainers"] = [_container("init", draw)]
    if draw.random() < 0.5:
        return [*objects, pod("subject", namespace=name, labels={"app": "subject"}, **spec)]
    return [*objects, workload("subject", spec, namespace=name, replicas=draw.randint(1, 5))]


def _container(name, draw):
    amounts = {"cpu": draw.choice(CPUS), "memory": draw.choice(MEMORIES)}
    requests, limits = ({key: text for key, text in amounts.items() if draw.random() < 0.6} for _ in range(2))
    return container(name, requests, limits)


def _terms(name, resource, draw):
    selector = {"kubernetes.io/metadata.name": name} | ({"stage": "prod"} if draw.random() < 0.2 else {})
    conditions = ["true", "size(object.metadata.?labels.orValue({})) < 2", "object.metadata.labels.tier == 'a'"]
    return {
        "match": matching(resource),
        "binding": {"matchResources": {"namespaceSelector": {"matchLabels": selector}}},
        "failurePolicy": draw.choice(["Fail", "Fail", "Ignore"]),
        "matchConditions": [{"name": "if", "expression": draw.choices(conditions, [8, 0, 1])[0]}],
    }


def _mutation(name, draw):
    side, cpu, memory = draw.choice(["requests", "limits"]), draw.choice(CPUS), draw.choice(MEMORIES)
    field = draw.choice(["containers", "initContainers"])
    sized = f"Object.spec.{field}.resources{{{side}: {{'cpu': '{cpu}'}}}}"
    added = f"Object.spec.{field}{{name: 'added', image: 'example.invalid/a:1', resources: {sized}}}"
    existing = f"object.spec.?{field}.orValue([]).map(c, Object.spec.{field}{{name: c.name, resources: {sized}}})"
    first = "/spec/containers/0/resources"
    if draw.random() < 0.2:
        return "deployments", draw.choice(
            [
                f"Object{{spec: Object.spec{{replicas: object.spec.replicas + {draw.randint(1, 3)}}}}}",
                sets("/spec/template/spec/containers/0/resources", f"{{'{side}': {{'memory': '{memory}'}}}}"),
                sets("/spec/template/spec/runtimeClassName", f"'{name}'"),
            ]
        )
    return "pods", draw.choice(
        [
            f"Object{{spec: Object.spec{{{field}: [{added}]}}}}",
            f"Object{{spec: Object.spec{{{field}: [{added}] + {existing}.filter(c, c.name != 'added')}}}}",
            f"Object{{spec: Object.spec{{{field}: {existing}}}}}",
            f"Object{{spec: Object.spec{{runtimeClassName: '{name}'}}}}",
            "Object{spec: Object.spec{nodeSelector: {'pool': 'a'}}}",
            sets(f"/spec/{field}/{draw.choice('0-')}", added),
            sets(f"{first}/{side}/memory", f"'{memory}'"),
            sets("/spec/tolerations/-", "{'key': 'pool', 'operator': 'Exists'}"),
            f"[JSONPatch{{op: '{draw.choice(['remove', 'replace'])}', path: '{first}/{side}/cpu', value: '{cpu}'}}]",
            f"[JSONPatch{{op: '{draw.choice(['copy', 'move'])}', from: '{first}/limits', path: '{first}/requests'}}]",
            f"[JSONPatch{{op: 'test', path: '{first}/{side}/cpu', value: '1'}}] + "
            + sets("/spec/nodeSelector", "{'a': 'b'}"),
        ]
    )


def _validation(draw):
    side, cpu, memory = draw.choice(["requests", "limits"]), draw.choice(CPUS), draw.choice(MEMORIES)
    if draw.random() < 0.2:
        return "deployments", f"object.spec.replicas <= {draw.randint(2, 6)}"
    each = "object.spec.containers.all(c, {})".format
    return "pods", draw.choice(
        [
            each(f"!quantity(c.resources.?{side}.?cpu.orValue('0')).isGreaterThan(quantity('{cpu}'))"),
            each(f"quantity(c.resources.{side}.memory).compareTo(quantity('{memory}')) <= 0"),
            each(f"!has(c.resources.{side}) || c.resources.{side}.all(name, text, !text.endsWith('M'))"),
            f"object.status.qosClass != '{draw.choice(['Guaranteed', 'BestEffort'])}'",
            "!has(object.spec.overhead) || size(object.spec.tolerations) > 2",
            f"size(object.spec.containers + object.spec.?initContainers.orValue([])) <= {draw.randint(2, 3)}",
        ]
    )


_SPELLINGS = "1 1.5 1000m 1.5k 1536Mi 1.5Gi 99Ti 100Ti 1e3 15e-1 1.50e2 0 0.0 007 1Pi 9E 100n -2Ki".split()  # noqa: SIM905
_MEMORY = "object.spec.containers[0].resources.requests.memory"
EXPRESSIONS = [
    *((f"quantity('{text}').isInteger()", False) for text in _SPELLINGS),
    *(
        (expression, False)
        for expression in (
            _MEMORY,
            f"quantity({_MEMORY}) == quantity('1.5Gi')",
            f"quantity({_MEMORY}).sub(quantity('1Gi')).add(5).asInteger()",
            "quantity('1').add(quantity('500m')).isInteger()",
            "quantity('100n').isLessThan(quantity('200n'))",
            "int(quantity('250m').asApproximateFloat() * 100.0) + sign(quantity('-1'))",
            "isQuantity('1GB') || isQuantity(' 1') || !isQuantity('1Gi')",
            "[3, 1, 2].max() + [3, 1, 2].min() + [3, 1, 2].sum() + [3, 1, 3].lastIndexOf(3) + ['a'].indexOf('b')",
            "'banana'.indexOf('an', 2) * 10 + 'banana'.lastIndexOf('an', 2)",
            r"'a12b3'.findAll('([0-9])+').join('/') + 'a12b3'.find('\\pL\\d') + 'ab'.findAll('.', 1)[0]",
            "'%.1f %d%% %s %s'.format([1234.56, 7, ['a', 'b'], true])",
            "semver('1.2.3-rc.1').isLessThan(semver('1.2.3')) && semver('1.2.3').minor() == 2",
            "1 < 2.0 && {'a': 1}.all(key, value, value == 1) && sets.intersects([1, 2], [2])",
            "request.operation + request.resource.resource + request.kind.kind + request.name.substring(0, 1)",
            "object.spec.containers[0].imagePullPolicy + object.spec.dnsPolicy + object.status.phase",
            "oldObject == null && 'variables.lost' != \"Object{a: 1}\" // variables.lost\n",
        )
    ),
    *(
        (expression, True)
        for expression in (
            "object.spec.lost == 1",
            "variables.lost == 1",
            "object.spec.containers[3].name == ''",
            "size(object.spec.containers) / (size(object.spec.containers) - 1) == 1",
            f"int({_MEMORY}) == 1",
            f"{_MEMORY} > 1",
            "quantity(object.spec.dnsPolicy).isInteger()",
            "quantity('1.5').asInteger() == 1",
            "object.spec.containers.filter(c, false).map(c, 1).max() == 1",
            "object.spec.?lost.value() == 1",
        )
    ),
]

_RICH = {
    "serviceAccountName": "default",
    "hostPID": False,
    "nodeSelector": {},
    "initContainers": [sidecar("proxy", limits={"cpu": 0.5}) | {"image": "proxy"}],
    "containers": [
        container(
            "app",
            {"memory": "0.1Gi"},
            args=[],
            tty=False,
            workingDir="",
            ports=[{"containerPort": 80}],
            env=[{"name": "A", "value": ""}, {"name": "B", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}],
            readinessProbe={"httpGet": {"port": 80}, "initialDelaySeconds": 0},
            securityContext={"privileged": False, "runAsUser": 0},
            volumeMounts=[{"name": "scratch", "mountPath": "/tmp", "readOnly": False}],
        )
    ],
    "volumes": [
        {"name": "scratch", "emptyDir": {"sizeLimit": "1024Mi"}},
        {"name": "bare"},
        {"name": "settings", "configMap": {"name": "settings"}},
        {"name": "logs", "hostPath": {"path": "/var/log"}},
    ],
}
_CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "0.5Gi"}}}
WITH_DEFAULTS = [
    pod(**_RICH),
    *(workload(spec=_RICH, kind=kind) for kind in ("Deployment", "ReplicaSet", "DaemonSet", "Job", "CronJob")),
    workload(spec=_RICH, kind="StatefulSet", volumeClaimTemplates=[{"metadata": {"name": "data"}, "spec": _CLAIM}]),
    kube_object("v1", "PersistentVolumeClaim", "data", spec=_CLAIM),
    limit_range({"max": {"cpu": "2000m"}, "min": {"memory": "1024Ki"}}),
]
