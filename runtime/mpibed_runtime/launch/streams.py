"""The ranks' standard streams.

In the daemon, a `LineReader` gathers a rank's output into whole lines. In mpirun, the `Writer` tags and
prints them, and the `InputForwarder` sends standard input the other way.
"""

from __future__ import annotations

import os
import select
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from mpibed_runtime.pmix.loop import Loop, MessageLink, read_some
from mpibed_runtime.pmix.wire import write_all

if TYPE_CHECKING:
    from mpibed_runtime.series.launch import LaunchProfile

    from .options import Options

OUTPUT_VARIABLE = "MPIBED_OUTPUT"
MAX_LINE_BYTES = 16 << 20
_SPARE_BYTES = 256 << 20
# Enough reads to empty a full pipe. There must be a limit, because some process may keep writing to it.
_DRAIN_READS = 32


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
            if not self.open or not self._read():
                break

    def flush(self) -> None:
        """Deliver what has been written so far, including an unfinished line."""
        self.drain()
        self._deliver_first(len(self._unfinished))

    def _read(self) -> bool:
        """Read once, and return whether there was anything."""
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


def also_kept(deliver: Callable[[bytes], None], job: str, rank: int, fd: int) -> Callable[[bytes], None]:
    """If the harness wants each rank's output apart, append it to a file of that rank's as well."""
    directory = os.environ.get(OUTPUT_VARIABLE)
    if not directory:
        return deliver
    path = os.path.join(directory, f"{job}.{rank}.{'stdout' if fd == 1 else 'stderr'}")

    def keep(data: bytes) -> None:
        with suppress(OSError):
            disk = os.statvfs(directory)
            has_room = disk.f_bavail * disk.f_frsize > _SPARE_BYTES  # a full disk would fail the job
            with open(path if has_room else os.path.join(directory, "cut"), "ab") as file:
                file.write(data if has_room else b"")

    def keep_and_deliver(data: bytes) -> None:
        keep(data)
        deliver(data)

    keep(b"")
    return keep_and_deliver


class Writer:
    """Writes a rank's output to mpirun's own descriptors."""

    def __init__(self, options: Options, profile: LaunchProfile) -> None:
        self._merge = options.merge_stderr
        self._tags_spawned = profile.tags_spawned_output
        self._tag = ""  # a template for what goes before each line
        if options.timestamp_output:
            self._tag += profile.timestamp
        if options.tag_output:
            self._tag += "[{job},{rank}]"
        if self._tag:
            self._tag += profile.output_tag

    def write(self, job: int, rank: int, fd: int, data: bytes) -> None:
        """`job` counts from 1, and `rank` is in that job's world."""
        fd = 1 if self._merge else fd
        if self._tag and (job == 1 or self._tags_spawned):
            stream = "stdout" if fd == 1 else "stderr"
            tag = self._tag.format(time=time.ctime(), job=job, rank=rank, stream=stream).encode()
            lines = data.removesuffix(b"\n").split(b"\n")
            data = b"".join(tag + line + b"\n" for line in lines)
        write_all(fd, data)


def say(text: str, fd: int = 2) -> None:
    """Write a message of the launcher's own. If nobody reads it any more, the job goes on."""
    with suppress(OSError):
        write_all(fd, text.encode(errors="backslashreplace"))


class InputForwarder:
    """Passes mpirun's standard input on to the daemons whose ranks read it.

    It reads again only when a rank has taken the last piece, so that an endless input cannot fill the memory.
    """

    def __init__(self, loop: Loop, links: Sequence[MessageLink]) -> None:
        self._loop = loop
        self._links = links
        self._ended = not links
        self.resume()

    def resume(self) -> None:
        if not self._ended:
            self._loop.on_readable(0, self._read)

    def _read(self) -> None:
        self._loop.on_readable(0, None)
        # Other processes share this standard input, so it must stay in blocking mode. One of them may have
        # taken the data since the loop saw it, and then a read would block.
        readable, _, _ = select.select([0], [], [], 0)
        data = read_some(0) if readable and not _in_background() else None
        if data is None:
            self._loop.after(0.2, self.resume)
            return
        self._ended = not data
        for link in self._links:
            link.send(("stdin", data))


def _in_background() -> bool:
    """Say whether reading would stop this process, because the terminal belongs to another job."""
    try:
        return os.tcgetpgrp(0) != os.getpgrp()
    except OSError:
        return False
