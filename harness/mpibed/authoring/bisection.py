"""Finds the releases in which a bug appears and disappears.

A bug may come and go more than once, and a fix reaches each series at its own time. So only a release that
was run counts as having the bug or not, and it is run as often as the bug's rate asks for (see `races`).
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import groupby, pairwise
from typing import NamedTuple

from packaging.version import Version

from mpibed.authoring.races import MOST_GREEN_RUNS, runs_to_measure
from mpibed.results import Outcome
from mpibed.support.families import FamilyName
from mpibed.support.rates import Rate
from mpibed.support.text import notify
from mpibed.targets import every_release
from mpibed.targets.base import Needs, Target

CONFIRMING_RUNS = 4  # at least, on the ends and on both sides of each change

_RISK = 0.02  # of calling any release fixed that has a race
_MOST_UNJUDGED_RUNS = 3  # after which a release is given up
_JUDGED = ("reproduced", "fixed")


class Span(NamedTuple):
    """Neighbouring releases that have the bug, and the releases next to them, whatever is known of those."""

    before: Version | None
    first: Version
    last: Version
    after: Version | None


class Bisection:
    """The outcomes so far. `releases` are all that exist, those that will not be tried included."""

    def __init__(self, releases: Iterable[Version], run: Callable[[Version], Outcome]) -> None:
        self.releases = sorted(set(releases))
        self.outcomes: dict[Version, list[Outcome]] = {}
        self._run = run
        self._least = 1
        self._blind = 1

    def sweep(self, releases: Iterable[Version]) -> None:
        """Try each of these that has not been tried."""
        for release in sorted(set(releases) - self.outcomes.keys()):
            self.outcomes[release] = [self._run(release)]

    def search(self) -> None:
        """Try the ends of each series, and halve the gaps between releases that differ."""
        for _, members in groupby(self.releases, key=lambda release: release.release[:2]):
            series = list(members)
            while release := self._next(series):
                self.sweep([release])

    def _next(self, series: list[Version]) -> Version | None:
        """Return the release of a series to try next, or None if there is no need for more."""
        # A release that could not be judged is left out, so that its neighbour is tried in its place.
        usable = [release for release in series if release not in self.unjudged]
        for end in usable[:1] + usable[-1:]:
            if end not in self.outcomes:
                return end
        tried = [index for index, release in enumerate(usable) if release in self.outcomes]
        for low, high in pairwise(tried):
            if high - low > 1 and self.outcomes[usable[low]][0] != self.outcomes[usable[high]][0]:
                return usable[(low + high) // 2]
        return None

    def confirm(self, *, least: int, blind: int) -> None:
        """Run the releases again until their outcomes are sure enough.

        One that is called fixed gets at least `least` runs, and `blind` if no release ever shows the bug.
        """
        self._least, self._blind = least, blind
        # A few runs of each come first, so that a race is found early wherever it is.
        for part in (blind // 4, blind // 2, blind):
            for release in sorted(self.outcomes):
                while not self.having("reproduced") and self._owed(release, part):
                    self.outcomes[release].append(self._run(release))
        while owed := self.owed():
            release = next(iter(owed))
            self.outcomes[release].append(self._run(release))

    def owed(self) -> dict[Version, int]:
        """Return how many more runs each release needs, as things stand, with the most urgent first."""
        red, edges = self.having("reproduced"), self._edges()
        greens = self.green_runs
        owed = {
            release: self._owed(release, max(greens, CONFIRMING_RUNS if red and release in edges else 1))
            for release in sorted(self.outcomes)
        }
        if red and (more := runs_to_measure(self.rate)):
            sample = self.racing or [release for release in red if release in edges]
            release = min(sample, key=lambda release: len(self.outcomes[release]))
            owed = {release: more} | {other: runs for other, runs in owed.items() if other != release}
        return {release: runs for release, runs in owed.items() if runs}

    def _owed(self, release: Version, runs: int) -> int:
        seen, state = self.outcomes[release], self._state(release)
        if state == "reproduced":
            return max(0, CONFIRMING_RUNS - len(seen)) if release in self._edges() else 0
        # A race may have a second face, so a release that was `unexpected` may yet show the first.
        may_race = state == "unexpected" and (self.racing or not self.having("reproduced"))
        goes_on = state == "fixed" or (may_race and len(seen) - seen.count("fixed") < _MOST_UNJUDGED_RUNS)
        return max(0, runs - seen.count("fixed")) if goes_on else 0

    def _edges(self) -> set[Version]:
        """Return the releases that a conclusion rests on most: the ends, and both sides of each change."""
        judged = self.having(*_JUDGED)
        changes = (pair for pair in pairwise(judged) if self._state(pair[0]) != self._state(pair[1]))
        return {*judged[:1], *judged[-1:], *(release for pair in changes for release in pair)}

    @property
    def racing(self) -> list[Version]:
        """The releases that showed the bug in some runs, and not in others."""
        return [release for release in self.having("reproduced") if len(set(self.outcomes[release])) > 1]

    @property
    def rate(self) -> Rate:
        """How often the bug shows. Runs up to a release's first red one are left out: they chose it."""
        histories = (self.outcomes[release] for release in self.racing or self.having("reproduced"))
        later = [outcome for seen in histories for outcome in seen[seen.index("reproduced") + 1 :]]
        return Rate(later.count("reproduced"), len(later))

    @property
    def green_runs(self) -> int:
        """How many runs every release that is called fixed has to pass."""
        if not (red := self.having("reproduced")):
            return self._blind
        if not self.racing:
            return self._least
        # Each release that has the bug might have been missed, so they share the risk.
        needed = self.rate.runs_to_rule_out(_RISK / max(len(red), 2), MOST_GREEN_RUNS)
        return max(needed, self._least, CONFIRMING_RUNS)

    def having(self, *outcomes: str) -> list[Version]:
        """Return the releases whose runs add up to one of the outcomes, oldest first."""
        return sorted(release for release in self.outcomes if self._state(release) in outcomes)

    def _state(self, release: Version) -> Outcome:
        seen = self.outcomes[release]
        if "reproduced" in seen:
            return "reproduced"
        if "unexpected" in seen:
            return "unexpected"
        failed = [outcome for outcome in seen if outcome != "fixed"]
        return "fixed" if "fixed" in seen and len(failed) < _MOST_UNJUDGED_RUNS else failed[0]

    @property
    def unjudged(self) -> list[Version]:
        return sorted(self.outcomes.keys() - self.having(*_JUDGED))

    @property
    def untried(self) -> list[Version]:
        return [release for release in self.releases if release not in self.outcomes]

    def enclosed(self) -> list[Version]:
        """Return the untried releases between two of their own series that both have the bug."""
        bad = self.having("reproduced")
        return [
            release
            for low, high in pairwise(self.having(*_JUDGED))
            if low in bad and high in bad and low.release[:2] == high.release[:2]
            for release in self.untried
            if low < release < high
        ]

    def spans(self, presumed: Collection[Version] = ()) -> Iterator[Span]:
        """Yield each stretch of releases that were seen, or are `presumed`, to have the bug."""
        bad = {*self.having("reproduced"), *presumed}
        stretches = [list(stretch) for _, stretch in groupby(self.releases, key=bad.__contains__)]
        for before, stretch, after in zip([[], *stretches], stretches, [*stretches[1:], []], strict=False):
            if stretch[0] in bad:
                yield Span(
                    before[-1] if before else None, stretch[0], stretch[-1], after[0] if after else None
                )

    def affected(self, presumed: Collection[Version] = ()) -> list[str]:
        """Return the spans as a case's `affected` says them."""
        return [self._range(span) for span in self.spans(presumed)]

    def _range(self, span: Span) -> str:
        if span.after is None:
            return f">={span.first}"
        if span.after in self.having("fixed"):
            return f">={span.first},<{span.after}"
        return f"=={span.first}" if span.first == span.last else f">={span.first},<={span.last}"


def affected_releases(
    family: FamilyName, run: Callable[[Target], Outcome], proved: Mapping[str, Outcome]
) -> list[str]:
    """Search a family's releases with one run of each, and return `affected`. `proved` is by target name."""
    targets = {target.traits(Needs()).release: target for target in every_release(family)}

    def outcome(release: Version) -> Outcome:
        target = targets[release]
        found = proved.get(target.name) or run(target)
        notify(f"looking for the affected releases: {found} on {target.name}")
        return found

    bisection = Bisection(targets, outcome)
    bisection.sweep(release for release, target in targets.items() if target.name in proved)
    bisection.search()
    if bisection.unjudged:
        notify(f"`affected` leaves out {named(bisection.unjudged)}, which could not be judged")
    return bisection.affected(bisection.enclosed())


def named(releases: Iterable[Version]) -> str:
    return ", ".join(map(str, releases))
