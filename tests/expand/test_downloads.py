"""`--fetch` of other git repositories and of OCI artifacts."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.expand.source_server import LOGIN, SourceServer
from tests.expand.trees import (
    app,
    application,
    application_set,
    as_repository,
    figures,
    flux_source,
    kustomization,
    refusal,
    secret,
    write,
)
from tests.support import report, run

GIT = shutil.which("git")


@pytest.fixture
def server(tmp_path, monkeypatch, _in_a_repository):
    monkeypatch.setenv("PATH", str(Path(GIT).parent))
    for name in [name for name in os.environ if name.startswith("GIT_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path / "docker"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    with SourceServer(tmp_path / "served") as running:
        yield running
        running.shutdown()


def web(replicas, **fields):
    return {"k8s/web.yaml": app(replicas=replicas, namespace="shop", **fields)}


def sync(kind, url, **spec):
    pointer = kustomization("team", "./k8s", sourceRef={"kind": kind, "name": "team"})
    write({"sync.yaml": [flux_source(kind, "team", url=url, **spec), pointer]})


def pods():
    return figures([".", "--fetch"])["shop/web"][0]


def test_each_kind_of_revision(server):
    first = server.commit("team", web(1), "v1.0.0")
    server.commit("team", web(2), "v1.1.0")
    server.commit("team", web(3), "v2.0.0")
    server.commit("team", web(4))
    url = f"http://{server.host}/team"
    for ref, expected in (
        ({"branch": "main"}, 4),
        ({"tag": "v2.0.0"}, 3),
        ({"semver": "1.x"}, 2),
        ({"commit": first}, 1),
    ):
        sync("GitRepository", url, ref=ref)
        assert pods() == expected
    for revision, expected in (("HEAD", 4), ("1.*", 2), (first[:8], 1)):
        write({"sync.yaml": application("team", "k8s", repoURL=url, targetRevision=revision)})
        assert pods() == expected


def test_nothing_is_contacted_without_fetch(server):
    for kind, scheme in (("GitRepository", "http"), ("OCIRepository", "oci")):
        sync(kind, f"{scheme}://{server.host}/team")
        result = run("check", ".", "--strict")
        assert (result.code != 0, "--fetch" in result.out + result.err, server.asked) == (True, True, [])


def test_a_file_goes_by_its_url_and_nothing_is_left_behind(server, tmp_path):
    server.commit("team", web(1, memory="512m") | {"k8s/login.yaml": secret("login", password="swordfish")})
    sync("GitRepository", f"http://me:hunter2@{server.host}/team")
    answer = report("show", ".", "--fetch")
    assert answer["workloads"][0]["source"] == {"file": f"http://{server.host}/team//k8s/web.yaml", "line": 1}
    printed = "".join(run("check", ".", "--fetch", "-o", name).out for name in ("table", "json", "github", "sarif"))
    assert ("unit-slip" in printed, "hunter2" in printed, "temporary" in printed) == (True, False, False)
    kept = [path for name in ("temporary", "cache") for path in (tmp_path / name).rglob("*") if path.is_file()]
    assert [path for path in kept if b"swordfish" in path.read_bytes() or "temporary" in path.parts] == []


def test_a_tag_of_this_repository_is_fetched_and_a_branch_is_read_here(server):
    url = f"http://{server.host}/fleet"
    server.commit("fleet", web(1), "v1.0.0")
    as_repository(Path(), url)
    write(web(5))
    for revision, expected in (("v1.0.0", 1), ("develop", 5), ("v9.9.9", 5)):
        write({"sync/app.yaml": application("web", "k8s", repoURL=url, targetRevision=revision)})
        assert figures(["sync", "--fetch"])["shop/web"][0] == expected


def test_a_generator_reads_another_repository(server):
    url = f"http://{server.host}/team"
    server.commit("team", {"apps/a/web.yaml": app(), "apps/b/web.yaml": app()})
    template = application("{{path.basename}}", "{{path}}", namespace="{{path.basename}}", repoURL=url)
    write({"set.yaml": application_set([{"git": {"repoURL": url, "directories": [{"path": "apps/*"}]}}], template)})
    assert set(figures([".", "--fetch"])) == {"a/web", "b/web"}


def test_a_download_reaches_no_local_file(server, tmp_path):
    write({tmp_path / "own.yaml": app("own", namespace="shop")})
    (server.folder / "team/k8s").mkdir(parents=True)
    (server.folder / "team/k8s/link.yaml").symlink_to(tmp_path / "own.yaml")
    server.commit("team", web(1))
    sync("GitRepository", f"http://{server.host}/team")
    assert set(figures([".", "--fetch"])) == {"shop/web"}
    sync("GitRepository", (server.folder / "team").as_uri())
    assert "transport 'file' not allowed" in refusal(".", "--fetch", "--strict")


def test_a_repository_that_is_not_there(server):
    sync("GitRepository", f"http://me:hunter2@{server.host}/absent")
    said = refusal(".", "--fetch", "--strict")
    assert ("could not be fetched (repository" in said, "hunter2" in said) == (True, False)


def test_an_artifact_by_tag_range_and_digest(server):
    first, _ = server.push("team", "1.0.0", web(1))
    server.push("team", "1.2.0", web(2))
    server.push("team", "latest", web(3))
    url = f"oci://{server.host}/team"
    for ref, expected in (
        ({}, 3),
        ({"semver": "1.x"}, 2),
        ({"semver": "*", "semverFilter": r"\.0\."}, 1),
        ({"digest": first}, 1),
    ):
        sync("OCIRepository", url, ref=ref)
        assert pods() == expected
    write({"sync.yaml": application("team", "k8s", repoURL=url, targetRevision="1.2.0")})
    assert pods() == 2


def test_a_private_artifact_takes_the_login_of_docker(server, tmp_path, monkeypatch):
    server.push("private/team", "latest", web(2))
    sync("OCIRepository", f"oci://{server.host}/private/team")
    assert "the registry's login answers 401" in refusal(".", "--fetch", "--strict")
    write({tmp_path / "docker/config.json": f'{{"auths": {{"{server.host}": {{"auth": "{LOGIN}"}}}}}}'})
    assert pods() == 2
    helper = tmp_path / "bin/docker-credential-own"
    write({helper: """#!/bin/sh\necho '{"Username": "me", "Secret": "hunter2"}'\n"""})
    helper.chmod(0o755)
    monkeypatch.setenv("PATH", str(helper.parent))
    write({tmp_path / "docker/config.json": '{"credsStore": "own"}'})
    assert pods() == 2


def test_a_damaged_artifact_is_refused(server):
    _, layer = server.push("team", "latest", web(1))
    server.files[f"/v2/team/blobs/{layer}"] += b"more"
    sync("OCIRepository", f"oci://{server.host}/team")
    assert "has another digest" in refusal(".", "--fetch", "--strict")
    server.push("team", "latest", {"../outside.yaml": app()})
    assert "has a path that leaves it" in refusal(".", "--fetch", "--strict")
