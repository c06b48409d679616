"""Advice for an operator's Pods is tried with its new sizes."""

import pytest
import yaml

import podledger
from podledger.analysis.ledger.charges import Ledger
from podledger.analysis.scenario import Scenario
from podledger.api.objects import inventory
from podledger.model.history import History
from tests.operators.objects import asks, custom
from tests.operators.test_recorded import CASES
from tests.rightsize.histories import WEEK, advise, recommended, rules, series, shown
from tests.support import GI, MI, report, resource_quota

LIGHT = (0.1, 100 * MI)
"""It needs 103m and 112Mi."""


def test_advice_that_the_quota_would_refuse_is_held_back():
    prometheus = custom("Prometheus", resources=asks(cpu="100m", memory="1Gi"))
    used = {"StatefulSet/prometheus-x/prometheus": (2, 900 * MI)}
    roomy = advise(used, [prometheus, resource_quota({"requests.cpu": "9"})])
    assert recommended(roomy, "prometheus", "x")["requests"]["cpu"] > 2 and "advice-blocked" not in rules(roomy)
    assert "advice-blocked" in rules(advise(used, [prometheus, resource_quota({"requests.cpu": "1"})]))


def test_the_patch_sets_the_field_that_the_operator_reads():
    server = custom("Prometheus", resources=asks(cpu="1", memory="1Gi"))
    used = {f"StatefulSet/prometheus-x/{name}": LIGHT for name in ("prometheus", "config-reloader")}
    patch = yaml.safe_load(shown(used, server, "-o", "patch").out)
    assert patch["spec"] == {"resources": asks(cpu="103m", memory="112Mi")}
    # No field sizes the reloader, so it stays as it is.
    assert advise(used, server)["freed"]["requests"] == {"cpu": 0.897, "memory": 912 * MI}
    assert "config-reloader is the operator's own" in shown(used, server).out


def test_an_init_container_that_shares_the_field_does_not_keep_the_charge():
    database = custom("Cluster", instances=2, storage={"size": "1Gi"}, resources=asks(cpu="1", memory="1Gi"))
    assert advise({"Cluster/x/postgres": LIGHT}, database)["freed"]["requests"] == {"cpu": 1.794, "memory": 1824 * MI}
    hungry = {"Cluster/x/postgres": LIGHT, "Cluster/x/bootstrap-controller": (0.1, 500 * MI)}
    assert recommended(advise(hungry, database), "postgres", "x")["requests"]["memory"] == 560 * MI


def test_shards_that_share_a_field_get_no_patch():
    server = custom("Prometheus", shards=2, resources=asks(cpu="1", memory="1Gi"))
    assert shown({"StatefulSet/prometheus-x/prometheus": LIGHT}, server, "-o", "patch").out.startswith("# No patch")


def history_of_all(objects, cpu, memory):
    entries = Ledger(Scenario(inventory(objects), inventory(None), podledger.Target())).entries
    made = History(WEEK, "http://prometheus.example.invalid", tuple({entry.owner.namespace for entry in entries}))
    for entry in entries:
        for container in entry.spec.containers:
            seen = made.container(entry.controller.ref, container.name)
            seen.series, seen.pods = {"cpu": series(cpu), "memory": series(memory)}, 1
    return made


@pytest.mark.parametrize("used", [LIGHT, (6, 20 * GI)], ids=["lowered", "raised"])
def test_the_operators_rules_give_the_promised_pods_from_the_written_file(used, tmp_path):
    written = set()
    kafka = custom("Kafka", "bus", kafka={"rack": {"topologyKey": "zone"}})
    pool = custom("KafkaNodePool", labels={"strimzi.io/cluster": "bus"}, replicas=3, resources=asks(cpu="2"))
    for case in [*CASES, {"id": "strimzi", "objects": [kafka, pool]}]:
        file = tmp_path / f"{case['id']}.yaml"
        file.write_text(yaml.safe_dump_all(case["objects"]))
        promised = advise(history_of_all(case["objects"], *used), file, "--write")["workloads"]
        before, after = (
            {(row["name"], row["template"]): row["pod"]["requests"] for row in report("show", source)["workloads"]}
            for source in (case["objects"], file)
        )
        for advice in promised:
            key = advice["name"], advice["template"]
            assert after[key] == (advice["pod"]["recommended"]["requests"] if advice["written"] else before[key]), case[
                "id"
            ]
            written |= {advice["kind"]} if advice["written"] else set()
    assert written >= {"Prometheus", "Cluster", "KafkaNodePool", "RabbitmqCluster", "Elasticsearch", "RayCluster"}
