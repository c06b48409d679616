"""`--base` on overlays, Flux and Argo CD, with the real git, helm and kubectl."""

import os
from pathlib import Path

import pytest

from tests.checkouts import commit, enter_repository, git, write
from tests.support import kube_object, pod_spec, report, workload

URL = "https://example.invalid/shop/manifests.git"


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['KUBE_BIN']}{os.pathsep}{os.environ['PATH']}")
    enter_repository(tmp_path, monkeypatch)
    git("remote", "add", "origin", URL)


def app(name="web", memory="512Mi", replicas=1):
    return workload(name, pod_spec({"memory": memory}), replicas=replicas)


def flux(path):
    spec = {"path": path, "targetNamespace": "shop", "sourceRef": {"kind": "GitRepository", "name": "flux-system"}}
    return kube_object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps", "flux-system", spec=spec)


def argo(path):
    destination = {"server": "https://kubernetes.default.svc", "namespace": "shop"}
    spec = {"source": {"repoURL": URL, "path": path}, "destination": destination}
    return kube_object("argoproj.io/v1alpha1", "Application", "apps", "argocd", spec=spec)


def overlay(folder, replicas=1):
    write(
        f"{folder}/kustomization.yaml", {"resources": ["../../base"], "replicas": [{"name": "web", "count": replicas}]}
    )


def changes(*args):
    rows = report("diff", "--base", "HEAD", *args)["changes"]
    return [(row["after"] or row["before"])["environment"] or row["name"] for row in rows], [
        row["causes"] or row["change"] for row in rows
    ]


def new_errors(*args):
    answer = report("check", "--base", "HEAD", *args)
    errors = [finding for finding in answer["findings"] if finding["severity"] == "error"]
    return [(finding["environment"], finding["object"]["name"]) for finding in errors]


@pytest.mark.parametrize("pointer", [flux, argo])
def test_a_path_leads_to_where_the_revision_had_it(pointer, monkeypatch):
    write("clusters/of/europe/west/prod/apps.yaml", pointer("./apps"))
    write("apps/web.yaml", app(memory="512m"))
    commit()
    Path("apps").rename("services")
    write("clusters/of/europe/west/prod/apps.yaml", pointer("./services"))
    write("services/web.yaml", app(memory="512m", replicas=2))
    assert changes("clusters") == changes(".") == (["web"], [["replicas 1 to 2"]])
    write("services/api.yaml", app("api", memory="512m"))
    monkeypatch.chdir("clusters/of/europe/west/prod")
    assert new_errors(".") == [(None, "api")]


@pytest.fixture
def overlays():
    write("base/kustomization.yaml", {"resources": ["web.yaml"]})
    write("base/web.yaml", app(memory="512m"))
    overlay("overlays/prod", 3)
    overlay("overlays/staging")
    commit()


def test_each_environment_is_compared_with_itself(overlays):
    overlay("overlays/prod", 4)
    assert changes(".") == (["prod"], [["replicas 3 to 4"]])
    assert new_errors(".") == []


def test_an_old_finding_of_one_environment_excuses_none_in_a_new_one(overlays):
    overlay("overlays/canary", 2)
    assert new_errors(".") == [("canary", "web")]


def test_a_renamed_environment_is_followed(overlays):
    Path("overlays/prod").rename("overlays/production")
    overlay("overlays/production", 4)
    assert changes(".") == (["production", "staging"], [["replicas 3 to 4"], "unchanged"])
    assert new_errors(".") == []


def test_a_second_environment_leaves_the_first_as_it_was(overlays):
    git("rm", "-r", "overlays/staging")
    commit()
    overlay("overlays/staging")
    assert new_errors(".") == [("staging", "web")]


def test_what_is_excluded_is_excluded_on_both_sides(overlays):
    write("old/api.yaml", app("api"))
    commit()
    overlay("overlays/prod", 4)
    expected = (["web"], [["replicas 3 to 4"]])
    assert changes("overlays", "old", "--exclude", "overlays/staging", "--exclude", "old/api.yaml") == expected
    write("podledger.toml", 'exclude = ["overlays/staging", "old/"]\n')
    assert changes(".") == expected


def test_a_file_that_sets_a_value_is_read_as_it_was():
    write("chart/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n")
    write("chart/templates/web.yaml", app(memory="{{ .Values.memory }}"))
    write("memory.txt", "1Gi")
    commit()
    write("memory.txt", "2Gi")
    assert changes("chart", "--set-file", "memory=memory.txt") == (["web"], [["app: memory request 1Gi to 2Gi"]])
