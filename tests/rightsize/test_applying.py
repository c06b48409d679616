"""`--write`, `-o patch`, and the file of `--save`."""

import json
import shutil

import pytest
import yaml

import podledger
from tests.rightsize.histories import advise, history, rules, shown
from tests.rightsize.test_holding import LARGE, LIGHT, hpa, utilization
from tests.support import MI, ROOT, by_name, kube_object, pod_spec, report, run, workload

EXAMPLE = ROOT / "examples/rightsize"
WEB = """\
# The shop's front.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      containers:
      - name: app  # ünïcode
        resources:
          requests:
            cpu: "1"     # a guess
            memory: 1Gi
"""
ADVISED = WEB.replace('"1"', '"103m"').replace("1Gi", "112Mi")
OTHER = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\ndata: {cpu: '1'}\n"


def test_diff_confirms_what_write_promised(tmp_path):
    old, new = EXAMPLE / "shop.yaml", shutil.copy(EXAMPLE / "shop.yaml", tmp_path)
    promised = report("rightsize", new, "--load", EXAMPLE / "history.json", "--write")
    changes = by_name(report("diff", old, new)["changes"])
    assert {name for name, change in changes.items() if change["change"] == "changed"} == {"web", "api", "db"}
    for advice in promised["workloads"]:
        change = changes[advice["name"]]
        before, after = (change[side]["steady"]["requests"] for side in ("before", "after"))
        assert {name: before[name] - after[name] for name in before} == pytest.approx(advice["freed"])
        assert change["after"]["qosClass"] == change["before"]["qosClass"]
        assert (change["rollout"] or {}).get("verdict") == (advice["rollout"] or {}).get("verdict")
    again = report("rightsize", new, "--load", EXAMPLE / "history.json", "--write")
    assert not any(advice["written"] for advice in again["workloads"])


@pytest.mark.parametrize(
    "form",
    [
        lambda text: text.encode(),
        lambda text: f"{OTHER}--- # next\n{text}---\n".replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: f"---\n{text}\n\n---\n{OTHER}".encode("utf-16"),
        lambda text: text.rstrip().encode(),
    ],
)
def test_only_the_values_change(form, tmp_path):
    real, link = tmp_path / "real.yaml", tmp_path / "link.yaml"
    real.write_bytes(form(WEB))
    real.chmod(0o640)
    link.symlink_to(real)
    assert advise(LIGHT, link, "--write")["workloads"][0]["written"]
    assert real.read_bytes() == form(ADVISED)
    assert (link.is_symlink(), real.stat().st_mode & 0o777, len(list(tmp_path.iterdir()))) == (True, 0o640, 2)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (WEB.replace("requests:", "requests: &size") + "          limits: *size\n", "anchor"),
        ("# Source: shop/templates/web.yaml\n" + WEB, "chart"),
        (WEB.replace("{name: web}", "{name: web, uid: abc}"), "no manifest"),
    ],
)
def test_what_is_no_plain_manifest_gets_the_advice_instead(text, says, tmp_path):
    file = tmp_path / "web.yaml"
    file.write_text(text)
    answer = advise(LIGHT, file, "--write")
    assert file.read_text() == text
    assert rules(answer) == ["advice-not-written"]
    assert says in answer["findings"][0]["message"]
    assert answer["workloads"][0]["containers"][0]["recommended"]["requests"]["memory"] == 112 * MI


def test_a_workload_is_not_written_without_its_autoscaler(tmp_path):
    file, state = tmp_path / "web.yaml", tmp_path / "hpa.json"
    file.write_text(WEB)
    state.write_text(json.dumps(hpa(utilization(60))))
    assert rules(advise(LIGHT, file, "--state", state, "--write")) == ["advice-not-written"]
    assert (file.read_text(), state.read_text()) == (WEB, json.dumps(hpa(utilization(60))))


def test_nothing_is_written_from_a_partial_history(tmp_path):
    file = tmp_path / "web.yaml"
    file.write_text(WEB)
    assert shown(history(LIGHT, gaps=["a store is down"]), file, "--write").code == 2
    assert file.read_text() == WEB


