"""Leaves the long logs out of a large paste, so that reading it takes seconds whatever its size.

What stays is the start, the end, and the lines around whatever looks like a command, a program or a failure.
"""

import re
from collections.abc import Iterator

from mpibed.support import limits

_START, _END = 1000, 500
_MOST_WANTED = 6000
_MOST_LANDMARKS = 200_000
_BEFORE, _AFTER, _PROGRAM = 30, 100, 3000
_LONGEST_LOG_LINE = 1000
_LANDMARK = re.compile(
    r"(?P<program>#include|import mpi4py|from mpi4py|use mpi|USE MPI)"
    r"|(?:mpirun|mpiexec|prterun|prun|oshrun|srun) +[-./~]|mpi(?:cc|cxx|f90|fort) |export [A-Z]|#SBATCH"
    r"|\n(?:\$ |###? [A-Z]|```)| commented|Signal: |MPI_ERR_|Fatal error|Assertion|Segmentation| inet "
)
_DIGITS = re.compile(r"\d+")
_FENCE = re.compile(r"\n[ >]{0,8}```")


def thinned(text: str) -> tuple[list[tuple[int, str]], int]:
    """Give the lines to read, each with its index, and the count of those that were left out."""
    lines = text.split("\n")
    if len(text) <= limits.PROGRAM_BYTES and len(lines) <= limits.REPORT_LINES:
        return list(enumerate(lines)), 0
    wanted = {*range(_START), *range(len(lines) - _END, len(lines))}
    for window in _windows(text):
        if len(wanted) > _MOST_WANTED:
            break
        wanted.update(window)
    kept: list[tuple[int, str]] = []
    for index in sorted(index for index in wanted if 0 <= index < len(lines)):
        gap = lines[kept[-1][0] + 1 : index] if kept else []
        if gap and len(_FENCE.findall("\n".join(["", *gap]))) % 2:  # the gap opened or closed a fence
            kept.append((index - 1, "```"))
        line = lines[index][: limits.COMMAND_BYTES + 1]
        is_log = len(line) > _LONGEST_LOG_LINE and not _LANDMARK.search(line, 0, _LONGEST_LOG_LINE)
        kept.append((index, line[:_LONGEST_LOG_LINE] if is_log else line))
    return kept, max(0, len(lines) - len(kept))


def _windows(text: str) -> Iterator[range]:
    """Yield the lines around each landmark. A log repeats itself but for its numbers, and counts once."""
    seen, index, position = set(), 0, 0
    for _ in range(_MOST_LANDMARKS):
        if not (found := _LANDMARK.search(text, position)):
            return
        sample = text[found.start() : found.start() + 160]
        shape = _DIGITS.sub("", sample if found[0].startswith("\n") else sample.partition("\n")[0])
        end = text.find("\n", found.end())
        end = len(text) if end < 0 else end
        index += text.count("\n", position, end)
        position = end
        if shape not in seen:
            seen.add(shape)
            yield range(index - _BEFORE, index + (_PROGRAM if found["program"] else _AFTER))
