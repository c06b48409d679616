"""Expected values are what kubectl 1.34 makes of the same text; tests/conformance/test_reading.py asks it again."""

import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from podledger.inputs.formats.yaml_values import YamlError, build, lines
from podledger.render.data import to_yaml
from tests.inputs.samples import DOCUMENTS, SCALARS


@pytest.mark.parametrize(("text", "value"), SCALARS.items())
def test_scalars(text, value):
    read = build(f"key: {text}")[0]["key"]
    assert (read, type(read)) == (value, type(value))


@pytest.mark.parametrize(("text", "value"), DOCUMENTS.items())
def test_documents(text, value):
    assert build(text)[0] == value


@pytest.mark.parametrize("text", ["a: .inf", "a: .nan", "~: 1", "? [a]\n: 1", "a: *missing", "<<: 1", "a: &x [*x]"])
def test_what_kubectl_refuses(text):
    with pytest.raises(YamlError):
        build(text)


def test_only_a_key_written_twice_is_a_repeat():
    assert build("a: 1\nb: {c: 1, c: 2}\na: 2\n")[2] == [(1, "c", 2), (2, "a", 1)]
    assert build("a: &x {k: 1}\nb: {<<: *x, k: 2}\n")[2] == []


def test_lines_of_keys_and_items():
    found = lines("# note\na:\n- b: 1\n  c: [x,\n    y]\n- d\n")
    assert found == {
        ("a",): 1,
        ("a", 0): 2,
        ("a", 0, "b"): 2,
        ("a", 0, "c"): 3,
        ("a", 0, "c", 0): 3,
        ("a", 0, "c", 1): 4,
        ("a", 1): 5,
    }


words = st.sampled_from([*SCALARS, "<<", "---", "a: b", " x", "é\n"]) | st.text(max_size=8)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**62), 2**62) | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=12,
)


@given(st.dictionaries(words, values, max_size=4))
def test_what_we_print_reads_back_here_and_in_pyyaml(value):
    assert build(to_yaml(value))[0] == value
    assert yaml.safe_load(to_yaml(value)) == value


@given(
    st.dictionaries(st.sampled_from([*SCALARS, "<<"]), st.sampled_from(list(SCALARS)) | st.integers(0, 9), max_size=4)
)
def test_json_is_yaml(value):
    assert build(json.dumps(value))[0] == value
