"""Whatever is wrong with a Secret's document, no message repeats its data."""

import pytest
import yaml

from tests.support import run

HEAD = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n  password: "
STARTS = ["*", "&", "!", "!!", "!!int ", "!x!", "%", "@", "`", "|", ">", "? ", "- ", "[", "{", "{{", '"', "'", '"\\']
VALUES = [
    *(f"{start}hunter2" for start in STARTS),
    *(f"a{middle}hunter2" for middle in (": ", "\n", "\n\t", "\n--- ", "\n...\n", "\x1b", "\n\xa0", "\n%", "\n---\n")),
    "{hunter2, hunter2}",
    "{<<: hunter2}",
    "|\nhunter2: a\nhunter2: b",
    "!hunter2!x y",
]


@pytest.mark.parametrize("has_libyaml", [True, False])
def test_yaml(has_libyaml, monkeypatch):
    if not has_libyaml:
        monkeypatch.delattr(yaml, "CBaseLoader")
        monkeypatch.setattr(yaml, "__with_libyaml__", False)
    results = {value: run("check", stdin=HEAD + value + "\n") for value in VALUES}
    assert {value: result for value, result in results.items() if "hunter" in result.out + result.err} == {}
    assert results["*hunter2"].err.startswith("error: <stdin>:5: a value that starts with *")
    assert "a key is repeated" in results["{hunter2, hunter2}"].out


@pytest.mark.parametrize(
    "data", ['{"hunter2": "", "hunter2": ""}', '{"a": "b"hunter2"}', '{"a": "\\hunter2"}', '"hunter2']
)
@pytest.mark.parametrize("around", ["%s", '{"apiVersion": "v1", "kind": "List", "items": [%s]}'])
def test_json(data, around):
    secret = f'{{"apiVersion": "v1", "kind": "Secret", "metadata": {{"name": "s"}}, "stringData": {data}}}'
    result = run("check", stdin=around % secret)
    assert "<stdin>:1" in result.out + result.err
    assert "hunter" not in result.out + result.err
