"""Neither the cache nor skipping what a change does not touch alters an answer. With the real helm and kubectl."""

import base64
import json
import os
import re
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

from podledger.inputs.system import programs
from podledger.inputs.system.cache_folder import cache_folder
from podledger.workspace import base
from tests.checkouts import commit, enter_repository, git, write
from tests.expand import trees
from tests.fleet import LAYOUTS, PASSWORD, URL, own_file, write_fleet
from tests.support import report, resource_quota, run

ENVIRONMENTS = ("staging", "production")


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    folders = [os.environ["KUBE_BIN"], str(Path(os.environ["HELMFILE"]).parent), os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(folders))
    enter_repository(tmp_path, monkeypatch)
    git("remote", "add", "origin", URL)


@pytest.fixture
def renders(monkeypatch):
    """The calls that render."""
    calls, real = [], programs.output_of

    def counting(command, *rest):
        if command[1] != "version":
            calls.append(command)
        return real(command, *rest)

    monkeypatch.setattr(programs, "output_of", counting)
    return calls


def edit(name, old, new):
    assert old in Path(name).read_text()
    Path(name).write_text(Path(name).read_text().replace(old, new))


def kept():
    return b"".join(zlib.decompress(file.read_bytes()[32:]) for file in cache_folder("rendered").iterdir())


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_cached_run_renders_nothing_and_says_the_same(layout, renders):
    write_fleet(".", layout, 2, ENVIRONMENTS)
    uncached = report("show", ".", "--no-cache")
    assert not cache_folder("rendered").exists()
    assert sorted((each["environment"], each["name"]) for each in uncached["workloads"]) == [
        (stage, name) for stage in sorted(ENVIRONMENTS) for name in ("app0", "app1")
    ]
    assert report("show", ".") == uncached
    renders.clear()
    assert (report("show", "."), renders) == (uncached, [])
    assert PASSWORD.encode() not in kept() and base64.b64encode(PASSWORD.encode()) not in kept()
    edit("apps/app1/base/app.yaml", "100m", "300m")
    if layout != "overlays":
        edit("charts/app0/templates/app.yaml", "100m", "300m")
    changed = [each["pod"]["requests"]["cpu"] for each in report("show", ".")["workloads"]]
    assert changed == [0.1 if layout == "overlays" else 0.3, 0.3] * 2


def test_runs_side_by_side_share_a_cache():
    write_fleet(".", "argo", 2, ENVIRONMENTS)
    command = [sys.executable, "-m", "podledger", "show", ".", "-o", "json"]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
    answers = [json.loads(process.communicate()[0]) for process in processes]
    assert answers == [report("show", ".", "--no-cache")] * 3


def test_a_secret_that_a_release_needs_is_rendered_again():
    values = trees.secret("sizes", "shop", **{"values.yaml": "replicas: 7"})
    release = trees.helm_release(valuesFrom=[{"kind": "Secret", "name": "sizes"}])
    trees.write(trees.chart("charts/app") | {"shop/all.yaml": [values, release]})
    trees.write({"shop/kustomization.yaml": {"resources": ["all.yaml"]}})
    assert [trees.figures(".") for _ in range(2)] == [{"shop/api-web": (7, 0.1)}] * 2
    assert b"replicas: 7\n  " not in kept().replace(b"spec:\n  replicas: 7", b"")


def test_a_chart_that_renders_by_chance_is_not_kept():
    trees.write(trees.chart("chart", template=trees.TEMPLATE.replace("-web", "-{{ randAlpha 8 | lower }}")))
    assert trees.figures(".") != trees.figures(".")


def slip_in_one(layout):
    file = own_file(1, "production", layout)
    patch = '[{"op": "add", "path": "/spec/template/spec/containers/0/resources/requests/memory", "value": "1m"}]'
    write(file, Path(file).read_text() + f"patches:\n- {{target: {{kind: Deployment}}, patch: '{patch}'}}\n")