def test_a_full_disk_changes_no_file(tmp_path, monkeypatch):
    used = LIGHT | {"Deployment/api/app": LIGHT["app"]}
    texts = {tmp_path / "web.yaml": WEB, tmp_path / "api.yaml": WEB.replace("web", "api")}
    for file, text in texts.items():
        file.write_text(text)

    def fsync(_):
        if len(list(tmp_path.iterdir())) == 4:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", fsync)
    result = shown(used, tmp_path, "--write")
    assert (result.code, "No space left" in result.err) == (2, True)
    assert {file: file.read_text() for file in tmp_path.iterdir()} == texts


def test_a_patch_names_its_containers_and_repeats_an_autoscalers_other_metrics():
    external = {"type": "External", "external": {"metric": {"name": "queue"}}}
    out = shown(LIGHT, [workload(spec=pod_spec(LARGE)), hpa(external, utilization(60))], "-o", "patch").out
    web, scaler = yaml.safe_load_all(out)
    app = {"name": "app", "resources": {"requests": {"cpu": "600m", "memory": "112Mi"}}}
    assert (web["metadata"], web["spec"]) == ({"name": "web"}, {"template": {"spec": {"containers": [app]}}})
    assert scaler["spec"] == {"metrics": [external, utilization(100)]}


@pytest.mark.parametrize(("others", "documents"), [([], 2), ([{"type": "External"}], 0)])
def test_a_snapshot_is_never_edited_and_gives_no_patch_that_would_lose_a_metric(others, documents, tmp_path):
    file = tmp_path / "snapshot.json"
    run("snapshot", "--state", [workload(spec=pod_spec(LARGE)), hpa(*others, utilization(60))], "--to", file)
    before = file.read_bytes()
    out = shown(LIGHT, file, "-o", "patch", "--write").out
    assert (len(list(yaml.safe_load_all(out))), out.count("# kubectl patch")) == (documents, 2)
    assert file.read_bytes() == before


def test_a_rollout_is_sized_in_the_deployment_that_it_refers_to(tmp_path):
    file = tmp_path / "web.yaml"
    spec = {"replicas": 3, "workloadRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}}
    rollout = json.dumps(kube_object("argoproj.io/v1alpha1", "Rollout", "web", spec=spec))
    file.write_text(f"{WEB}---\n{rollout}\n")
    answer = advise({"Rollout/web/app": LIGHT["app"]}, file, "--write")
    assert answer["freed"]["requests"]["cpu"] == 2.691
    assert file.read_text() == f"{ADVISED}---\n{rollout}\n"


@pytest.mark.parametrize(
    ("edit", "says"),
    [
        (('"podledgerHistory":1', '"podledgerHistory":2'), "upgrade podledger"),
        (('"podledgerHistory"', '"other"'), "no saved history"),
        (('"steps":2016', '"steps":20'), "damaged"),
        (('"counts":[', '"counts":[1000'), "damaged"),
        (('"containers":[', '"containers":'), "damaged"),
    ],
)
def test_a_bad_history_is_an_error(edit, says, tmp_path):
    file = tmp_path / "history.json"
    file.write_text((EXAMPLE / "history.json").read_text().replace(*edit))
    result = run("rightsize", EXAMPLE / "shop.yaml", "--load", file)
    assert (result.code, says in result.err) == (2, True)


def test_a_history_of_other_namespaces_makes_the_report_incomplete():
    assert not report("rightsize", workload(), "--load", EXAMPLE / "history.json")["complete"]


def test_the_library_names_and_writes_as_the_command_does(tmp_path):
    ours, theirs = (shutil.copy(EXAMPLE / "shop.yaml", tmp_path / name) for name in ("ours.yaml", "theirs.yaml"))
    result = podledger.rightsize(ours, load=EXAMPLE / "history.json", names=["deploy/api", "db"], write=True)
    run("rightsize", theirs, "--load", EXAMPLE / "history.json", "--name", "api", "--name", "sts/db", "--write")
    assert {each.name: each.written for each in result.workloads} == {"api": True, "db": True}
    assert ours.read_text() == theirs.read_text() != (EXAMPLE / "shop.yaml").read_text()


def test_the_library_writes_no_object_that_is_in_no_file(tmp_path):
    objects = list(yaml.safe_load_all((EXAMPLE / "shop.yaml").read_text()))
    result = podledger.rightsize(objects, load=EXAMPLE / "history.json", names="api", write=True)
    assert [each.written for each in result.workloads] == [False]
    assert "advice-not-written" in [finding.rule for finding in result.findings]
