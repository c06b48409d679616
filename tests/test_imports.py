"""The source has no import circles. A late import counts, and one that only names a type does not."""

from graphlib import TopologicalSorter

import grimp


def test_the_modules_can_be_put_in_an_order():
    graph = grimp.build_graph("podledger", exclude_type_checking_imports=True, cache_dir=None)
    imported = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    # A circle raises CycleError, which names its modules.
    order = list(TopologicalSorter(imported).static_order())
    assert order.index("podledger.model.pod") < order.index("podledger.cli.check")
