"""The cache of rendered output, by itself. tests/conformance has it under real programs."""

import base64

import pytest

from podledger.inputs.expand import render_cache
from podledger.inputs.expand.render_cache import RenderCache, without_secret_data
from podledger.inputs.system.cache_folder import cache_folder

PASSWORD = "correct-horse"
ENCODED = base64.b64encode(PASSWORD.encode()).decode()
HEAD = "---\napiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n"
REST = "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: after\n"


def get(key, content):
    with RenderCache({}, on_disk=True) as cache:
        return cache.get(key, lambda: content)


@pytest.mark.parametrize(
    "data", [f"data:\n  a: {ENCODED}\n", f"stringData:\n  a: |\n    {PASSWORD}\n\n    b\ntype: Opaque\n"]
)
def test_a_secret_loses_its_values_and_every_line_keeps_its_number(data):
    rendered = HEAD + data + REST
    kept = without_secret_data(rendered.encode()).decode()
    assert (PASSWORD in kept, ENCODED in kept, kept.count("\n")) == (False, False, rendered.count("\n"))
    assert kept.endswith(REST)


@pytest.mark.parametrize(
    "rendered",
    [
        f"{HEAD}data:\n  a: {ENCODED}\n{REST}data:\n  url: postgres://a:{PASSWORD}@db\n",
        f"{HEAD}stringData:\n  port: 5432\n",
        f"{HEAD}stringData:\n  a: ${{PASSWORD}}\n",
        f'{{"apiVersion": "v1", "kind": "Secret", "metadata": {{"name": "db"}}, "data": {{"a": "{ENCODED}"}}}}\n',
        f"apiVersion: v1\nkind: List\nitems:\n- apiVersion: v1\n  kind: Secret\n  data: {{a: {ENCODED}}}\n",
    ],
    ids=["repeated elsewhere", "a mistake to report", "a variable", "on one line", "in a List"],
)
def test_what_cannot_lose_a_secret_unchanged_is_not_kept(rendered):
    assert without_secret_data(rendered.encode()) is None


@pytest.mark.parametrize("damage", [lambda old: b"", lambda old: old[:-1], lambda old: old[:40] + b"x" + old[41:]])
def test_a_damaged_entry_is_rendered_again(damage):
    assert (get(b"key", b"first" * 20), get(b"key", b"second")) == (b"first" * 20, b"first" * 20)
    (file,) = cache_folder("rendered").iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert (get(b"key", b"third"), get(b"key", b"fourth")) == (b"third", b"third")


def test_an_entry_under_another_name_is_no_answer():
    get(b"one", b"first")
    (cache_folder("rendered") / b"one".hex()).rename(cache_folder("rendered") / b"two".hex())
    assert get(b"two", b"second") == b"second"


def test_the_size_is_bounded(monkeypatch):
    monkeypatch.setattr(render_cache, "MOST_BYTES", 3 * 4096)
    for number in range(8):
        get(bytes([number]), b"content")
    assert len(list(cache_folder("rendered").iterdir())) == 3


def test_a_cache_that_cannot_be_written_only_costs_time(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert (get(b"key", b"first"), get(b"key", b"second")) == (b"first", b"second")


def test_a_reference_to_a_secret_is_kept_and_encrypted_data_is_not():
    release = b"kind: HelmRelease\nspec:\n  values:\n    data: {}\n  valuesFrom:\n  - kind: Secret\n    name: db\n"
    assert without_secret_data(release) == release
    kept = without_secret_data(f"{HEAD}data:\n  a: ENC[AES256_GCM,data:c2VjcmV0,iv:aXY=,type:str]\n".encode())
    assert (b"c2VjcmV0" in kept, b"ENC[AES256_GCM," in kept) == (False, True)
