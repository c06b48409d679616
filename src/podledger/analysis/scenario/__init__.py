"""The subject laid over the state, for one target. Every analysis starts from a `Scenario`.

The other modules here are the steps that make one.
"""

from podledger.analysis.scenario.scenario import Scenario
from podledger.analysis.scenario.selection import Selection

__all__ = ["Scenario", "Selection"]
