"""Situations in which commands could disagree, or pass what they did not look at."""

import json
import shlex

import pytest

from tests.support import ROOT, by_name, container, pod_spec, recorded, report, run, workload


def assert_holds(expected, actual):
    """A list is looked into by its items' names, and one that is absent has a count of 0."""
    if isinstance(expected, list) and expected and isinstance(expected[0], dict):
        for wanted, item in zip(expected, actual, strict=True):
            assert_holds(wanted, item)
        return
    if not isinstance(expected, dict):
        assert actual == expected
        return
    for key, value in expected.items():
        assert_holds(value, by_name(actual).get(key, {"count": 0}) if isinstance(actual, list) else actual[key])


@pytest.mark.parametrize(
    ("folder", "case"),
    [
        pytest.param(name, case, id=case["id"])
        for name in ("model", "scenarios")
        for case in recorded(f"verdicts-{name}")
    ],
)
def test_verdict(folder, case, monkeypatch):
    monkeypatch.chdir(ROOT / "tests/data" / folder)
    result = run(*shlex.split(case["id"]), "-o", "json")
    assert result.code in case["exit"], result.err
    if result.code != 2:
        answer = json.loads(result.out)
        assert_holds(case.get("expected", {}), answer)
        if "rule" in case:
            assert case["rule"] in {finding["rule"] for finding in answer["findings"]}


@pytest.mark.parametrize(
    ("rule", "spec", "field", "value"),
    [
        ("unit-slip", pod_spec({"memory": "512m"}), "containers[0].resources.requests.memory", "512Mi"),
        (
            "idle-init",
            pod_spec({"cpu": "1"}, initContainers=[container("migrate", {"cpu": "4"})]),
            "initContainers[0].resources.requests.cpu",
            "1",
        ),
    ],
)
def test_a_fix_with_a_value_is_a_record_too(rule, spec, field, value):
    [finding] = [each for each in report("check", [workload("web", spec)])["findings"] if each["rule"] == rule]
    [edit] = finding["remedies"][0]["edits"]
    assert (edit["object"]["name"], edit["field"], edit["to"]) == ("web", f"spec.template.spec.{field}", value)
