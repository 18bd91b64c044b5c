"""The stacks of ranks that crashed or hung, and of a sanitizer's findings: as data, and as plain text."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from mpibed.support.ranklist import name_ranks
from mpibed.support.text import masked, one_line, shortened

RUNTIME = "runtime"  # the `binary` of the Python runtime's own frames

_NAMED_HOSTS = 4
_LONGEST_FUNCTION = 200  # C++ templates have no bound


class Frame(Struct, frozen=True, kw_only=True):
    function: str = ""  # empty if the binary has no symbol there
    file: str = ""  # relative to the working directory, if it lies in that
    line: int | None = None
    binary: str = ""  # the name of the executable or library; empty for the Python code of a program
    address: int | None = None  # in that binary, as addr2line takes it
    own: bool = False  # it is the case's code
    folded: bool = False  # it belongs to the progress engine

    @property
    def name(self) -> str:
        return shortened(one_line(self.function), _LONGEST_FUNCTION) or "??"

    @property
    def place(self) -> str:
        if self.file:
            return one_line(f"at {self.file}:{self.line}" if self.line else f"at {self.file}")
        if not self.binary:
            return "" if self.address is None else f"at the address {self.address:#x}"
        offset = "" if self.function or self.address is None else f"+{self.address:#x}"
        return one_line(f"in {self.binary}{offset}")


class RelatedStack(Struct, frozen=True):
    """A further stack of a finding, such as where the memory was allocated."""

    title: str
    frames: tuple[Frame, ...]


class Stack(Struct, frozen=True, kw_only=True):
    """One stack, and the ranks that had it. Frames run from the innermost outwards."""

    kind: Literal["crash", "hang", "sanitizer"]
    cause: str = ""  # the signal, or the kind of finding
    detail: str = ""  # of the first of the ranks, such as "address 0x8 is not mapped"
    ranks: tuple[int, ...] = ()  # none for a launcher, a daemon, or a program that no launcher started
    hosts: tuple[str, ...] = ()
    program: str = ""
    thread: bool = False  # it is not the process's main thread
    frames: tuple[Frame, ...] = ()
    left_out: int = 0  # how many frames are missing from the middle of a very deep stack
    related: tuple[RelatedStack, ...] = ()

    @property
    def heading(self) -> str:
        """Such as "Ranks 0-3 on n1, n2: SIGSEGV (address 0x8 is not mapped)"."""
        who = name_ranks(self.ranks).capitalize() if self.ranks else self.program or "A process"
        more = f" and {len(self.hosts) - _NAMED_HOSTS} more" if len(self.hosts) > _NAMED_HOSTS else ""
        thread = ", in a thread" if self.thread else ""
        what = {"crash": self.cause, "hang": "stuck", "sanitizer": f"AddressSanitizer: {self.cause}"}
        detail = f" ({self.detail})" if self.detail else ""
        hosts = ", ".join(self.hosts[:_NAMED_HOSTS])
        return one_line(f"{who} on {hosts}{more}{thread}: {what[self.kind]}{detail}")

    @property
    def gap(self) -> str:
        return f"{self.left_out:,} further frames, from the middle of this stack, are left out."

    @property
    def culprit(self) -> Frame | None:
        """The innermost frame of the case's own code, or else the innermost."""
        return next((frame for frame in self.frames if frame.own), next(iter(self.frames), None))


def masked_stack(stack: Stack, secrets: Sequence[str]) -> Stack:
    """Hide what `--env` passed, which may have become part of a path or a name."""
    hide = partial(masked, secrets=secrets)

    def frames(whole: Iterable[Frame]) -> tuple[Frame, ...]:
        return tuple(
            replace(f, function=hide(f.function), file=hide(f.file), binary=hide(f.binary)) for f in whole
        )

    related = tuple(RelatedStack(each.title, frames(each.frames)) for each in stack.related)
    texts = {"detail": hide(stack.detail), "program": hide(stack.program)}
    return replace(stack, **texts, frames=frames(stack.frames), related=related)


class Row(Struct):
    """A line of a shown stack: one frame, or several that `summary` stands for."""

    number: int
    frames: Sequence[Frame]
    summary: str = ""


def rows(frames: Sequence[Frame]) -> Iterator[Row]:
    """Fold the progress engine's frames, and all but the first round of a recursion."""
    number = 0
    for folded, members in groupby(frames, lambda frame: frame.folded):
        run = list(members)
        if folded and len(run) > 1:
            yield Row(number, run, f"{len(run)} frames of the progress engine")
        else:
            yield from _without_repeats(run, number)
        number += len(run)


def _without_repeats(frames: list[Frame], first: int, longest_period: int = 8) -> Iterator[Row]:
    at = 0
    while at < len(frames):
        for period in range(1, longest_period + 1):
            end = at + period
            while end < len(frames) and frames[end] == frames[end - period]:
                end += 1
            if end - at >= 4 * period:
                break
        else:
            period, end = 1, at + 1
        yield from (Row(first + index, [frames[index]]) for index in range(at, at + period))
        if repeats := frames[at + period : end]:
            yield Row(first + at + period, repeats, f"{len(repeats)} more frames of this recursion")
        at = end


def describe(stacks: Iterable[Stack], notes: Iterable[str] = ()) -> str:
    """Return the stacks as text in which nothing acts on a terminal."""
    return "\n".join([*(line for stack in stacks for line in _lines(stack)), *map(one_line, notes)])


def _lines(stack: Stack) -> Iterator[str]:
    yield stack.heading
    yield from _frame_lines(stack.frames, "  ")
    if stack.left_out:
        yield f"  {stack.gap}"
    for related in stack.related:
        yield f"  {one_line(related.title)}:"
        yield from _frame_lines(related.frames, "    ")


def _frame_lines(frames: Sequence[Frame], indent: str) -> Iterator[str]:
    for row in rows(frames):
        frame = row.frames[0]
        text = f"     ... {row.summary}" if row.summary else f"#{row.number:<3} {frame.name} {frame.place}"
        yield f"{indent}{text}".rstrip()
