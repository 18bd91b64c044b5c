"""Folds the progress engine out of stacks, and shows ranks with the same stack once, as STAT does."""

import re
from collections.abc import Iterable
from itertools import takewhile

from msgspec.structs import replace

from mpibed.results.stacks import RUNTIME, Frame, Stack

# Where Open MPI and its parts, and MPICH, look for work and wait.
_PROGRESS = re.compile(
    r"""\w+_progress(_\w+)? | ompi_request_\w*wait\w* | \w*sync_wait\w* | opal_condition_wait
    | \w*event_base_loop | (e?poll|select)_dispatch | MPI[RDC]_Wait\w* | MPIDI?_\w*Progress\w*
    | progress_test | MPIDI\w*_im?probe\w*""",
    re.VERBOSE,
)
_RUNTIME_PROGRESS = "core/progress.py"
_MPI_CALL = re.compile(r"P?MPI_|p?mpi_")


def folded(stack: Stack) -> Stack:
    frames = stack.frames
    if stack.kind == "hang":
        chosen = set(range(_spinning(frames)))
    else:  # the frame that crashed stays in sight, whatever it is
        chosen = {index for index, frame in enumerate(frames) if index and _is_progress(frame)}
    return replace(stack, frames=tuple(replace(f, folded=index in chosen) for index, f in enumerate(frames)))


def _is_progress(frame: Frame) -> bool:
    if frame.binary == RUNTIME:
        return frame.file == _RUNTIME_PROGRESS
    return not frame.own and bool(frame.binary and _PROGRESS.fullmatch(frame.function.partition(".")[0]))


def _spinning(frames: tuple[Frame, ...]) -> int:
    """Count the innermost frames of a rank that waits. They differ from one instant to the next."""
    inside = list(takewhile(lambda frame: not frame.own, frames))
    count = max((index + 1 for index, frame in enumerate(inside) if _is_progress(frame)), default=0)
    if any(_MPI_CALL.match(frame.function) for frame in inside):
        # A stripped MPI's engine has no names, and another's may be inlined into its caller.
        count += len(list(takewhile(_tells_nothing, inside[count:])))
    return count


def _tells_nothing(frame: Frame) -> bool:
    return not frame.function or frame.function.endswith(("sched_yield", "gettime", "gettimeofday", "_pause"))


def merged(stacks: Iterable[Stack]) -> list[Stack]:
    """Keep the order of first appearance, so that the first crash comes first."""
    groups: dict[object, list[Stack]] = {}
    for stack in stacks:
        groups.setdefault(_likeness(stack), []).append(stack)
    return [
        replace(
            group[0],
            ranks=tuple(sorted({rank for each in group for rank in each.ranks})),
            hosts=tuple(
                dict.fromkeys(host for each in sorted(group, key=lambda s: s.ranks) for host in each.hosts)
            ),
        )
        for group in groups.values()
    ]


def _likeness(stack: Stack) -> object:
    def place(index: int, frame: Frame) -> object:
        # At a hang, the MPI and the innermost frame are still moving. Only the program's calls stand still.
        if stack.kind == "hang" and not (frame.own and index):
            return None
        return frame.line or frame.address

    frames = stack.frames
    if stack.detail == "stack overflow":  # which frame meets the end of the stack is chance
        return stack.cause, stack.thread, bool(stack.ranks), frozenset(each.function for each in frames[8:])
    shown = tuple(
        (f.function, f.file, f.binary, place(index, f)) for index, f in enumerate(frames) if not f.folded
    )
    return stack.kind, stack.cause, stack.thread, bool(stack.ranks) or stack.program, shown
