import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from podledger.inputs.editing.yaml_editing import NotEditable, set_fields

CPU = ("app", "resources", "requests", "cpu")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "app:\n  resources:\n    requests:\n      cpu: 1   # why\n",
            "app:\n  resources:\n    requests:\n      cpu: 50m   # why\n",
        ),
        ("app: {resources: {requests: {cpu: '1'}}}", "app: {resources: {requests: {cpu: '50m'}}}"),
        ('app: {resources: {requests: {cpu: "1"}}}', 'app: {resources: {requests: {cpu: "50m"}}}'),
        ("app: {resources: {requests: {memory: 1Gi }}}", "app: {resources: {requests: {memory: 1Gi, cpu: 50m }}}"),
        ("app: {resources: {}}", "app: {resources: {requests: {cpu: 50m}}}"),
        (
            "app:\n    name: é😀 # a\n# b\nnext: 1\n",
            "app:\n    name: é😀 # a\n    resources:\n        requests:\n            cpu: 50m\n# b\nnext: 1\n",
        ),
        (
            "app:\r\n  resources: {} # later\r\n  name: a\r\n",
            "app:\r\n  resources: # later\r\n    requests:\r\n      cpu: 50m\r\n  name: a\r\n",
        ),
        (
            "app:\n  resources:\n    # limits: {}\n  name: a",
            "app:\n  resources:\n    requests:\n      cpu: 50m\n    # limits: {}\n  name: a",
        ),
        ("app:\n  resources:\n    requests:\n      cpu:\n", "app:\n  resources:\n    requests:\n      cpu: 50m\n"),
        (
            "app:\n  args:\n  - |\n    run\nnext: 1\n",
            "app:\n  args:\n  - |\n    run\n  resources:\n    requests:\n      cpu: 50m\nnext: 1\n",
        ),
        (
            '{\n\t"app": {\n\t\t"name": "a"\n\t}\n}',
            '{\n\t"app": {\n\t\t"name": "a",\n\t\t"resources": {"requests": {"cpu": "50m"}}\n\t}\n}',
        ),
        (
            "x: &x 1\ny: *x\napp: &unused {resources: {requests: {cpu: 1}}}",
            "x: &x 1\ny: *x\napp: &unused {resources: {requests: {cpu: 50m}}}",
        ),
    ],
)
def test_only_the_value_changes(before, after):
    assert set_fields(before, [(CPU, "50m")]) == after


@pytest.mark.parametrize(
    "text",
    [
        "app: {resources: &r {requests: {cpu: 1}}}\nother: *r",
        "other: &r {requests: {cpu: 1}}\napp: {resources: *r}",
        "app: {resources: {requests: {cpu: &c 1}, limits: {cpu: *c}}}",
        "base: &b {resources: {requests: {cpu: 1, memory: 1Gi}}}\napp: {<<: *b}",
    ],
)
def test_a_value_that_is_shared_is_left_alone(text):
    with pytest.raises(NotEditable) as refusal:
        set_fields(text, [(CPU, "50m")])
    assert refusal.value.why == "anchor"


def test_a_whole_number_stays_a_string_as_an_annotation_needs():
    assert set_fields("a: 1m\nb: 2\n", [(("a",), "2"), (("b",), 70)]) == 'a: "2"\nb: 70\n'


_VALUES = st.recursive(
    st.sampled_from(["a", "two\nlines\n", "# no comment", "é", 1, None]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("abz"), inner, max_size=2),
    max_leaves=4,
)
_RESOURCES = st.sampled_from([None, {}, {"limits": {"cpu": 1}}, {"requests": None}, {"requests": {"cpu": 2, "x": 1}}])


@given(
    st.fixed_dictionaries({"a": _VALUES}, optional={"resources": _RESOURCES, "z": _VALUES}),
    st.sampled_from([False, True, None, "json"]),
    st.sampled_from([2, 4]),
)
def test_any_layout_gets_the_value_and_keeps_the_rest(app, style, indent):
    root = {"items": [app, {"other": 1}]}
    root = json.loads(json.dumps(root))
    if style == "json":
        text, read = json.dumps(root, indent=indent), json.loads
    else:
        text, read = yaml.dump(root, default_flow_style=style, indent=indent), yaml.safe_load
    edited = read(set_fields(text, [(("items", 0, *CPU[1:]), "50m")]))
    resources = app.get("resources") or {}
    requests = (resources.get("requests") or {}) | {"cpu": "50m"}
    assert edited == {"items": [app | {"resources": resources | {"requests": requests}}, {"other": 1}]}
