"""Tells a job that can never move again from one that is merely slow.

A rank reports its counts of fragments sent and received whenever all its threads have waited for a while.
Such a report may be stale by the time it is read. So once every rank has one and the counts balance, all
ranks are probed, and each answers when it is next blocked. If no count has changed between the two waves,
nothing was in flight in between, and nobody is left to send anything (Mattern's four-counter method). A rank
that is busy never answers, so it is never reported.
"""

from collections.abc import Callable, Iterable
from typing import Any

Counts = tuple[int, int]  # fragments sent, and received


class Detector:
    """Follows the ranks' reports. It calls `probe(wave)` to have every rank asked again."""

    def __init__(self, size: int, probe: Callable[[int], None]) -> None:
        #: How many requests of ranks mpirun has put off for a moment. Its reply will wake such a rank.
        self.postponed = 0
        self._size = size
        self._probe = probe
        self._live = size
        self._counts: dict[int, Counts] = {}  # the last report of each rank that may be blocked
        self._in_flight = 0  # fragments sent but not received, according to those reports
        self._wave = 0  # the number of the last probe
        self._answers: dict[int, Any] | None = None  # to that probe; None if it is out of date

    @property
    def stuck(self) -> dict[int, Any] | None:
        """Each live rank's description of its wait, once none of them can move."""
        if self._answers and len(self._answers) == self._live and not self.postponed:
            return self._answers
        return None

    def started(self, ranks: int) -> None:
        """Follow the ranks of one more job too."""
        self._size += ranks
        self._live += ranks
        self._answers = None

    def blocked(self, rank: int, counts: Counts, wave: int, description: Any) -> None:
        """Take a report. `wave` is the probe that it answers, or 0."""
        if self._counts.get(rank) != counts:
            self._forget(rank)
            self._counts[rank] = counts
            sent, received = counts
            self._in_flight += sent - received
        elif self._answers is not None and wave == self._wave:
            self._answers[rank] = description
        self._consider()

    def resumed(self, rank: int) -> None:
        """Take back the answer of a rank that something other than a fragment has woken."""
        self._forget(rank)

    def exited(self, rank: int) -> None:
        self._live -= 1
        self._forget(rank)
        self._consider()

    def released(self, ranks: Iterable[int]) -> None:
        """Note that mpirun wakes these ranks without any fragment, as it does at the end of a fence."""
        for rank in ranks:
            self._forget(rank)

    def _forget(self, rank: int) -> None:
        sent, received = self._counts.pop(rank, (0, 0))
        self._in_flight -= sent - received
        self._answers = None

    def _consider(self) -> None:
        """Send a probe if all ranks seem blocked, nothing seems in flight, and no probe is under way."""
        # What was sent to a rank that has exited is never received, so then the counts need not balance.
        quiet = not self._in_flight or self._live < self._size
        all_reported = self._live > 0 and len(self._counts) == self._live
        if self._answers is None and quiet and all_reported:
            self._wave += 1
            self._answers = {}
            self._probe(self._wave)
