"""Fixtures for the tests that render with the real helm and kubectl. Import them into a test module."""

import os
from pathlib import Path

import pytest

from tests.conformance.control_plane import program
from tests.expand.trees import as_repository
from tests.support import ROOT


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    """The working folder. Helm gets a home of its own."""
    as_repository(tmp_path / "fleet")
    monkeypatch.chdir(tmp_path / "fleet")
    monkeypatch.setenv("PATH", f"{program('helm').parent}{os.pathsep}{os.environ['PATH']}")
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "DOCKER_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / name))
    for name in [name for name in os.environ if name.startswith("HELM_") and name != "HELM_3"]:
        monkeypatch.delenv(name)
    return tmp_path / "fleet"


@pytest.fixture(params=["helm 3", "helm 4"])
def each_helm(request, repository, monkeypatch):
    if request.param == "helm 3":
        helm = Path(os.environ.get("HELM_3", ROOT / ".tools/helm-3.19.0/bin/helm"))
        assert helm.exists(), "`make conformance` installs Helm 3, and names it in $HELM_3"
        monkeypatch.setenv("PATH", f"{helm.parent}{os.pathsep}{os.environ['PATH']}")


def contents():
    """Of the working folder, to show that nothing was written."""
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
