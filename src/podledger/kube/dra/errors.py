"""The two ways in which a search for devices ends without a yes or a no."""

from __future__ import annotations

from podledger.model.finding import Assumption


class AllocationError(Exception):
    """The scheduler itself fails on the Pod (`SchedulerError`), whatever other nodes there are."""


class Undecided(Exception):
    """podledger cannot tell what the scheduler would do."""

    def __init__(self, assumption: Assumption) -> None:
        super().__init__(assumption.case)
        self.assumption = assumption
