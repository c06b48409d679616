"""Each area has a file of its own, so two can pick one name, and the later would replace the earlier's wording."""

from collections import Counter
from importlib import import_module

from podledger.reports import assumptions


def test_no_two_cases_have_one_name():
    modules = [import_module(f"{assumptions.__name__}.{area}") for area in assumptions.AREAS]
    names = Counter(case.name for module in modules for case in module.CASES)
    assert [name for name, count in names.items() if count > 1] == []
