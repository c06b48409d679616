"""Files that were joined with cat or copy, and so keep each one's byte order mark and lack of a last newline."""

import json

import pytest
import yaml

from tests.support import pod, report

MARK = "\ufeff"
A, B = (yaml.safe_dump(pod(name, {"cpu": "1"})) for name in "ab")
JSON_A, JSON_B = (json.dumps(pod(name, {"cpu": "1"})) for name in "ab")


def read(text, encoding):
    answer = report("show", "-", stdin=text.encode(encoding))
    return [each["name"] for each in answer["workloads"]], answer


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
@pytest.mark.parametrize(
    "text",
    [
        f"{A}{MARK}---\n{B}",
        f"{A.rstrip()}{MARK}---\n{B}",
        f"{A}{MARK}--- # b\n{B}".replace("\n", "\r\n"),
        f"{A}\u200b---\n{B}",
        f"{A}\u2028---\n{B}",
        f"{A}\x85---\n{B}",
        f"{JSON_A}\n{MARK}---\n{B}",
    ],
)
def test_a_hidden_separator_loses_no_document_and_is_named(text, encoding):
    names, answer = read(MARK + text, encoding)
    assert names == ["a", "b"]
    [finding] = answer["findings"]
    assert finding["rule"] == "missing-separator"
    assert finding["source"]["line"] == text[: text.index("---")].count("\n") + 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
@pytest.mark.parametrize(
    "text",
    [f"---\n{A}---\n{MARK}{B}", f"{JSON_A}{MARK}{JSON_B}", f"{JSON_A}\r\n{MARK}{JSON_B}", f"{JSON_A}\n---\n{JSON_B}"],
)
def test_a_mark_before_a_document_is_passed_over(text, encoding):
    names, answer = read(MARK + text, encoding)
    assert (names, answer["findings"], answer["complete"]) == (["a", "b"], [], True)


@pytest.mark.parametrize("text", [A + B, A + MARK + B, f"{A.rstrip()} # end---\n{B}", f"{A}...\n{B}"])
def test_an_object_that_is_lost_to_kubectl_too_leaves_the_report_incomplete(text):
    names, answer = read(text, "utf-8")
    assert (len(names), answer["complete"]) == (1, False)
