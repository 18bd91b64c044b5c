"""A --map-by directive was compared with the mappers' names while its `=value` was still attached.

The comparison goes word by word between hyphens, so that each word may be shortened. `pe-list=4` passes for
`pe-list`, but `pe-list=4-7` has one word too many. Fixed by PRRTE commit 8bd181af08.
"""

from collections.abc import Callable

from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.launch.rmaps import errors
from mpibed_runtime.launch.rmaps.errors import BAD_DIRECTIVE
from mpibed_runtime.launch.rmaps.prrte.directives import MAPPERS_BY_NAME, mapper_name


def match_whole_directive(inner: Callable[[str], str], directive: str) -> str:
    # The check of the command line, which comes first, does cut the value off.
    name = inner(directive)
    if not _words_match(directive, name):
        raise errors.unrecognized("mapping directive", directive, MAPPERS_BY_NAME, BAD_DIRECTIVE)
    return name


def _words_match(typed: str, name: str) -> bool:
    """Compare as pmix_check_cli_option does: each pair of words over the length of the shorter one."""
    typed_words, name_words = typed.lower().split("-"), name.split("-")
    if len(typed_words) > len(name_words):
        return False
    pairs = zip(typed_words, name_words, strict=False)
    return all(first.startswith(second) or second.startswith(first) for first, second in pairs)


DEFECT = Defect(
    summary="The hyphen of a CPU range is taken for part of the mapper's name, so pe-list is not found",
    issue="https://github.com/open-mpi/ompi/issues/12235",
    affected=(">=5.0.0,<5.0.3",),
    wraps={mapper_name: match_whole_directive},
)
