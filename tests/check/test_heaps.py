"""Heap settings, with the meanings that the documents of the JVM, Node.js and Go give them."""

import json

import pytest

from podledger.model.heap_settings import heaps_in
from podledger.model.quantity import MI
from tests.operators.objects import custom
from tests.support import container, kube_object, report, run, workload

FROM_MAP = {"valueFrom": {"configMapKeyRef": {"name": "settings", "key": "value"}}}
FROM_LIMIT = {"valueFrom": {"resourceFieldRef": {"resource": "limits.memory"}}}


def env(**values):
    return [{"name": name, **(v if isinstance(v, dict) else {"value": v})} for name, v in values.items()]


@pytest.mark.parametrize(
    ("fields", "mebibytes", "percent"),
    [
        ({"env": env(JAVA_TOOL_OPTIONS="-Xms64m -Xmx1G")}, 1024, None),
        ({"env": env(KAFKA_HEAP_OPTS="-XX:MaxHeapSize=2097152k")}, 2048, None),
        ({"env": env(ANY_NAME="-Xmx1g -Xmx536870912")}, 512, None),
        ({"env": env(JAVA_TOOL_OPTIONS="-Xmx4g"), "command": ["java", "-Xmx1g", "-jar", "a.jar"]}, 1024, None),
        ({"env": env(_JAVA_OPTIONS="-Xmx4g"), "args": ["-Xmx1g"]}, 4096, None),
        ({"env": env(JAVA_OPTS="-Xmx2g", JAVA_TOOL_OPTIONS="-Xmx4g")}, 2048, None),
        ({"env": env(SIZE="3", JAVA_OPTS="-Xmx$(SIZE)g")}, 3072, None),
        ({"env": env(SIZE=300), "command": ["sh", "-c", "exec java -Xmx${SIZE}m App"]}, 300, None),
        ({"env": env(JAVA_OPTS="-Xmx1g -XX:MaxRAMPercentage=50")}, 1024, None),
        ({"env": env(JAVA_OPTS="-XX:MaxRAMPercentage=62.5")}, None, 62.5),
        ({"env": env(JAVA_OPTS="-Xms2g")}, 2048, 25),
        ({"command": ["/usr/bin/java", "App"]}, None, 25),
        ({"image": "eclipse-temurin:21"}, None, 25),
        ({"env": env(JAVA_OPTS=FROM_MAP)}, None, None),
        ({"env": env(JAVA_OPTS="-Xmx$(ELSEWHERE)m")}, None, None),
        ({"env": env(NODE_OPTIONS="--max-old-space-size=4096")}, 4096, None),
        ({"env": env(NODE_OPTIONS="--max-old-space-size=4096"), "args": ["--max_old_space_size", "512"]}, 512, None),
        ({"env": env(NODE_OPTIONS="--max-old-space-size-percentage=70")}, None, 70),
        ({"env": env(GOMEMLIMIT="2GiB")}, 2048, None),
        ({"env": env(GOMEMLIMIT="1048576")}, 1, None),
    ],
)
def test_a_setting_is_read(fields, mebibytes, percent):
    (heap,) = heaps_in({"containers": [{"name": "app", **fields}]})
    assert (heap.size, heap.percent) == (mebibytes and mebibytes * MI, percent)


@pytest.mark.parametrize(
    "fields",
    [
        {"env": env(GOMEMLIMIT="off")},
        {"env": env(GOMEMLIMIT=FROM_LIMIT)},
        {"env": env(NODE_OPTIONS="--enable-source-maps")},
        {"args": ["curl", "-X", "POST", "javascript", "--no-Xmx1g"]},
        {"env": [None, 3, {"value": ["-X"]}], "args": "-Xmx1g", "command": [None, {}]},
    ],
)
def test_other_text_is_no_setting(fields):
    assert heaps_in({"containers": [None, {"name": "app", **fields}]}) == ()


def over_limit(*objects):
    return [each for each in report("check", *objects)["findings"] if each["rule"] == "heap-over-limit"]


def limited(limit="1Gi", **values):
    return workload(spec={"containers": [container(limits={"memory": limit} if limit else None, env=env(**values))]})


@pytest.mark.parametrize(
    ("values", "fix"),
    [
        ({"JAVA_OPTS": "-Xmx2g"}, "raise the limit to 2560Mi, or lower the heap to 768Mi"),
        ({"JAVA_OPTS": "-Xmx1024m"}, "raise the limit to 1280Mi, or lower the heap to 768Mi"),
        ({"JAVA_OPTS": "-XX:MaxRAMPercentage=100"}, "lower the percentage to 75"),
        ({"NODE_OPTIONS": "--max-old-space-size=4096"}, "raise the limit to 5Gi, or lower the heap to 768Mi"),
        ({"GOMEMLIMIT": "2000MiB"}, "raise the limit to 2200Mi, or lower the heap to 921Mi"),
        ({"JAVA_OPTS": "-Xmx900m"}, None),
        ({"GOMEMLIMIT": "1GiB"}, None),
        ({"JAVA_OPTS": FROM_MAP}, None),
    ],
)
def test_a_heap_that_the_limit_does_not_hold_is_a_finding(values, fix):
    assert [each["fix"] for each in over_limit(limited(**values))] == ([fix] if fix else [])


def test_a_default_limit_and_the_limit_of_the_pod_count():
    unlimited = limited(None, JAVA_OPTS="-Xmx1g")
    assert over_limit(unlimited) == []
    limits = [{"type": "Container", "default": {"memory": "512Mi"}}]
    assert len(over_limit([unlimited, kube_object("v1", "LimitRange", "defaults", spec={"limits": limits})])) == 1
    unlimited["spec"]["template"]["spec"]["resources"] = {"limits": {"memory": "512Mi"}}
    assert len(over_limit(unlimited)) == 1


def test_a_snapshot_keeps_the_setting_and_nothing_beside_it(tmp_path):
    web, file = limited(JAVA_OPTS="-Dpassword=made-up -Xmx2g"), tmp_path / "state.json"
    assert run("snapshot", web, "--to", file).code == 0
    findings = over_limit("--state", file)
    assert len(findings) == 1 and "made-up" not in file.read_text() + json.dumps(findings)
    assert report("diff", web, "--state", file)["changes"][0]["change"] == "unchanged"


@pytest.mark.parametrize("kind", ["KafkaNodePool", "KafkaConnect", "Elasticsearch"])
@pytest.mark.parametrize(("heap", "count"), [("2g", 1), ("512m", 0), (None, 0)])
def test_the_heap_of_an_operators_pods_counts(kind, heap, count):
    resources = {"limits": {"memory": "1Gi"}}
    if kind == "Elasticsearch":
        main = {"name": "elasticsearch", "resources": resources, "env": env(ES_JAVA_OPTS=f"-Xmx{heap}" if heap else "")}
        item = custom(kind, nodeSets=[{"name": "all", "count": 1, "podTemplate": {"spec": {"containers": [main]}}}])
    else:
        item = custom(kind, replicas=1, resources=resources, jvmOptions={"-Xmx": heap, "gcLoggingEnabled": True})
    assert len(over_limit(item)) == count
    saved = json.loads(run("snapshot", item).out)
    assert len(over_limit("--state", saved)) == count
