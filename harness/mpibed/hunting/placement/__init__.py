"""Hunts for bugs of placement: generated options of mpirun, on generated clusters.

`drawing` makes a `Request`, a `Launcher` (`mpirun`, `hydra`) spells it and says what its manual promises,
`launches` runs and judges it, `shrinking` makes a failure small, and `cases` writes it as a case.
"""

import threading
from collections.abc import Iterator

from mpibed.hunting.base import Finding, Ground, Rig, Tally
from mpibed.hunting.placement.cases import finding_of
from mpibed.hunting.placement.drawing import Card, batch
from mpibed.hunting.placement.hydra import Hydra
from mpibed.hunting.placement.launcher import Launcher
from mpibed.hunting.placement.launches import Cause, Failure, judge, launch
from mpibed.hunting.placement.mpirun import Orte, Prrte
from mpibed.hunting.placement.request import Request
from mpibed.hunting.placement.shrinking import shrink
from mpibed.support.errors import Skip, TestbedError
from mpibed.targets.base import Traits

# A launch takes under a second. The short limit may cut one off on a busy host, so the long one decides.
_SHORT_SECONDS = 5
_LONG_SECONDS = 15

_ORTE, _PRRTE, _HYDRA = Orte(), Prrte(), Hydra()


def launcher_of(traits: Traits) -> Launcher:
    if traits.family == "mpich":
        return _HYDRA
    return _PRRTE if traits.release.major >= 5 else _ORTE


class PlacementGround(Ground):
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._causes: set[Cause] = set()

    def hunt(self, rig: Rig, seed: str, turn: int, tally: Tally) -> Iterator[Finding]:
        launcher = launcher_of(rig.traits)
        trials = list(batch(launcher, seed, turn))
        requests = [request for _, request in trials]
        try:
            outcomes = launch(rig, launcher, requests, _SHORT_SECONDS)
        except Skip as skip:
            if len(requests[0].shapes) == 1:
                raise
            tally.remark(f"placement on several nodes was skipped: {skip}")
            return
        failures = []
        for (card, request), outcome in zip(trials, outcomes, strict=False):
            failure = judge(launcher, request, outcome)
            if failure or not outcome.status:
                tally.count(1, _covered(card, request))
            else:
                tally.count(1)
                tally.remark("a placement was refused, and the manual does not say that it must fit")
            failures += [failure] if failure else []
        for failure in failures:
            if smallest := self._pursue(rig, launcher, failure, tally):
                yield finding_of(launcher, smallest)

    def _pursue(self, rig: Rig, launcher: Launcher, failure: Failure, tally: Tally) -> Failure | None:
        """Return the failure made small, unless it is a known one or does not show again."""

        def attempt(request: Request, seconds: float = _SHORT_SECONDS) -> Failure | None:
            outcomes = launch(rig, launcher, [request], seconds)
            return judge(launcher, request, outcomes[0]) if outcomes else None

        def confirm(seen: Failure, seconds: float = _LONG_SECONDS) -> Failure | None:
            again = attempt(seen.request, seconds)
            if again and again.kind == seen.kind:
                return again
            tally.remark(f"a failure of placement ({seen.kind}) did not show again")
            return None

        first_limit = _SHORT_SECONDS if failure.kind == "hang" else _LONG_SECONDS
        if self._is_known(failure) or not confirm(failure, first_limit):
            return None
        if attempt(Request(failure.request.shapes[:1]), _LONG_SECONDS):
            raise TestbedError(f"{launcher.program} of {rig.target.name} cannot start even one rank here")
        smallest = confirm(shrink(launcher, failure, attempt))
        return smallest if smallest and self._add_cause(smallest) else None

    def _is_known(self, failure: Failure) -> bool:
        with self._lock:
            return any(cause.explains(failure) for cause in self._causes)

    def _add_cause(self, failure: Failure) -> bool:
        """Remember the cause of a failure that has been shrunk, and say whether it is a new one."""
        with self._lock:
            is_new = not any(cause.explains(failure) for cause in self._causes)
            self._causes.add(failure.cause)
        return is_new


def _covered(card: Card, request: Request) -> Iterator[tuple[str, str]]:
    yield "mappers", request.mapper
    yield "mappers with a twist", " with ".join(card)
    yield "topologies", request.shapes[0].text
    for heading, value in (
        ("map by", request.level),
        ("rank by", request.rank_by),
        ("bind to", request.bind_to),
    ):
        if value:
            yield heading, value
