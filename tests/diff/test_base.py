"""`diff --base`, on repositories that the tests make. Small scripts stand in for helm and kubectl."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.checkouts import commit, enter_repository, git, write
from tests.rollout.changes import app
from tests.support import report, resource_quota, run


def changes(*args):
    return {
        found["name"]: found["causes"] or found["change"]
        for found in report("diff", "--base", "HEAD", *args)["changes"]
    }


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    enter_repository(tmp_path, monkeypatch)
    write("k8s/web.yaml", app())
    write("k8s/gone.yaml", app(name="gone"))
    commit()


@pytest.fixture
def program(tmp_path, monkeypatch):
    def install(name, script):
        write(tmp_path / "bin" / name, f"#!{sys.executable}\nimport sys, pathlib\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")

    return install


def test_changed_new_and_gone_files_leave_the_checkout_untouched():
    write("k8s/web.yaml", app("1"))
    write("k8s/fresh é.yaml", app(name="fresh"))
    git("add", "k8s/web.yaml")
    Path("k8s/gone.yaml").unlink()

    def everything():
        return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in Path().rglob("*")}

    before = everything()
    expected = {"web": ["app: cpu request 500m to 1"], "fresh": "added", "gone": "removed"}
    assert changes("k8s") == changes(".") == expected
    assert changes("k8s/web.yaml", "k8s/fresh é.yaml", "-f", "k8s/gone.yaml") == expected
    assert changes("k8s/gone.yaml") == {"gone": "removed"}
    assert changes("k8s/fresh é.yaml") == {"fresh": "added"}
    assert everything() == before


def test_it_works_from_any_folder_and_names_files_as_git_does(monkeypatch):
    source = Path("k8s/web.yaml").absolute()
    for folder, path in ((source.parent, "web.yaml"), (source.parents[2], source)):
        monkeypatch.chdir(folder)
        [change] = report("diff", "--base", "HEAD", path)["changes"]
        assert change["before"]["source"] == {"file": "HEAD:k8s/web.yaml", "line": 1}


def test_an_error_in_the_revision_names_it():
    write("k8s/web.yaml", app("1 core"))
    commit()
    write("k8s/web.yaml", app())
    result = run("diff", "--base", "HEAD", "k8s/web.yaml")
    assert (result.code, result.err.startswith("error: HEAD:k8s/web.yaml:1")) == (2, True)
    answer = report("diff", "--base", "HEAD", "k8s")
    assert (answer["complete"], answer["findings"]) == (False, [])


@pytest.mark.parametrize("revision", ["no-such", "", "--output=made", "-h", "--all", "^HEAD"])
def test_a_revision_is_only_ever_a_value(revision):
    result = run("diff", "--base", revision, "k8s")
    assert (result.code, f'no revision "{revision}"' in result.err) == (2, True)
    assert git("status", "--porcelain") == ""


def test_a_source_that_never_existed_or_is_outside_is_an_error(tmp_path):
    write(tmp_path / "outside.yaml", app())
    assert "did you mean k8s/web.yaml" in run("diff", "--base", "HEAD", "k8s/wbe.yaml").err
    assert "not in the git repository" in run("diff", "--base", "HEAD", "k8s", "../outside.yaml").err
    assert "no checkout here" in run("diff", "--base", "HEAD", "../outside.yaml").err


def test_a_link_leads_where_it_did_then():
    Path("current.yaml").symlink_to("k8s/web.yaml")
    commit()
    Path("current.yaml").unlink()
    Path("current.yaml").symlink_to("k8s/gone.yaml")
    assert changes("current.yaml") == {"gone": "added", "web": "removed"}


def test_a_kustomization_builds_on_the_base_of_its_time(program):
    program("kubectl", "print(pathlib.Path(sys.argv[-1], '../k8s/web.yaml').read_text())")
    write("overlay/kustomization.yaml", {"resources": ["../k8s/web.yaml"]})
    commit()
    write("k8s/web.yaml", app(replicas=4))
    assert changes("overlay") == {"web": ["replicas 3 to 4"]}


def test_a_chart_gets_the_values_of_its_time(program):
    program(
        "helm",
        "if sys.argv[1] == 'version': print('v4.2.0'); sys.exit()\n"
        "chart = pathlib.Path(sys.argv[-1]); (chart / 'charts/dep.tgz').stat()\n"
        "files = [chart / 'values.yaml', *(a[9:] for a in sys.argv if a.startswith('--values='))]\n"
        "print(pathlib.Path(files[-1]).read_text())",
    )
    write("chart/Chart.yaml", "name: web\ndependencies: []\n")
    write("chart/values.yaml", app(replicas=1))
    write("chart/charts/dep.tgz", "")
    write("prod.yaml", app(replicas=2))
    write("local.yaml", app(replicas=7))
    write(".gitignore", "*.tgz\nlocal.yaml\n")
    commit()
    write("prod.yaml", app(replicas=3))
    write("new.yaml", app(replicas=4))
    assert changes("chart", "--values", "prod.yaml") == {"web": ["replicas 2 to 3"]}
    assert changes("chart", "--values", "new.yaml") == {"web": ["replicas 1 to 4"]}
    assert changes("chart", "--values", "local.yaml") == {"web": "unchanged"}
    assert report("diff", "k8s/web.yaml", "chart", "--values", "new.yaml")["changes"][0]["causes"] == [
        "replicas 3 to 4"
    ]
    assert assumed("chart", "--values", "new.yaml")[0].endswith("so that side is rendered without it")
    Path("moved").mkdir()
    for name in ("chart", "prod.yaml"):
        Path(name).rename(f"moved/{name}")
    assert changes("moved/chart", "--values", "moved/prod.yaml") == {"web": ["replicas 2 to 3"]}


def assumed(*args):
    assumptions = report("diff", "--base", "HEAD", *args)["assumptions"]
    return [each["message"] for each in assumptions if each["id"].startswith(("base-", "git-"))]


@pytest.mark.parametrize("move", [lambda old, new: git("mv", old, new), os.rename], ids=["git mv", "mv"])
def test_a_renamed_folder_hides_no_stalled_rollout(move):
    # Three Pods of 500m leave 500m, which holds no Pod of 600m.
    write("quota.yaml", resource_quota({"requests.cpu": "2"}))
    Path("k8s/gone.yaml").unlink()
    commit()
    move("k8s", "deploy")
    write("deploy/web.yaml", app("600m"))
    (change,) = report("diff", "--base", "HEAD", "deploy", "--state", "quota.yaml")["changes"]
    assert (change["change"], change["rollout"]["verdict"]) == ("changed", "stalls")
    assert assumed("deploy") == ["deploy did not exist at HEAD, and is taken to have been k8s"]


def test_a_folder_that_moved_whole_shows_what_was_removed_from_it():
    os.renames("k8s/web.yaml", "apps/shop/frontend.yaml")
    assert changes("apps/shop") == changes("apps/shop/frontend.yaml") == {"web": "unchanged"}
    Path("k8s/gone.yaml").unlink()
    assert changes("apps/shop") == changes("apps") == {"web": "unchanged", "gone": "removed"}


def test_what_did_not_exist_is_named():
    write("fresh/app.yaml", app(name="fresh"))
    assert assumed("fresh") == ["fresh did not exist at HEAD, so all that it holds counts as new"]


@pytest.fixture
def submodule():
    """At vendor/, whose working tree is one commit ahead of what the repository pins."""
    git("init", "vendor")
    for replicas in (1, 2):
        write("vendor/lib.yaml", app(name="lib", replicas=replicas))
        git("-C", "vendor", "add", "-A")
        git("-C", "vendor", "commit", "-m", "release")
        if replicas == 1:
            write("overlay/kustomization.yaml", {"resources": ["../vendor/lib.yaml"]})
            commit()


def test_a_submodule_is_read_at_the_commit_that_was_pinned(submodule, program):
    program("kubectl", "print(pathlib.Path(sys.argv[-1], '../vendor/lib.yaml').read_text())")
    assert changes("overlay") == changes("vendor") == changes("vendor/lib.yaml") == {"lib": ["replicas 1 to 2"]}


def test_a_submodule_that_lacks_that_commit_is_named_as_the_cause(submodule, program):
    program("kubectl", "print(pathlib.Path(sys.argv[-1], '../vendor/lib.yaml').read_text())")
    shutil.rmtree("vendor/.git")
    result = run("diff", "--base", "HEAD", "overlay")
    assert (result.code, "HEAD:vendor: the cause may be this submodule" in result.err) == (2, True)
    assert assumed("vendor")[0].startswith("the submodule vendor is not read at HEAD")
