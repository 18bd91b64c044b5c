"""The families of trials. Each is a function that writes one correct program, from the trial's choices."""

from collections.abc import Callable

from mpibed.hunting.programs.families import files, local, movement, one_sided, point_to_point, reductions
from mpibed.hunting.programs.trial import Trial

FAMILIES: dict[str, Callable[[Trial], None]] = {
    "datatypes": local.write,
    "p2p": point_to_point.write,
    "collectives": movement.write,
    "reductions": reductions.write,
    "neighbours": movement.write_with_neighbours,
    "one-sided": one_sided.write,
    "io": files.write,
}
