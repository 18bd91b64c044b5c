"""Messages between the harness and an agent: a JSON object that names an `op`, and raw bytes after it."""

from __future__ import annotations

import json
import struct
from collections.abc import Iterator

TYPE_CHECKING = False  # not imported from `typing`, which would slow down every node's start
if TYPE_CHECKING:
    from typing import Any, TypeAlias

Message: TypeAlias = "dict[str, Any]"

_SIZES = struct.Struct("!II")


def encode(op: str, data: bytes = b"", **fields: object) -> bytes:
    header = json.dumps({"op": op, **fields}).encode()
    return _SIZES.pack(len(header), len(data)) + header + data


class MessageDecoder:
    """Turns a stream, in pieces of any size, back into messages."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, piece: bytes) -> Iterator[tuple[Message, bytes]]:
        self._buffer += piece
        while len(self._buffer) >= _SIZES.size:
            header_size, data_size = _SIZES.unpack_from(self._buffer)
            middle = _SIZES.size + header_size
            end = middle + data_size
            if len(self._buffer) < end:
                return
            message = json.loads(self._buffer[_SIZES.size : middle]), bytes(self._buffer[middle:end])
            del self._buffer[:end]
            yield message
