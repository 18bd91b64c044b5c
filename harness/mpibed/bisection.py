"""Finds the releases in which a bug appears and disappears, trying as few as it safely can.

Series are searched apart, since a fix reaches each at its own time. Both ends of a series may be free of a
bug that lived in between, so the search narrows down only once two releases differ: until then it tries
them all. Releases between two that agree are then taken to agree too.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from packaging.version import Version

# Whether a release has the bug; None if its run cannot tell.
Answers = Mapping[Version, bool | None]


class Span(NamedTuple):
    """Releases with the bug, and the nearest ones that were seen to be without it."""

    before: Version | None
    first: Version
    last: Version
    after: Version | None

    @property
    def range(self) -> str:
        """Return it as a case's `affected` would say it."""
        return f">={self.first}" + (f",<{self.after}" if self.after else "")


def search(releases: Sequence[Version], has_bug: Callable[[Version], bool | None]) -> Answers:
    """Ask about the releases that are needed, each once, and return the answers."""
    answers: dict[Version, bool | None] = {}
    for _, members in groupby(sorted(releases), key=lambda release: release.release[:2]):
        series = list(members)
        while release := _next(series, answers):
            answers[release] = has_bug(release)
    return dict(sorted(answers.items()))


def _next(series: list[Version], answers: Answers) -> Version | None:
    usable = [release for release in series if answers.get(release, True) is not None]
    for end in usable[-1:] + usable[:1]:
        if end not in answers:
            return end
    tried = [index for index, release in enumerate(usable) if release in answers]
    gaps = list(pairwise(tried))
    changes = [(low, high) for low, high in gaps if answers[usable[low]] != answers[usable[high]]]
    low, high = max(changes or gaps, key=lambda gap: gap[1] - gap[0], default=(0, 0))
    return usable[(low + high) // 2] if high - low > 1 else None


def spans(answers: Answers) -> list[Span]:
    """Return each stretch of releases with the bug, oldest first."""
    decided = [release for release, answer in answers.items() if answer is not None]
    stretches = [list(stretch) for _, stretch in groupby(decided, key=answers.get)]
    return [
        Span(before[-1] if before else None, stretch[0], stretch[-1], after[0] if after else None)
        for before, stretch, after in zip([[], *stretches], stretches, [*stretches[1:], []], strict=False)
        if answers[stretch[0]]
    ]
