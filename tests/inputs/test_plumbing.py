"""Plurals, widths and whole files, which many parts share."""

import pytest

from podledger.inputs.system.whole_files import replace_files
from podledger.model.traits import resource_of
from podledger.render.terminal_table import width_of
from podledger.reports.words import counted


@pytest.mark.parametrize(
    ("kind", "resource"),
    [
        ("Gateway", "gateways"),
        ("NetworkPolicy", "networkpolicies"),
        ("Ingress", "ingresses"),
        ("Elasticsearch", "elasticsearches"),
        ("Sandbox", "sandboxes"),
        ("Endpoints", "endpoints"),
        ("PodMetrics", "pods"),
    ],
)
def test_a_kind_has_the_name_of_its_resource(kind, resource):
    assert resource_of(kind) == resource


def test_a_count_has_the_right_plural():
    assert [counted(1, "policy"), counted(2, "policy"), counted(2, "CPU")] == ["1 policy", "2 policies", "2 CPUs"]


@pytest.mark.parametrize(("text", "width"), [("web", 3), ("日本", 4), ("e\u0301", 1), ("a\u200bb", 2), ("██··", 4)])
def test_a_width_is_in_columns(text, width):
    assert width_of(text) == width


def test_a_file_of_the_cache_is_private_and_is_not_written_through_a_link(tmp_path):
    other, entry = tmp_path / "other", tmp_path / "entry"
    other.write_text("kept")
    entry.symlink_to(other)
    replace_files({str(entry): b"new"}, is_cache=True)
    assert (other.read_text(), entry.read_text(), entry.stat().st_mode & 0o777) == ("kept", "new", 0o600)
