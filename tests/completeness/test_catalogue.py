"""Every assumption that the source can make has its words, and no words are left over."""

import ast
from string import Formatter

from podledger.reports.assumptions import catalogue
from tests.support import ROOT

SOURCES = [path for path in (ROOT / "src/podledger").rglob("*.py") if path.parent.name != "assumptions"]
NODES = [node for path in SOURCES for node in ast.walk(ast.parse(path.read_text()))]


def test_each_assumption_is_in_the_catalogue_and_gives_the_facts_that_it_words():
    checked = 0
    for call in (node for node in NODES if isinstance(node, ast.Call) and node.args):
        name, first = getattr(call.func, "id", None) or getattr(call.func, "attr", None), call.args[0]
        if name != "assume" or not isinstance(first, ast.Constant):
            continue
        wanted = {field for _, field, _, _ in Formatter().parse(catalogue()[first.value].wording) if field}
        given = {keyword.arg for keyword in call.keywords} | {"point"}
        assert wanted <= given or None in given, first.value
        checked += 1
    assert checked > 80


def test_each_id_of_the_catalogue_is_used():
    written = {node.value for node in NODES if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    written |= {word for path in (ROOT / "src/podledger").rglob("*.toml") for word in path.read_text().split('"')}
    unused = [name for name in catalogue() if name not in written and f"{name.partition('/')[0]}/" not in written]
    assert unused == []
