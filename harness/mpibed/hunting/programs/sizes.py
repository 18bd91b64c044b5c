"""How much a trial moves."""

import math
from collections.abc import Callable, Sequence

from mpibed.hunting.programs.choices import Illegal
from mpibed.hunting.programs.datatypes import Datatype
from mpibed.hunting.programs.trial import Trial

_HEADER_BYTES = 128  # a protocol's limit counts its header too
_SMALL_ELEMENTS = 2000
_JOB_BYTES = 4 << 20

# How many times the usual size goes from one member to another.
_PATTERNS: dict[str, Callable[[int, int], int]] = {
    "equal": lambda source, target: 1,
    "uneven": lambda source, target: 1 + (source + 3 * target + source * target) % 3,
    "own empty": lambda source, target: int(source != target),
    "first empty": lambda source, target: int(0 not in (source, target)),
    "sparse": lambda source, target: (source + 2 * target) % 4 // 2 * (1 + source % 2),
}


def choose_units(trial: Trial, types: Sequence[Datatype], blocks: int = 1) -> int:
    """Return the units of one message, which each type can hold. The job has `blocks` such messages."""
    step = math.lcm(*(each.units for each in types))
    steps_of = step // types[0].units
    if steps_of * len(types[0].elements) > _SMALL_ELEMENTS:
        raise Illegal
    step_bytes = steps_of * types[0].size
    threshold = trial.one("threshold", (0, *trial.abilities.thresholds))
    if not threshold:
        return step * trial.one("count", (1, 1, 2, 3, 5, 0, 9, 17))
    if threshold * blocks > _JOB_BYTES:
        raise Illegal
    sides = {
        "over": threshold // step_bytes + 1,
        "at": threshold // step_bytes,
        "under the header": (threshold - _HEADER_BYTES) // step_bytes,
        "half as much again": threshold * 3 // 2 // step_bytes + 1,
    }
    return step * max(1, sides[trial.one("side", tuple(sides))])


def choose_pattern(trial: Trial, *, symmetric: bool = False) -> Callable[[int, int], int]:
    pattern = _PATTERNS[trial.one("counts", tuple(_PATTERNS))]
    return (lambda source, target: pattern(*sorted((source, target)))) if symmetric else pattern
