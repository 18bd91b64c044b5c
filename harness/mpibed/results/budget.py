"""Bounds what many runs keep in memory, and so the size of their results file."""

from typing import Any

from msgspec import structs

from mpibed.results import Run, to_json
from mpibed.support.text import excerpt

_TEXTS = ("stdout", "stderr", "hang_report", "script", "reason", "title", "issue")
_CHECKS = ("symptom", "expect")
_DETAILS = ("ranks", "decisions", "variables", "layout", "environment", "stacks")
_BYTES_PER_CHARACTER = 6  # at most, in JSON: \u0000
_SHORTEST_EXCERPT, _LONGEST_EXCERPT = 200, 64 * 1024  # characters


class Budget:
    """Half of the bytes are divided evenly among the runs. The rest goes to those that need it first."""

    def __init__(self, total: int, runs: int) -> None:
        self._spare = total // 2
        self._share = self._spare // max(runs, 1)

    def fit(self, run: Run) -> Run:
        """Return the run, shortened if need be. Its `cut` names the fields that are no longer whole."""
        excess = size_of(run) - self._share
        if excess > self._spare:
            return _shortened(run, self._share)
        self._spare -= excess
        return run


def size_of(value: object) -> int:
    return len(to_json(value).encode(errors="replace"))


def _shortened(run: Run, room: int) -> Run:
    """Shorten the largest fields until the run fits. The verdict always stays."""
    fitting = room // (_BYTES_PER_CHARACTER * (len(_TEXTS) + 1))
    characters = min(max(fitting, _SHORTEST_EXCERPT), _LONGEST_EXCERPT)
    sizes = {name: size_of(value) for name, value in structs.asdict(run).items()}
    excess = sum(sizes.values()) - room
    changes: dict[str, Any] = {}
    for name in sorted((*_TEXTS, *_CHECKS, *_DETAILS), key=lambda name: -sizes[name]):
        whole = getattr(run, name)
        if excess <= 0 or not whole:
            continue
        if name in _TEXTS:
            short = excerpt(whole, characters)
        elif name in _CHECKS:
            short = whole[:1]  # reports tell by this list whether the case has a symptom, so one stays
        else:
            short = type(whole)()  # an empty list or dict
        if short != whole:
            changes[name] = short
            excess -= sizes[name] - size_of(short)
    return structs.replace(run, **changes, cut=sorted({*run.cut, *changes}))
