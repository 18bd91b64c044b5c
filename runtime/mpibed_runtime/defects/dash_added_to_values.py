"""To accept 4.1's long options with one dash, mpirun put a second dash before each word that looked like one.

It did not skip the values of MCA options. It worked on a copy of the command line, so the programs' own
arguments were safe. Fixed by PRRTE commit 9072e6f62c.
"""

from collections.abc import Sequence

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.launch.options import Option
from mpibed_runtime.launch.options.parser import read_options
from mpibed_runtime.series.placement import PlacementProfile


def respell_every_word(argv: Sequence[str], profile: PlacementProfile) -> list[Option]:
    respelled = [f"-{word}" if _looks_like_an_old_option(word) else word for word in argv]
    return read_options.correct(respelled, profile)


def _looks_like_an_old_option(word: str) -> bool:
    return len(word) > 2 and word.startswith("-") and not word.startswith("--")


DEFECT = Defect(
    summary="The rewriting of single-dash options also rewrites the values of MCA options",
    issue="https://github.com/open-mpi/ompi/issues/11229",
    affected=(">=5.0.0,<5.0.2",),
    replaces=read_options,
    by=respell_every_word,
)
