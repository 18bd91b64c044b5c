"""The ranks' output: gathered into whole lines by the daemon, then tagged and written by mpirun."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from mpibed_runtime.pmix.loop import Loop, read_some
from mpibed_runtime.pmix.wire import write_all

if TYPE_CHECKING:
    from mpibed_runtime.series.launch import LaunchProfile

    from .options import Options

MAX_LINE_BYTES = 16 << 20
_DRAIN_READS = 32  # enough for a full pipe, and a bound when some process keeps writing


class LineReader:
    """Reads one stream of one rank. With `whole_lines`, an unfinished line is held back until it ends."""

    def __init__(self, loop: Loop, fd: int, whole_lines: bool, deliver: Callable[[bytes], None]) -> None:
        os.set_blocking(fd, False)
        self.open = True
        self._loop = loop
        self._fd = fd
        self._whole_lines = whole_lines
        self._deliver = deliver
        self._unfinished = bytearray()
        loop.on_readable(fd, self._read)

    def drain(self) -> None:
        """Deliver what has been written so far, except for an unfinished line."""
        for _ in range(_DRAIN_READS):
            if not (self.open and self._read()):
                break

    def flush(self) -> None:
        self.drain()
        self._deliver_first(len(self._unfinished))

    def _read(self) -> bool:
        data = read_some(self._fd)
        if data == b"":
            self.open = False
            self._loop.close(self._fd)
            self.flush()
        elif data:
            self._unfinished += data
            if not self._whole_lines or len(self._unfinished) > MAX_LINE_BYTES:
                self._deliver_first(len(self._unfinished))
            elif b"\n" in data:
                self._deliver_first(self._unfinished.rindex(b"\n") + 1)
        return bool(data)

    def _deliver_first(self, count: int) -> None:
        if count:
            self._deliver(bytes(self._unfinished[:count]))
            del self._unfinished[:count]


class Writer:
    """Writes a rank's output to mpirun's own descriptors."""

    def __init__(self, options: Options, profile: LaunchProfile) -> None:
        self._merge = options.merge_stderr
        self._tag = profile.timestamp * options.timestamp_output + "[1,{rank}]" * options.tag_output
        if self._tag:
            self._tag += profile.output_tag

    def write(self, rank: int, fd: int, data: bytes) -> None:
        fd = 1 if self._merge else fd
        if self._tag:
            tag = self._tag.format(
                time=time.ctime(), rank=rank, stream="stdout" if fd == 1 else "stderr"
            ).encode()
            data = b"".join(tag + line + b"\n" for line in data.removesuffix(b"\n").split(b"\n"))
        write_all(fd, data)


def say(text: str, fd: int = 2) -> None:
    """Write a message of the launcher's own. If nobody reads it any more, the job goes on."""
    with suppress(OSError):
        write_all(fd, text.encode(errors="backslashreplace"))
