"""`rightsize` against a real Prometheus, whose series have each of the traps that real clusters set."""

import base64
import shlex
import shutil
import subprocess
import threading
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import numpy as np
import pytest
import yaml

from podledger.model.inventory import Inventory
from tests.conformance.control_plane import program
from tests.conformance.prometheus import backfill, prometheus
from tests.conformance.usage_series import (
    DAY,
    END,
    HOUR,
    UNTIL,
    cgroup,
    gauge,
    kata_monitor,
    oom_killed,
    owned,
    sandboxed,
    scrapes,
    usage,
)
from tests.rightsize.histories import assumed, containers, recommended
from tests.support import MI, ROOT, by_name, container, node, pod_spec, report, run, runtime_class, workload

LARGE = {"cpu": "2", "memory": "2Gi"}
WHEN = ("--history", "1d", "--until", UNTIL)
ALL_DAY = scrapes(-DAY)


def shop():
    morning, evening = scrapes(-DAY, -12 * HOUR), scrapes(-12 * HOUR)
    # A Pod that is long dead had the peak, for one scrape between two steps.
    yield from owned("shop", morning, "web-old", "ReplicaSet/web-1", "Deployment/web")
    spike = morning[302]
    yield from usage("shop", "web-old", "app", morning, 0.5, lambda times: np.where(times == spike, 500, 200) * MI)
    # Two jobs scrape the next, which restarts, and has the series of its cgroup and of its pause container.
    yield from owned("shop", evening, "web-new", "ReplicaSet/web-2", "Deployment/web")
    for job in ("kubelet", "cadvisor"):
        for index, life in enumerate(np.array_split(evening, 3)):
            yield from usage("shop", "web-new", "app", life, 0.5, 300 * MI, job=job, id=f"/kubepods/{index}")
    yield from cgroup(evening, 0.6, 900 * MI, namespace="shop", pod="web-new")
    yield from cgroup(evening, 0.6, 900 * MI, namespace="shop", pod="web-new", image="pause")
    yield from usage("shop", "web-new", "POD", evening, 0.6, 900 * MI)
    yield from usage("shop", "web-new", "setup", evening[:1], 0.6, 900 * MI)

    for hour in range(1, 5):
        run_, job = scrapes(-hour * HOUR + 45 * hour)[:2], f"report-{hour}"
        yield from owned("shop", run_, f"{job}-a", f"Job/{job}", "CronJob/report")
        yield from usage("shop", f"{job}-a", "app", run_, 1, 100 * MI)

    yield from owned("shop", ALL_DAY, "db-0", "StatefulSet/db")
    yield from usage("shop", "db-0", "app", ALL_DAY, 0.1, 300 * MI)
    yield from oom_killed("shop", "db-0", "app", morning, 400 * MI)


def sandboxes():
    hours = scrapes(-7 * HOUR)
    for index in range(3):
        for name in ("gvisor", "kata", "plain"):
            yield from owned("boxes", hours, f"{name}-{index}", f"StatefulSet/{name}")
            yield from sandboxed("boxes", f"{name}-{index}", hours, name)
            yield from cgroup(hours, 0.3, (200 + 50 * index) * MI, namespace="boxes", pod=f"{name}-{index}")
        yield from usage("boxes", f"gvisor-{index}", "app", hours, 0, 0)
        yield from usage("boxes", f"plain-{index}", "app", hours, 0.2, 100 * MI)
        yield from cgroup(hours, 0, MI, namespace="boxes", pod=f"plain-{index}", image="pause")
        wrapped = lambda times: np.where(times % 600 < 120, 2.0**64, 150 * MI)  # noqa: E731
        yield from kata_monitor("boxes", f"kata-{index}", hours, 5, wrapped)


def others():
    yield from cgroup(ALL_DAY, 1.5, 5000 * MI, id="/", node="n1")
    yield from cgroup(ALL_DAY, 1.2, 4000 * MI, id="/kubepods.slice", node="n1")
    yield from usage("seldom", "web-7d9f8-x7k2p", "app", scrapes(-DAY, every=300), 0.5, 100 * MI)
    for cluster, cores in (("east", 0.2), ("west", 0.9)):
        labels = {"namespace": "twice", "pod": "web-7d9f8-x7k2p", "cluster": cluster}
        yield from cgroup(ALL_DAY, cores, 100 * MI, container="app", **labels)
        yield from gauge("kube_pod_owner", ALL_DAY, owner_kind="ReplicaSet", owner_name="web-7d9f8", **labels)


