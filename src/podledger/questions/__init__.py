"""One function for each question, which the command line and the library both call.

Each takes the shared `Options` and its own keywords, says what it needs of a cluster, and returns one report for all
the environments. It also decides whether the answer is a failure.
"""
