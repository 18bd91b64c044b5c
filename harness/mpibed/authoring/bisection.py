"""Finds the releases in which a bug appears and disappears.

A bug may come and go more than once, and a fix reaches each series at its own time. So only a release that
was run counts as having the bug or not, and the releases on both sides of a change are run again.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from packaging.version import Version

from mpibed.results import Outcome

CONFIRMING_RUNS = 4  # in all, on each release that a conclusion rests on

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

    def confirm(self, *, ends: bool) -> None:
        """Run both sides of each change again, and if asked both ends. Stop at a run that differs."""
        judged = self.having(*_JUDGED)
        changes = [pair for pair in pairwise(judged) if len({self.outcomes[each][0] for each in pair}) > 1]
        chosen = [release for pair in changes for release in pair]
        if ends:
            chosen += judged[:1] + judged[-1:]
        for release in chosen:
            while len(self.outcomes[release]) < CONFIRMING_RUNS and not self.unsteady:
                self.outcomes[release].append(self._run(release))

    def having(self, *outcomes: str) -> list[Version]:
        """Return the releases of which some run had one of the outcomes, oldest first."""
        return sorted(release for release, seen in self.outcomes.items() if set(seen) & set(outcomes))

    @property
    def unsteady(self) -> list[Version]:
        return sorted(release for release, seen in self.outcomes.items() if len(set(seen)) > 1)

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

    def unsteadiness(self) -> str:
        """Say how the first unsteady release behaved."""
        release = self.unsteady[0]
        return f"the runs on {release} disagree ({', '.join(self.outcomes[release])})"


def named(releases: Iterable[Version]) -> str:
    return ", ".join(map(str, releases))
