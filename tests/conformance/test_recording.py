"""The script that makes the recordings gets their answers again."""

import pytest

from tests.conformance.control_plane import release
from tests.conformance.recording.recorders import answered
from tests.support import ROOT, recorded

SAMPLES = {"admission": 10, "pod-security": 80, "fit": 6, "fit-volumes": 3, "rollout": 5, "drain": 3}


def blanked(case):
    return case | ({"expected": dict.fromkeys(case["expected"])} if "expected" in case else {"refusal": "?"})


@pytest.mark.parametrize(("kind", "count"), SAMPLES.items())
def test_real_programs_give_the_recorded_answers(kind, count):
    name = f"{kind}-{release()}"
    if not (ROOT / f"tests/data/recorded/{name}.jsonl").exists():
        pytest.skip(f"there is no recording {name}")
    cases = recorded(name)[:count]
    assert answered(name, [blanked(case) for case in cases]) == cases
