"""No policy and no patch, however odd, ends in a traceback."""

import copy
import json
import random

import pytest

from tests.policies import generated
from tests.policies.builders import (
    NEEDS_LIMIT,
    cluster_policy,
    constrained,
    matching,
    mutating,
    namespace,
    of_kinds,
    sets,
    validating,
)
from tests.policies.test_engines import CEL, LIMITS, REGO, assign, cel_policy
from tests.support import run

ODD = ("text", 7, True, [], ["text"], [{}], {}, {"key": "text"}, {"key": [1]}, None)
ROUNDS = 25
SUBJECTS = [item for item in generated.WITH_DEFAULTS if item["kind"] in ("Pod", "Deployment", "CronJob")]
POLICIES = [
    validating("true", paramKind={"apiVersion": "v1", "kind": "ConfigMap"}, binding={"paramRef": {"selector": {}}}),
    mutating(sets("/spec/nodeName", "'n1'"), variables=[{"name": "a", "expression": "1"}]),
    [
        cluster_policy(
            NEEDS_LIMIT | {"context": [{"name": "a", "configMap": {"name": "a"}}]}, {"mutate": {"patchesJson6902": ""}}
        )
    ],
    [
        cluster_policy(
            {"match": of_kinds("Namespace", selector={"matchLabels": {"a": "*"}}), "generate": {"kind": "LimitRange"}}
        )
    ],
    [cel_policy("true")],
    constrained(REGO, parameters={"a": [1]}),
    constrained(CEL),
    [assign(f"{LIMITS}.cpu", "1", MustExist=LIMITS)],
]


def paths_in(value, path=()):
    parts = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [found for key, part in parts for found in [(*path, key), *paths_in(part, (*path, key))]]


def answers(*objects):
    for command in ("check", "admit", "snapshot"):
        result = run(command, [*objects])
        assert result.code in (0, 1, 2) and "Traceback" not in result.err and "bug" not in result.err, objects[-2:]


@pytest.fixture(autouse=True)
def _no_programs(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_a_policy_with_an_odd_value(seed):
    draw = random.Random(seed)
    objects = copy.deepcopy(draw.choice(POLICIES))
    holder = draw.choice(objects)
    *steps, last = draw.choice([path for path in paths_in(holder) if path[0] == "spec"])
    for step in steps:
        holder = holder[step]
    holder[last] = draw.choice(ODD)
    answers(namespace(), *SUBJECTS, *objects)


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_a_patch_with_an_odd_value(seed):
    draw = random.Random(seed)
    subject = draw.choice(SUBJECTS)
    shallow = [path for path in paths_in(subject) if len(path) <= draw.randint(1, 8)]
    path = draw.choice([*shallow, ("metadata", "labels"), ("metadata", "annotations"), ("spec", "replicas")])
    patch = sets("/" + "/".join(map(str, path)), json.dumps(draw.choice(ODD))).replace("'add'", "'replace'")
    answers(
        subject,
        *mutating(patch, match=matching(f"{subject['kind'].lower()}s")),
        *validating("has(object.spec.volumes)"),
    )
