"""Kinds that podledger.toml describes by paths."""

import pytest

import podledger
from tests.operators.objects import admitted, asks, counts, custom, names, owned, requests, stored, template
from tests.support import GI, container, kube_object, pod, report, run, workload

REDIS = """
[[custom-pods]]
kind = "Redis.cache.example.com"
name = "server"
replicas = "spec.size"
resources = "spec.resources"
added = { exporter = { requests = { cpu = "10m" } } }
scheduling = "spec"
controller = "StatefulSet"
controller-name = "redis-{name}"
claims = [{ size = "spec.disk.size", storage-class = "spec.disk.class" }]

[[custom-pods]]
kind = "Redis.cache.example.com"
each = "spec.proxies"
replicas = "item.count"
max-replicas = "item.most"
template = "item.pod"
strategy = "item.strategy"

[[custom-pods]]
kind = "Redis.cache.example.com"
name = "sentinel"
when = "spec.sentinel"
default-replicas = 3
resources = { sentinel = "spec.sentinel.resources" }
"""
SECRET = "hunter2"
WHOLE = custom(
    "Redis",
    size=3,
    resources=asks(cpu="1"),
    nodeSelector={"pool": "cache"},
    disk={"size": "5Gi", "class": "fast"},
    password=SECRET,
    sentinel={"token": SECRET},
    proxies=[
        None,
        {"name": "east", "count": 2, "most": 4, "pod": template("200m"), "strategy": "Recreate", "key": SECRET},
        {"name": "west", "pod": {"spec": {"containers": [container(env=[{"name": "A", "value": SECRET}])]}}},
    ],
)
COUNTS = {"server": (3, 3), "east": (2, 4), "west": (1, 2), "sentinel": (3, 4)}


@pytest.fixture(autouse=True)
def settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "podledger.toml").write_text(REDIS)
    return tmp_path / "podledger.toml"


def test_each_description_is_a_template():
    assert counts(WHOLE) == COUNTS
    assert requests(WHOLE) == {"server": {"cpu": 1.01}, "east": {"cpu": 0.2}, "west": {}, "sentinel": {}}
    server = admitted(WHOLE)[0]
    assert (names(server["containers"]), server["nodeSelector"]) == (["redis", "exporter"], {"pool": "cache"})
    assert report(WHOLE)["complete"]


def test_a_path_that_leads_nowhere_is_named():
    answer = report(custom("Redis", replicas=5, resources=asks(cpu="1")))
    assert [row["steady"]["pods"] for row in answer["workloads"]] == [1]
    assert "has nothing at spec.size, spec.disk.size" in answer["assumptions"][0]["message"]


def test_the_library_and_another_settings_file(settings):
    assert podledger.quota(WHOLE).to_dict()["namespaces"][0]["needs"]["steady"]["pods"] == 9
    settings.rename("other.toml")
    assert not report("check", custom("Redis", size=3))["complete"]
    assert report("check", custom("Redis", size=3), "--config", "other.toml")["complete"]


def test_a_snapshot_keeps_what_the_paths_lead_to_and_nothing_else(tmp_path):
    saved = run("snapshot", WHOLE).out
    (tmp_path / "saved.json").write_text(saved)
    assert SECRET not in saved and counts("saved.json") == COUNTS and requests("saved.json") == requests(WHOLE)


def test_its_running_pods_count_once_whatever_their_containers_are_called():
    redis = custom("Redis", size=1, resources=asks(cpu="1"))
    stateful_set = stored(workload("redis-x", kind="StatefulSet"))
    state = [stored(redis), stateful_set, owned(pod("redis-x-0", {"cpu": "1"}, phase="Running"), stateful_set)]
    assert counts("--state", state) == {"x": (1, 1)}
    assert requests(redis, "--state", state) == {"x": {"cpu": 1.01}}


def test_a_description_replaces_a_built_in_rule(settings):
    settings.write_text('[[custom-pods]]\nkind = "Prometheus.monitoring.coreos.com"\nresources = "spec.resources"\n')
    assert requests(custom("Prometheus", resources=asks(memory="1Gi"))) == {"x": {"memory": GI}}


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('replica = "spec.size"', "did you mean replicas?"),
        ("replicas = 3", 'write it like replicas = "spec.replicas"'),
        ('replicas = "size"', "another kind of value"),
        ('replicas = "item.size"', "there is no item here"),
        ('added = { a = { request = { cpu = "1" } } }', "only requests and limits"),
        ('added = { a = { requests = { cpu = "one" } } }', "another kind of value"),
    ],
)
def test_a_slip_in_a_description_has_its_line(settings, line, said):
    settings.write_text(f'{REDIS}[[custom-pods]]\nkind = "A.example.com"\nresources = "spec.r"\n{line}\n')
    result = run("show", kube_object("v1", "Namespace", "a"))
    assert result.code == 2 and said in " ".join(result.err.split())
    assert f"podledger.toml:{REDIS.count(chr(10)) + 4}" in result.err


def test_a_bad_value_at_a_path_is_named():
    result = run("show", custom("Redis", size="three"))
    assert result.code == 2 and "spec.size" in result.err
