import pytest

from tests.expand.trees import as_repository


@pytest.fixture(autouse=True)
def _in_a_repository(tmp_path, monkeypatch):
    """These tests need no program, and would fail if one were run."""
    as_repository(tmp_path / "fleet")
    monkeypatch.chdir(tmp_path / "fleet")
    monkeypatch.setenv("PATH", str(tmp_path / "no-programs"))
