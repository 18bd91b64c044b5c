"""Reads the records that `images/stacks/snapshot.c` writes."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple


class Binary(NamedTuple):
    path: str
    inode: int
    modified: int  # nanoseconds


class Location(NamedTuple):
    """A place in a binary's file, or with no binary an address in memory."""

    binary: Binary | None
    offset: int


class NativeFrame(NamedTuple):
    location: Location
    interrupted: bool  # by a signal, whose handler has the frames before this one


class PythonFrame(NamedTuple):
    function: str
    file: str
    line: int


class SignalInfo(NamedTuple):
    number: int = 0
    code: int = 0  # above 0 if the kernel sent it
    address: int = 0
    sender: int = 0
    overflow: int = 0


@dataclass
class Thread:
    id: int
    native: list[NativeFrame] = field(default_factory=list)
    python: list[PythonFrame] = field(default_factory=list)
    left_out: int = 0
    title: str = ""  # what a further stack of a sanitizer's shows


@dataclass
class Record:
    """One process at one moment. The thread that got the signal comes first."""

    kind: str  # "fatal", "handled", "survived", "asked" or "sanitizer"
    hostname: str
    pid: int
    parent: int
    started: int  # nanoseconds, like `when`
    when: int
    node: str = ""
    program: str = ""
    executable: str = ""
    rank: int | None = None
    signal: SignalInfo = field(default_factory=SignalInfo)
    mappings: list[tuple[range, Location]] = field(default_factory=list)
    threads: dict[int, Thread] = field(default_factory=dict)  # by their pthread_t
    report: str = ""  # a sanitizer's

    @property
    def ranks(self) -> tuple[int, ...]:
        return () if self.rank is None else (self.rank,)

    def locate(self, address: int) -> Location:
        for span, start in self.mappings:
            if address in span:
                return Location(start.binary, start.offset + address - span.start)
        return Location(None, address)


def read_records(folder: Path, nodes: Collection[str]) -> list[Record]:
    """Return the records in the order of their moments."""
    records = (_read(path, nodes) for path in folder.glob("*.stack"))
    return sorted((record for record in records if record and record.node), key=lambda record: record.when)


def _read(path: Path, nodes: Collection[str]) -> Record | None:
    # A writer that was killed leaves an unfinished entry.
    entries = os.fsdecode(path.read_bytes()).split("\0")[:-1]
    try:
        _, kind, hostname, *numbers = entries[0].split("\x1f")
        pid, parent, started, when = map(int, numbers)
        record = Record(kind, hostname, pid, parent, started, when)
        for entry in entries[1:]:
            _apply(record, entry, nodes)
    except (ValueError, IndexError):
        return None
    return record


def _apply(record: Record, entry: str, nodes: Collection[str]) -> None:
    kind, _, rest = entry.partition("\x1f")
    match [kind, *rest.split("\x1f", 3)]:
        case ["program", program, executable, rank, node_file]:
            record.program, record.executable = program, executable
            record.rank = int(rank) if rank.isdecimal() else None
            # On `local` all nodes may have the host's name. Elsewhere a launcher may forward the variable.
            names = (record.hostname, PurePosixPath(node_file).stem, *nodes)
            record.node = next(name for name in names if name in nodes)
        case ["signal", *_]:
            record.signal = SignalInfo(*map(int, rest.split("\x1f")))
        case ["map", line, inode, modified, path]:
            span, _, offset, *_ = line.split()
            start, end = (int(each, 16) for each in span.split("-"))
            binary = Binary(path, int(inode), int(modified))
            record.mappings.append((range(start, end), Location(binary, int(offset, 16))))
        case ["thread", number, handle]:
            record.threads[int(handle)] = Thread(int(number))
        case ["frame", address, interrupted]:
            _latest(record).native.append(NativeFrame(record.locate(int(address)), interrupted == "1"))
        case ["left-out", count]:
            _latest(record).left_out = int(count)
        case ["python", handle, line, function, file] if int(handle) in record.threads:
            record.threads[int(handle)].python.append(PythonFrame(function, file, int(line)))
        case ["report", *_]:
            record.report = rest


def _latest(record: Record) -> Thread:
    return next(reversed(record.threads.values()))
