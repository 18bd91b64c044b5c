"""Follows the files that a script's output goes to, as a batch job's does, for the sake of `fault --when`."""

from __future__ import annotations

import os
import socket
import stat
import struct
from collections.abc import Iterator
from contextlib import suppress

_CHUNK = 1 << 20


class Logs:
    def __init__(self) -> None:
        self._files: dict[tuple[int, int], int] = {}  # descriptors, by device and inode

    def __bool__(self) -> bool:
        return bool(self._files)

    def follow_output_of(self, client: socket.socket) -> None:
        """From now on, read what is added to those of a process's two streams that are plain files."""
        pid = struct.unpack("3i", client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
        for path in (f"/proc/{pid}/fd/1", f"/proc/{pid}/fd/2"):
            with suppress(OSError):
                found = os.stat(path)
                if stat.S_ISREG(found.st_mode) and (key := (found.st_dev, found.st_ino)) not in self._files:
                    self._files[key] = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
                    os.lseek(self._files[key], 0, os.SEEK_END)

    def news(self) -> Iterator[tuple[int, bytes]]:
        """Yield a number for each file that has grown, and the new bytes."""
        for fd in self._files.values():
            if data := os.read(fd, _CHUNK):
                yield fd, data

    def close(self) -> None:
        while self._files:
            os.close(self._files.popitem()[1])