CHANGES = {
    "one overlay": (slip_in_one, {"production"}),
    "a base": (lambda layout: edit("apps/app1/base/app.yaml", "128Mi", "128m"), set(ENVIRONMENTS)),
    "a file that is gone": (lambda layout: Path("apps/app1/base/app.yaml").unlink(), set(ENVIRONMENTS)),
    "the README": (lambda layout: write("README.md", "# Ours\n"), set()),
    "one values file": (lambda layout: edit(own_file(0, "staging", layout), "256Mi", "256m"), {"staging"}),
    "a template": (lambda layout: edit("charts/app0/templates/app.yaml", "100m", "100Mi"), set(ENVIRONMENTS)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_base_gives_the_verdict_that_judging_everything_would(layout, renders, monkeypatch):
    write_fleet(".", layout, 2, ENVIRONMENTS)
    write("quota.json", resource_quota({"pods": 1}, namespace="team1"))  # an old finding, everywhere
    commit()

    def verdict(command):
        answer = report(command, ".", "--base", "HEAD")
        changes = [each for each in answer.get("changes", ()) if each["change"] != "unchanged"]
        return answer.get("failed"), answer["findings"], changes

    for name, (change, touched) in list(CHANGES.items())[: 4 if layout == "overlays" else None]:
        change(layout)
        answer = report("check", ".", "--base", "HEAD")
        assert {each["environment"] for each in answer["findings"] if each["severity"] == "error"} >= touched, name
        if name != "a file that is gone":
            assert {each["name"] for each in answer.get("environments", ())} == touched, name
        focused = [verdict("check"), verdict("diff")]
        with monkeypatch.context() as patched:
            patched.setattr(base, "_change", lambda *_: None)
            assert [verdict("check"), verdict("diff")] == focused, name
        git("checkout", ".")


def test_base_renders_one_environment_and_the_old_side_of_one_application(renders):
    write_fleet(".", "argo", 4, ENVIRONMENTS)
    commit()
    edit(own_file(0, "production", "argo"), "256Mi", "512Mi")
    for file in Path().glob("**/*.yaml"):  # as in a checkout that was copied
        os.utime(file, (1, 1))
    assert (run("check", ".", "--base", "HEAD", "--no-cache").code, len(renders)) == (0, 4 + 1)


def test_base_sees_a_document_that_a_manifest_takes_in(renders):
    write_fleet(".", "overlays", 1, ENVIRONMENTS)
    generator = [{"name": "help", "files": ["../../../docs/help.md"]}]
    trees.write({"apps/app0/base/kustomization.yaml": {"resources": ["app.yaml"], "configMapGenerator": generator}})
    write("docs/help.md", "old")
    commit()
    write("README.md", "new")
    assert ("nothing that is deployed" in run("check", ".", "--base", "HEAD").out, renders) == (True, [])
    write("docs/help.md", "new")
    assert len(report("check", ".", "--base", "HEAD")["environments"]) == 2


def test_base_sees_a_manifest_that_git_ignores():
    write_fleet(".", "overlays", 1, ENVIRONMENTS)
    write(".gitignore", "generated/\n")
    commit()
    trees.write({"generated/api.yaml": trees.app("api", memory="512m")})
    assert run("check", ".", "--base", "HEAD").code == 1


def test_an_old_release_that_is_not_at_hand_fails_only_when_the_change_touches_it():
    def release(version, replicas):
        source = {"kind": "HelmRepository", "name": "charts"}
        chart = {"spec": {"chart": "redis", "version": version, "sourceRef": source}}
        trees.write({"apps/redis.yaml": trees.helm_release("redis", None, chart=chart, values={"replicas": replicas})})

    release("1.0.0", 1)
    trees.write({"clusters/a/sync.yaml": trees.kustomization("apps", "./apps")})
    trees.write({"apps/web.yaml": trees.app(namespace="shop")})
    commit()
    trees.write({"apps/web.yaml": trees.app(namespace="shop", replicas=2)})
    for version, replicas, status in (("1.0.0", 1, 0), ("1.0.0", 9, 1), ("2.0.0", 1, 1)):
        release(version, replicas)
        assert [run(command, ".", "--base", "HEAD").code for command in ("check", "diff")] == [status] * 2


def test_a_values_file_is_an_environment_and_a_finding_points_into_it():
    write_fleet(".", "app-of-apps", 1, ENVIRONMENTS)
    edit("root/templates/applications.yaml", "      valueFiles:\n      - {{ .values }}", "      values: |\nVALUES")
    edit("root/templates/applications.yaml", "VALUES", "        {{- toYaml (.own | default dict) | nindent 8 }}")
    entries = [{"name": name, "namespace": "a", "path": "charts/app0", "values": "yes"} for name in ("one", "two")]
    entries = [entry | {"own": {"memory": "512m"}} for entry in entries]
    trees.write({"root/values-production.yaml": {"applications": entries}})
    lines = Path("root/values-production.yaml").read_text().splitlines()
    assert [
        (each["object"]["name"], each["source"]["file"], each["source"]["line"])
        for each in report("check", ".")["findings"]
    ] == [
        (name, "root/values-production.yaml", number)
        for name, number in zip(("one", "two"), (n for n, line in enumerate(lines, 1) if "512m" in line), strict=True)
    ]


def test_no_message_names_a_folder_of_this_machine():
    write_fleet(".", "flux", 2, ["production"])
    edit("apps/app1/base/kustomization.yaml", "app.yaml", "absent.yaml")
    write("charts/app0/values.yaml", "a: [\n")
    edit("apps/app1/base/kustomization.yaml", "- absent", "- secret.yaml\n- absent")
    trees.write({"apps/app1/base/secret.yaml": trees.secret("db", folder="apps", user="app1")})
    printed = run("check", ".", "-o", "json").out
    assert (printed.count('"rule": "not-rendered"'), "apps/app1/base/absent.yaml" in printed) == (2, True)
    assert not re.search(r"""[\s'"]/\w|podledger-|hidden""", printed)


HELMFILE = """\
environments:
  staging: {values: [{count: 1}]}
  production: {values: [{count: 4}]}
---
releases:
- {name: web, namespace: shop, chart: ./app, values: [{replicas: {{ .Values.count }} }]}
- {name: job, namespace: tools, chart: ./app, installed: {{ eq .Environment.Name "production" }} }
- {name: cache, namespace: shop, chart: far/redis, version: 1.0.0}
"""


def test_helmfile_by_environment_with_each_release_in_its_namespace():
    trees.write(trees.chart("app") | {"helmfile.yaml.gotmpl": HELMFILE})
    assert (trees.figures("."), "--allow-commands" in trees.not_rendered()) == ({}, True)
    assert trees.figures([".", "--allow-commands"]) == {
        "staging shop/web-web": (1, 0.1),
        "production shop/web-web": (4, 0.1),
        "production tools/job-web": (1, 0.1),
    }
    assert "far/redis 1.0.0 is not at hand; add --fetch" in trees.not_rendered(".", "--allow-commands")
