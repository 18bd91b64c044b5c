"""The value of --map-by was split at its colons, and only one field after the mapper was read as modifiers.

Options such as --oversubscribe are appended to that value, so they are lost too. A value that starts with a
colon took another path, which read all of it. Fixed by PRRTE commit e592bb9beb.
"""

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.launch.rmaps.policy import Mapper
from mpibed_runtime.launch.rmaps.prrte.directives import modifiers_to_read


def first_field_only(mapper: Mapper | None, fields: list[str]) -> list[str]:
    modifiers = modifiers_to_read.correct(mapper, fields)
    return modifiers[:1] if mapper else modifiers


DEFECT = Defect(
    summary="Only the first modifier after the mapper of --map-by is read",
    issue="https://github.com/open-mpi/ompi/issues/12967",
    affected=(">=5.0.0,<5.0.7",),
    replaces=modifiers_to_read,
    by=first_field_only,
)
