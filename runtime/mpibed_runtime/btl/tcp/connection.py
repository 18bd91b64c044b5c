"""One TCP connection between two ranks, as a stream of fragments in each direction."""

from __future__ import annotations

import _socket
import errno
from _operator import _compare_digest
from collections import deque
from collections.abc import Callable

from mpibed_runtime.btl.transport import DATA, HEADER, HEADER_SIZE, Bytes, Sink
from mpibed_runtime.core.progress import PROGRESS
from mpibed_runtime.core.request import COMPLETED, Request

#: The cause that `on_lost` gets if the other end accepted the connection and then dropped it.
HUNG_UP_IN_HANDSHAKE = "the other end hung up before it answered the greeting"

_BUFFER_SIZE = 1 << 16
_NO_SIGPIPE = getattr(_socket, "MSG_NOSIGNAL", 0)
_pack_header = HEADER.pack
_unpack_header = HEADER.unpack_from

# Connections share one buffer, since each is done with it before the next reads.
_buffer = memoryview(bytearray(_BUFFER_SIZE))


class TcpConnection:
    """Sends `greeting` first, and decodes nothing until the peer has sent `expected`.

    It may still be connecting. `on_lost` gets the cause if it ends with work undone.
    """

    def __init__(
        self,
        sock: _socket.socket,
        peer: int,
        sink: Sink,
        greeting: bytes,
        expected: bytes,
        on_lost: Callable[[str], None],
    ) -> None:
        self._socket = sock
        self._descriptor = sock.fileno()
        self._peer = peer
        self._sink = sink
        self._expected = expected
        self._on_lost = on_lost
        self._queue: deque[tuple[memoryview, Request | None]] = deque()
        self._header_start = b""  # the first bytes of a header whose rest has not arrived
        self._cause = ""  # why the connection ended
        # While a payload is incomplete: the room that is left, and what to do once that is full.
        self._missing: memoryview | None = None
        self._on_filled: Callable[[], None] = lambda: None
        if expected:
            answer = bytearray(len(expected))
            self._missing, self._on_filled = memoryview(answer), lambda: self._check(answer)
        sock.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        PROGRESS.add_reader(self._descriptor, self._read, busy=True)
        self._enqueue(memoryview(greeting), None)

    def send(self, kind: int, first: int, second: int, third: int, payload: Bytes) -> Request:
        PROGRESS.sent += 1
        fragment = _pack_header(len(payload), kind, first, second, third) + payload
        written = 0
        if not self._queue:
            try:
                written = self._socket.send(fragment, _NO_SIGPIPE)
            except OSError:  # `_flush` will get the same error, and can tell a full socket from a broken one
                written = 0
            if written == len(fragment):
                return COMPLETED
        request = Request()
        self._enqueue(memoryview(fragment)[written:], request)
        return request

    def send_data(self, handle: int, offset: int, data: memoryview) -> Request:
        PROGRESS.sent += 1
        request = Request()
        self._enqueue(memoryview(_pack_header(len(data), DATA, handle, offset, 0)), None)
        self._enqueue(data, request)
        return request

    def close(self) -> None:
        if self._socket.fileno() >= 0:
            PROGRESS.remove_reader(self._descriptor)
            PROGRESS.remove_writer(self._descriptor)
            self._socket.close()

    def _enqueue(self, data: memoryview, request: Request | None) -> None:
        self._queue.append((data, request))
        if len(self._queue) == 1:
            self._flush()

    def _flush(self) -> None:
        finished = []
        while self._queue:
            data, request = self._queue[0]
            try:
                written = self._socket.send(data, _NO_SIGPIPE)
            except OSError as error:
                if not isinstance(error, BlockingIOError) and error.errno != errno.ENOTCONN:
                    self._fail(error)
                    return
                written = 0
            if written < len(data):
                self._queue[0] = data[written:], request
                break
            self._queue.popleft()
            if request is not None:
                finished.append(request)
        if self._queue:
            PROGRESS.add_writer(self._descriptor, self._flush)
        else:
            PROGRESS.remove_writer(self._descriptor)
        # Complete the requests last, because their callbacks may send and so change the queue.
        for request in finished:
            request.complete()

    def _read(self) -> None:
        missing, kept = self._missing, len(self._header_start)
        if missing:
            target = missing
        elif kept:
            target = _buffer[kept:]  # leave room in front for the start of the header
        else:
            target = _buffer
        try:
            count = self._socket.recv_into(target)
        except BlockingIOError:
            return
        except OSError as error:
            self._fail(error)
            return
        if not count:
            self._end(HUNG_UP_IN_HANDSHAKE if self._expected else "the peer closed the connection")
        elif missing is None:
            if kept:
                _buffer[:kept], self._header_start = self._header_start, b""
            self._parse(kept + count)
        elif count < len(missing):
            self._missing = missing[count:]
        else:
            self._missing = None
            self._on_filled()

    def _parse(self, size: int) -> None:
        at = 0
        while size - at >= HEADER_SIZE:
            length, kind, first, second, third = _unpack_header(_buffer, at)
            start = at + HEADER_SIZE
            at = start + length
            if at > size or kind == DATA:
                self._fill(length, kind, first, second, third, _buffer[start : min(at, size)])
            else:
                PROGRESS.received += 1
                self._sink.deliver(self._peer, kind, first, second, third, _buffer[start:at])
        if at < size:
            self._header_start = bytes(_buffer[at:size])

    def _fill(self, length: int, kind: int, first: int, second: int, third: int, start: memoryview) -> None:
        """Put the start of a payload in its place, into which the socket then reads the rest."""
        target = self._sink.landing(first, second, length) if kind == DATA else memoryview(bytearray(length))
        target[: len(start)] = start

        def filled() -> None:
            PROGRESS.received += 1
            # Drop this closure. Its view of the program's buffer would keep that from being resized.
            self._on_filled = lambda: None
            if kind == DATA:
                self._sink.landed(first, length)
            else:
                self._sink.deliver(self._peer, kind, first, second, third, target)

        if len(start) == length:
            filled()
        else:
            self._missing, self._on_filled = target[len(start) :], filled

    def _check(self, answer: bytearray) -> None:
        if _compare_digest(answer, self._expected):
            self._expected = b""
        else:
            self._end("what answered is no process of this job")

    def _fail(self, error: OSError) -> None:
        hung_up = isinstance(error, ConnectionResetError | BrokenPipeError)
        cause = HUNG_UP_IN_HANDSHAKE if hung_up and self._expected else str(error.strerror)
        # If the kernel has given up on a silent peer, then what it had taken from us is lost.
        self._end(cause, lost=not hung_up)

    def _end(self, cause: str, *, lost: bool = False) -> None:
        # A later send fails too, but only because the socket is closed. The first cause is the real one.
        self._cause = self._cause or cause
        self.close()
        if lost or self._queue or self._expected or self._missing or self._header_start:
            self._on_lost(self._cause)
