"""One module for each question: its function, its result, and the records in that result.

A function makes `Options` with `api.arguments`, calls the function of its name in `podledger.questions`, and wraps
the report in a `Result`. Records are made from the report's keys, so they know nothing of `analysis`.

To add one, copy `quota.py`, name it in `podledger/__init__.py` and `api/__init__.py`, and add a call to
`tests/library/calls.py`.
"""
