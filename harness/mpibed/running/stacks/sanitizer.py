"""Reads AddressSanitizer's report of a finding. Only its addresses are taken, and named like any others."""

import re
from pathlib import PurePosixPath

from msgspec.structs import replace

from mpibed.results.stacks import Frame, RelatedStack, Stack
from mpibed.running.stacks.assembling import named, tidied
from mpibed.running.stacks.records import NativeFrame, Record, Thread
from mpibed.running.stacks.symbols import INTERPRETER, Symbols

_KIND = re.compile(r"SUMMARY: AddressSanitizer: ([\w-]+)|ERROR: AddressSanitizer:? ([\w-]+)")
_ACCESS = re.compile(r"(READ|WRITE) of size (\d+)")
_WHERE = re.compile(r" is located (\d+ bytes? .*? (?:\d+-byte region|global variable '.*?'))")
_VARIABLE = re.compile(r"('.*').* <== Memory access at offset \d+ (.*?) this variable")
_THREAD = re.compile(r"0x\w+ (?:in )?thread T(\d+)")
_FRAME = re.compile(r" +#(\d+) 0x([0-9a-f]+) (.*)")
_INTERCEPTOR = re.compile(r"^_+interceptor_(\w+).*")
_TITLES = {"freed by": "freed at", "allocated by": "allocated at", "located in stack of": "on the stack of"}


def add_stacks(record: Record) -> None:
    """Give a record the stacks of its report, as if each were a thread."""
    before, inlined = "", ""
    for line in record.report.splitlines():
        if frame := _FRAME.fullmatch(line):
            if frame[1] == "0" or not record.threads:
                title = next((ours for words, ours in _TITLES.items() if words in before), "")
                thread = record.threads[len(record.threads)] = Thread(0, title=title)
            native = NativeFrame(record.locate(int(frame[2], 16)), interrupted=False)
            # An address has a line for each function that is inlined there. A recursion repeats the first.
            if thread.native[-1:] != [native] or frame[3] == inlined:
                thread.native.append(native)
                inlined = frame[3]
        before = line


def finding(record: Record, symbols: Symbols, home: PurePosixPath) -> Stack:
    def frames(thread: Thread) -> tuple[Frame, ...]:
        native = [frame for frame in named(thread.native, symbols) if not INTERPRETER.search(frame.binary)]
        plain = [replace(frame, function=_INTERCEPTOR.sub(r"\1", frame.function)) for frame in native]
        return tidied(plain, record, home)

    kinds = [summary or error for summary, error in _KIND.findall(record.report)]
    number = _THREAD.search(record.report)
    first, *others = record.threads.values() or [Thread(0)]
    return Stack(
        kind="sanitizer",
        cause=kinds[-1] if kinds else "error",
        detail=_detail(record.report),
        ranks=record.ranks,
        hosts=(record.node,),
        program=record.program,
        thread=bool(number and number[1] != "0"),
        frames=frames(first),
        related=tuple(RelatedStack(each.title, frames(each)) for each in others if each.title),
    )


def _detail(report: str) -> str:
    parts = []
    if access := _ACCESS.search(report):
        parts.append(f"a {access[1].lower()} of size {access[2]}")
    if where := _WHERE.search(report):
        parts.append(where[1])
    if variable := _VARIABLE.search(report):
        parts.append(f"which {variable[2]} {variable[1]}")
    return ", ".join(parts)
