"""Messages between ranks, daemons and mpirun: tuples of plain data, each sent after its length.

The first item of a message names it. A rank writing to its daemon, or a daemon to mpirun, waits if the pipe
is full. Writes in the other direction are queued and never wait. So two ends cannot block each other.
"""

import marshal
import os
import select
from typing import Any

Message = tuple[Any, ...]

READ_BYTES = 1 << 16
_HEADER = 4  # bytes, for the length


def encode(message: Message) -> bytes:
    body = marshal.dumps(message)
    return len(body).to_bytes(_HEADER, "little") + body


def write_all(fd: int, data: bytes) -> None:
    """Write to a descriptor, waiting for room even if another process made it non-blocking."""
    view = memoryview(data)
    while view:
        try:
            view = view[os.write(fd, view) :]
        except BlockingIOError:
            select.select([], [fd], [])


class MessageDecoder:
    """Cuts a stream of bytes into messages."""

    def __init__(self) -> None:
        self._pending = bytearray()

    def feed(self, data: bytes) -> list[Message]:
        pending = self._pending
        pending += data
        messages = []
        while len(pending) >= _HEADER:
            end = _HEADER + int.from_bytes(pending[:_HEADER], "little")
            if len(pending) < end:
                break
            messages.append(marshal.loads(pending[_HEADER:end]))
            del pending[:end]
        return messages
