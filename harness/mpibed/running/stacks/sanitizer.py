"""Reads AddressSanitizer's report of a finding."""

import re
from pathlib import PurePosixPath

from mpibed.results.stacks import Frame, RelatedStack, Stack
from mpibed.running.stacks.assembling import tidied
from mpibed.running.stacks.records import Record
from mpibed.running.stacks.symbols import INTERPRETER

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_KIND = re.compile(r"SUMMARY: AddressSanitizer: ([\w-]+)|ERROR: AddressSanitizer:? ([\w-]+)")
_ACCESS = re.compile(r"^(READ|WRITE) of size (\d+)", re.MULTILINE)
_WHERE = re.compile(r" is located (\d+ bytes? .*? (?:\d+-byte region|global variable '.*?'))")
_VARIABLE = re.compile(r"('.*').* <== Memory access at offset \d+ (.*?) this variable")
_IN_THREAD = re.compile(r"(?:at|on address|on) 0x.* thread T(\d+)")
# A frame has a function if that is known, and then either its source line or its binary.
_FRAME = re.compile(
    r" +#\d+ 0x[0-9a-f]+ +(?:in (?P<function>.+?) )?"
    r"(?:\((?P<binary>/.*)\+0x(?P<address>[0-9a-f]+)\)( \(BuildId: \w+\))?|\(<unknown module>\)"
    r"|(?P<file>/.*?|[^ ]+?)(?::(?P<line>\d+))?(?::\d+)?)"
)
_TITLE = re.compile(r"(freed|previously allocated|allocated) by thread|(is located in stack of)")
_OF_THE_SANITIZER = re.compile(r"libsanitizer/|compiler-rt/|/libasan\.so")
_MAIN = ("main", "MAIN__")


def finding(record: Record, home: PurePosixPath) -> Stack:
    report = _COLOUR.sub("", record.report)
    kinds = [summary or error for summary, error in _KIND.findall(report)]
    thread = _IN_THREAD.search(report)
    first, *others = _sections(report, record, home) or [("", ())]
    return Stack(
        kind="sanitizer",
        cause=kinds[-1] if kinds else "error",
        detail=_detail(report),
        ranks=() if record.rank is None else (record.rank,),
        hosts=(record.node,),
        program=record.program,
        thread=bool(thread and thread[1] != "0"),
        frames=first[1],
        related=tuple(RelatedStack(title, frames) for title, frames in others if title),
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


def _sections(report: str, record: Record, home: PurePosixPath) -> list[tuple[str, tuple[Frame, ...]]]:
    """Return each stack of a report, with what it shows if that is worth keeping."""
    sections: list[tuple[str, list[Frame]]] = []
    before = ""
    for line in report.splitlines():
        if match := _FRAME.fullmatch(line):
            if line.lstrip().startswith("#0 ") or not sections:
                title = _TITLE.search(before)
                words = "" if not title else "on the stack of" if title[2] else f"{title[1].split()[-1]} at"
                sections.append((words, []))
            sections[-1][1].extend(_frame(match, record))
        before = line
    return [(title, tidied(frames, record, home)) for title, frames in sections]


def _frame(match: re.Match[str], record: Record) -> list[Frame]:
    function, file, binary = (match[name] or "" for name in ("function", "file", "binary"))
    if _OF_THE_SANITIZER.search(file or binary):
        return [Frame(function=re.sub(r"^_*interceptor_", "", function), binary="libasan")]
    if INTERPRETER.search(binary) or re.match(r"(\.\./)?(Objects|Python|Modules|Include)/", file):
        return []
    if not file:
        return [Frame(function=function, binary=binary, address=int(match["address"] or "0", 16))]
    # With a line, the report does not name the binary. Only the program is likely to have its sources here.
    is_own = not file.startswith((".", "/usr/")) or file.startswith("./") or function in _MAIN
    line = int(match["line"]) if match["line"] else None
    return [
        Frame(function=function, file=file, line=line, binary=record.executable if is_own else "/lib/libc.so")
    ]
