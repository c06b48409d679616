"""`check --comment`: one run gives the verdict of `check` and `diff`, and a comment about the change alone."""

from pathlib import Path

import pytest

from tests.checkouts import commit, enter_repository, write
from tests.rollout.changes import app, retagged
from tests.support import kube_object, pod, resource_quota, run


@pytest.fixture(autouse=True)
def _repository(tmp_path, monkeypatch):
    """It has an old finding, and an assumption about something else."""
    enter_repository(tmp_path, monkeypatch)
    write("web.yaml", app())
    write("old.yaml", pod("old", {"memory": "512m"}, namespace="other"))
    write("odd.yaml", kube_object("example.com/v1", "Gadget", "odd", "other", spec={"replicas": 2}))
    commit()


def review(*args):
    result = run("check", ".", "--base", "HEAD", "--comment", "../comment.md", *args)
    assert result.code in (0, 1), result.err
    return result.code, Path("../comment.md").read_text()


def test_it_has_the_change_and_nothing_that_was_there_before():
    assert review() == (0, "")
    write("web.yaml", app("400m"))
    code, comment = review()
    assert (code, "500m to 400m" in comment) == (0, True)
    assert [word for word in ("512m", "Gadget", "odd", "error") if word in comment] == []


def test_a_new_finding_is_said_even_if_no_workload_changes():
    write("quota.yaml", resource_quota({"requests.cpu": "1"}))
    code, comment = review()
    assert (code, "quota-exceeded" in comment, "512m" in comment) == (1, True, False)


def test_a_change_to_a_workload_that_could_not_roll_before_either_fails():
    write("quota.yaml", resource_quota({"requests.cpu": "1500m"}))
    commit()
    write("web.yaml", retagged(app()))
    assert run("check", ".", "--base", "HEAD").code == 0
    code, comment = review()
    assert (code, comment.count("`rollout-stalls`")) == (1, 1)


def test_only_the_environments_that_change_are_shown():
    Path("web.yaml").unlink()
    for name in ("staging", "production", "retired"):
        write(f"{name}/web.yaml", app())
    write("podledger.toml", "[environments.staging]\n[environments.production]\n[environments.retired]\n")
    commit()
    write("staging/web.yaml", app(replicas=4))
    Path("retired/web.yaml").unlink()
    code, comment = review()
    assert (code, "in 2 of 3 environments: staging and retired" in comment, "production" in comment) == (0, True, False)


def test_it_needs_a_base_and_replaces_no_other_file():
    assert "add --base" in run("check", ".", "--comment", "../comment.md").err
    before = Path("web.yaml").read_text()
    result = run("check", ".", "--base", "HEAD", "--comment", "web.yaml")
    assert (result.code, Path("web.yaml").read_text()) == (2, before)


def test_a_change_that_could_not_be_rendered_is_not_called_no_change():
    source = {"repoURL": "https://charts.example.invalid", "chart": "cache", "targetRevision": "1.0.0"}
    spec = {"source": source, "destination": {"namespace": "shop"}}
    write("cache.yaml", kube_object("argoproj.io/v1alpha1", "Application", "cache", "argocd", spec=spec))
    code, comment = review()
    assert (code, "could not be rendered" in comment, "No workload changes" in comment) == (1, True, False)
