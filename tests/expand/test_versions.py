"""The ranges and their meanings are those of the README of Masterminds/semver."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from podledger.inputs.expand.versions import parse, satisfies

SAME = {
    "1.2 - 1.4.5": ">= 1.2.0, <= 1.4.5",
    "1.2.x": ">= 1.2.0, < 1.3.0",
    ">= 1.2.x": ">= 1.2.0",
    "<= 2.x": "< 3.0.0",
    "*": ">= 0.0.0",
    "~1.2.3": ">= 1.2.3, < 1.3.0",
    "~1": ">= 1.0.0, < 2.0.0",
    "~2.3": ">= 2.3.0, < 2.4.0",
    "^1.2.3": ">= 1.2.3, < 2.0.0",
    "^2.x": ">= 2.0.0, < 3.0.0",
    "^0.2.3": ">=0.2.3 <0.3.0",
    "^0.0.3": ">=0.0.3 <0.0.4",
    "^0.0": ">=0.0.0 <0.1.0",
    "^0": ">=0.0.0 <1.0.0",
}


@given(st.tuples(*[st.integers(0, 5)] * 3))
def test_a_short_range_is_its_long_form(numbers):
    version = ".".join(map(str, numbers))
    assert {short: satisfies(version, short) for short in SAME} == {
        short: satisfies(version, long) for short, long in SAME.items()
    }


@pytest.mark.parametrize(
    ("version", "wanted", "holds"),
    [
        ("1.10.0", ">= 1.2.3, < 2.0.0", True),
        ("2.0.0", ">= 1.2.3, < 2.0.0", False),
        ("4.2.3", ">= 1.2 < 3.0.0 || >= 4.2.3", True),
        ("v1.21.1", "1.21.1", True),
        ("1.2.3", "!=1.2.3", False),
        ("1.3.0-rc.1", ">=1.2.3", False),
        ("1.3.0-rc.1", ">=1.2.3-0", True),
        ("1.3.0-rc.1", "", False),
        ("1.0.0", "newest", False),
    ],
)
def test_ranges(version, wanted, holds):
    assert satisfies(version, wanted) == holds


def test_the_order_of_semver_org():
    order = ["alpha", "alpha.1", "alpha.beta", "beta", "beta.2", "beta.11", "rc.1"]
    versions = [*(f"1.0.0-{name}" for name in order), "1.0.0", "1.9.0", "1.10.0"]
    assert all(parse(older) < parse(newer) for older, newer in pairwise(versions))