def troubles():
    """Each is a StatefulSet of one Pod that uses 100m and 100Mi for four days."""
    days = scrapes(-4 * DAY, every=120)
    seldom = days[::2]
    for name in ("well", "old-kill", "undated-kill", "new-kill", "restarts", "unready", "scaled"):
        yield from owned("ward", days[::15], f"{name}-0", f"StatefulSet/{name}")
        yield from usage("ward", f"{name}-0", "app", days, 0.1, 100 * MI)

    def status(metric, pod, amount):
        labels = {"namespace": "ward", "pod": f"{pod}-0", "container": "app"}
        return gauge(f"kube_pod_container_status_{metric}", seldom, amount, **labels)

    for name in ("old-kill", "undated-kill", "new-kill"):
        yield from oom_killed("ward", f"{name}-0", "app", days[::15], 1024 * MI)
    yield from status("last_terminated_timestamp", "old-kill", END - 90 * DAY)
    yield from status("restarts_total", "undated-kill", 1)
    yield from status("last_terminated_timestamp", "new-kill", lambda times: END - np.where(times < -DAY, 90, 1) * DAY)
    yield from status("restarts_total", "restarts", lambda times: (times + 4 * DAY) // HOUR)
    yield from status("restarts_total", "well", 40)
    yield from status("ready", "well", lambda times: 1 * (times < -HOUR))
    yield from status("ready", "unready", 0)

    scaler = {"namespace": "ward", "horizontalpodautoscaler": "any"}
    target = {"scaletargetref_kind": "StatefulSet", "scaletargetref_name": "scaled"}
    metric = {"metric_name": "memory", "metric_target_type": "utilization"}
    yield from gauge("kube_horizontalpodautoscaler_info", days[-30:], **scaler, **target)
    yield from gauge("kube_horizontalpodautoscaler_spec_target_metric", days[-30:], 80, **scaler, **metric)

    # One uses 800m between two scrapes of its start, and one 15 seconds of cpu before the first.
    later = days[100:]
    yield from usage(
        "ward", "burst-0", "app", later, lambda times: np.where(times == later[1], 0.8, 0.1), MI, used_before=1
    )
    yield from usage("ward", "early-0", "app", later, 0.1, MI, used_before=15)
    for tenant, pod in (("a", "busy-0"), ("b", "idle-0")):
        yield from usage("tenants", pod, "app", days[-100:], 0.1, MI, tenant_id=tenant)


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prometheus")
    backfill(folder, [*shop(), *sandboxes(), *others(), *troubles()])
    return folder


@pytest.fixture(scope="module")
def server(database):
    with prometheus(database) as running:
        yield ("--prometheus", running.url, *WHEN)


SHOP = [
    workload("web", pod_spec(LARGE, initContainers=[container("setup", LARGE)]), namespace="shop"),
    workload("report", pod_spec(LARGE), kind="CronJob", namespace="shop"),
    workload("db", pod_spec({"cpu": "2"}, {"memory": "450Mi"}), kind="StatefulSet", namespace="shop"),
]


@pytest.fixture(scope="module")
def answer(server):
    return report("rightsize", SHOP, *server)


def test_nothing_is_counted_twice_and_no_peak_is_missed(answer):
    assert recommended(answer)["requests"] == {"cpu": 0.515, "memory": 560 * MI}
    assert answer["complete"]


def test_an_init_container_that_was_scraped_once_has_no_advice(answer):
    setup = containers(answer)["setup"]
    assert (setup["recommended"], "cpu: no data" in setup["reason"]) == (None, True)


def test_the_cpu_of_a_short_job_is_not_thinned_out(answer):
    assert by_name(containers(answer, "report")["app"]["resources"])["cpu"]["seen"]["p95"] == 1


def test_an_oom_kill_counts_at_the_limit_of_that_time(answer):
    assert recommended(answer, name="db")["limits"] == {"memory": 500 * MI}


@pytest.fixture(scope="module")
def ward(server):
    names = ("well", "old-kill", "undated-kill", "new-kill", "restarts", "unready", "scaled", "burst", "early")
    spec = pod_spec(None, {"cpu": "2", "memory": "1Gi"})
    objects = [workload(name, spec, kind="StatefulSet", namespace="ward") for name in names]
    return report("rightsize", objects, *server, "--history", "4d")


@pytest.mark.parametrize(
    ("name", "mebibytes", "says"),
    [
        ("well", 112, "no start-up was seen"),
        ("old-kill", 1024, "OOM-killed before this history"),
        ("undated-kill", 1024, "OOM-killed before this history"),
        ("new-kill", 1280, ""),
        ("restarts", 1024, "keeps restarting"),
        ("unready", 1024, "never ready"),
        ("scaled", 1024, "autoscaler that is not in the input"),
    ],
)
def test_a_limit_goes_by_how_well_its_container_ran(ward, name, mebibytes, says):
    assert recommended(ward, name=name)["limits"] == {"cpu": 2, "memory": mebibytes * MI}
    assert says in containers(ward, name)["app"]["reason"]


@pytest.mark.parametrize(("name", "cpu"), [("burst", 0.896), ("early", 0.56)])
def test_a_cpu_limit_holds_the_start_up(ward, name, cpu):
    assert recommended(ward, name=name)["limits"]["cpu"] == cpu


def test_the_tenants_of_one_store_are_not_mixed(server):
    result = run("rightsize", workload(namespace="tenants"), *server)
    assert (result.code, "--match tenant_id=a" in result.err) == (2, True)


def test_a_server_with_low_limits_gives_the_same_answer(answer, database, tmp_path):
    with prometheus(shutil.copytree(database, tmp_path / "copy"), "--query.max-samples=400") as limited:
        split = report("rightsize", SHOP, "--prometheus", limited.url, *WHEN)
    assert split["complete"]
    assert [each["containers"] for each in split["workloads"]] == [each["containers"] for each in answer["workloads"]]


def test_a_history_of_more_steps_than_one_query_may_have(answer, server):
    long = report("rightsize", SHOP, *server, "--history", "60d")
    assert (long["complete"], recommended(long)) == (True, recommended(answer))


def test_scrapes_five_minutes_apart_and_no_kube_state_metrics(server):
    answer = report("rightsize", workload(spec=pod_spec(LARGE), namespace="seldom"), *server)
    assert recommended(answer)["requests"] == {"cpu": 0.515, "memory": 112 * MI}
    assert {"series-missing", "owner-by-name"} <= assumed(answer)


def test_two_clusters_in_one_store_need_a_matcher(server):
    web = workload(spec=pod_spec(LARGE), namespace="twice")
    result = run("rightsize", web, *server)
    assert (result.code, "--match cluster=east" in result.err) == (2, True)
    assert recommended(report("rightsize", web, *server, "--match", "cluster=east"))["requests"]["cpu"] == 0.206


def test_overhead_and_reservations_are_measured_where_the_series_can_tell(server):
    objects = [node()]
    for name in ("gvisor", "kata", "plain"):
        spec = pod_spec({"cpu": "100m"}, runtimeClassName=name)
        objects += [workload(name, spec, kind="StatefulSet", namespace="boxes"), runtime_class(name, {"memory": "1Mi"})]
    answer = report("rightsize", objects, *server)
    measured = {each["name"]: each["measured"] for each in answer["runtimeClasses"]}
    assert measured["gvisor"] == []
    assert "sandbox" in containers(answer, "gvisor")["app"]["reason"]
    assert by_name(answer["workloads"])["gvisor"]["wholePod"]["memory"] == 336 * MI

    def spread(name, position):
        return [measured[name][position][key] for key in ("least", "median", "most")]

    assert spread("plain", 0) == pytest.approx([0.1] * 3, abs=0.002)
    assert spread("plain", 1) == pytest.approx([100 * MI, 150 * MI, 200 * MI], rel=0.01)
    assert spread("kata", 0) == pytest.approx([0.05] * 3, abs=0.002)
    assert spread("kata", 1) == pytest.approx([150 * MI] * 3, rel=0.01)
    assert [(row["resource"], row["peak"]) for row in answer["reservations"]] == [("cpu", 0.3), ("memory", 1000 * MI)]


def test_diff_confirms_what_write_promised(server, tmp_path):
    old, new = tmp_path / "old.yaml", tmp_path / "new.yaml"
    for file in (old, new):
        file.write_text(yaml.safe_dump_all(SHOP))
    promised = by_name(report("rightsize", new, *server, "--write")["workloads"])
    changes = report("diff", old, new)["changes"]
    assert len(changes) == 3
    for change in changes:
        assert change["after"]["pod"]["requests"] == promised[change["name"]]["pod"]["recommended"]["requests"]


EXAMPLE = ROOT / "examples/rightsize"


def _sizes(text):
    """Of each workload, and each autoscaler's metrics."""
    shown = report("show", "-", stdin=text)["workloads"]
    scalers = [each["spec"]["metrics"] for each in yaml.safe_load_all(text) if "metrics" in each.get("spec", ())]
    return {each["name"]: each["pod"] for each in shown}, scalers


@pytest.fixture
def patched(tmp_path):
    """The example's patches, and the sizes that --write gives."""
    written = shutil.copy(EXAMPLE / "shop.yaml", tmp_path / "written.yaml")
    result = run("rightsize", written, "--load", EXAMPLE / "history.json", "--write", "-o", "patch")
    return result.out, _sizes(written.read_text())


def test_kustomize_takes_the_patches(patched, tmp_path):
    shutil.copy(EXAMPLE / "shop.yaml", tmp_path)
    (tmp_path / "sizes.yaml").write_text(patched[0])
    (tmp_path / "kustomization.yaml").write_text("resources: [shop.yaml]\npatches: [{path: sizes.yaml}]\n")
    built = subprocess.run([program("kubectl"), "kustomize", tmp_path], capture_output=True, text=True, check=True)
    assert _sizes(built.stdout) == patched[1]


def test_the_api_server_takes_the_kubectl_commands(patched, plane):
    def kubectl(*args):
        command = [program("kubectl"), "--kubeconfig", plane.kubeconfig, *args]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    plane.namespace("shop")
    kubectl("apply", "-f", EXAMPLE / "shop.yaml")
    for line in patched[0].splitlines():
        if line.startswith("# kubectl "):
            kubectl(*shlex.split(line)[2:])
    items = yaml.safe_load(kubectl("get", "deploy,sts,hpa,runtimeclass", "-n", "shop", "-o", "yaml"))["items"]
    assert _sizes(yaml.safe_dump_all(items)) == patched[1]


def test_a_private_ca_is_trusted_only_when_it_is_given(plane):
    """The API server has such a certificate, and has no /api/v1/query_range."""
    authority = yaml.safe_load(plane.kubeconfig.read_text())["clusters"][0]["cluster"]["certificate-authority-data"]
    (plane.folder / "ca.pem").write_bytes(base64.b64decode(authority))
    assert "not trusted" in run("rightsize", SHOP, "--prometheus", plane.url).err
    assert "HTTP 403" in run("rightsize", SHOP, "--prometheus", plane.url, "--ca-file", plane.folder / "ca.pem").err


def test_a_service_is_reached_through_kubectl(answer, database, tmp_path, monkeypatch):
    """The real API server proxies to no loopback address, so a stand-in has that part."""
    prefix, refused = "/api/v1/namespaces/monitoring/services/prometheus:9090/proxy", []

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            with closing(HTTPConnection(urlsplit(limited.url).netloc)) as connection:
                connection.request("GET", self.path.removeprefix(prefix))
                reply = connection.getresponse()
                refused.append(reply.status == 422)
                self.send_response(reply.status)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(reply.read())

        def log_message(self, *_):
            pass

    with (
        prometheus(shutil.copytree(database, tmp_path / "copy"), "--query.max-samples=400") as limited,
        ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy,
    ):
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("PATH", str(program("kubectl").parent))
        # Only the listing of the cluster is left out.
        monkeypatch.setattr("podledger.inputs.cluster.listing.read_cluster", lambda *_: Inventory())
        cluster = {"name": "test", "cluster": {"server": f"http://127.0.0.1:{proxy.server_port}"}}
        context = {"name": "test", "context": {"cluster": "test"}}
        config = tmp_path / "kubeconfig"
        config.write_text(yaml.safe_dump({"clusters": [cluster], "contexts": [context], "current-context": "test"}))
        try:
            flags = ("--cluster", "--kubeconfig", config, "--prometheus-service", "monitoring/prometheus:9090")
            through = report("rightsize", SHOP, *flags, *WHEN)
        finally:
            proxy.shutdown()
    assert any(refused)
    assert (through["complete"], recommended(through)) == (True, recommended(answer))
