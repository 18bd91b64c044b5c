"""The event loop of mpirun and of a daemon, and the links on which they exchange messages."""

import os
import select
import signal
import time
from collections.abc import Callable, Iterable

from .wire import READ_BYTES, Message, MessageDecoder, encode

Callback = Callable[[], object]

_MAX_POLL_SECONDS = 3600  # poll takes milliseconds as a C int, which a distant deadline would overflow


class Loop:
    """Runs callbacks for descriptors, deadlines and signals, one at a time."""

    def __init__(self) -> None:
        self._poll = select.poll()
        self._readers: dict[int, Callback] = {}
        self._writers: dict[int, Callback] = {}
        self._deadlines: list[tuple[float, Callback]] = []

    def on_readable(self, fd: int, callback: Callback | None) -> None:
        """Call back when there is data or an end of file; None stops that."""
        self._watch(self._readers, fd, callback)

    def on_writable(self, fd: int, callback: Callback | None) -> None:
        self._watch(self._writers, fd, callback)

    def after(self, seconds: float, callback: Callback) -> None:
        self._deadlines.append((time.monotonic() + seconds, callback))
        self._deadlines.sort(key=lambda deadline: deadline[0])

    def on_signals(self, numbers: Iterable[int], callback: Callable[[int], object]) -> None:
        """Call back for these signals, from the loop. Only one loop of a process can do this."""
        # Python writes the number of each signal to the wake-up pipe, but only if the signal has a handler.
        read_end, write_end = os.pipe()
        os.set_blocking(write_end, False)
        signal.set_wakeup_fd(write_end, warn_on_full_buffer=False)
        for number in numbers:
            signal.signal(number, lambda number, frame: None)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])  # a process inherits its parent's mask

        def deliver() -> None:
            arrived = os.read(read_end, READ_BYTES)
            for number in dict.fromkeys(arrived):  # once for each signal, however often it came
                callback(number)

        self.on_readable(read_end, deliver)

    def close(self, fd: int) -> None:
        self.on_readable(fd, None)
        self.on_writable(fd, None)
        os.close(fd)

    def run_until(self, done: Callable[[], object], seconds: float | None = None) -> None:
        """Run until a condition holds, or for at most so long."""
        expired = False

        def expire() -> None:
            nonlocal expired
            expired = True

        if seconds is not None:
            self.after(seconds, expire)
        while not done() and not expired:
            self._turn()

    def _turn(self) -> None:
        events = self._poll.poll(self._milliseconds_to_wait())
        # An error or a hang-up sets other bits of the mask, and goes to both the writer and the reader.
        ready = [(self._writers, fd, self._writers.get(fd)) for fd, mask in events if mask != select.POLLIN]
        ready += [(self._readers, fd, self._readers.get(fd)) for fd, mask in events if mask != select.POLLOUT]
        for table, fd, callback in ready:
            # An earlier callback may have closed this descriptor, and its number may be in use again.
            if callback and table.get(fd) is callback:
                callback()
        while self._deadlines and self._deadlines[0][0] <= time.monotonic():
            _, due = self._deadlines.pop(0)
            due()

    def _milliseconds_to_wait(self) -> float | None:
        if not self._deadlines:
            return None
        deadline, _ = self._deadlines[0]
        seconds = max(0, deadline - time.monotonic())
        return min(seconds, _MAX_POLL_SECONDS) * 1000

    def _watch(self, table: dict[int, Callback], fd: int, callback: Callback | None) -> None:
        if callback:
            table[fd] = callback
        elif fd in table:
            del table[fd]
        else:
            return
        mask = 0
        if fd in self._readers:
            mask |= select.POLLIN
        if fd in self._writers:
            mask |= select.POLLOUT
        if mask:
            self._poll.register(fd, mask)
        else:
            self._poll.unregister(fd)


class Outlet:
    """Writes to a descriptor without ever waiting, by queueing what does not fit.

    `on_drained` is called whenever the queue has been written out. If the reader is gone, data is dropped.
    """

    def __init__(self, loop: Loop, fd: int, on_drained: Callback = lambda: None) -> None:
        os.set_blocking(fd, False)
        self._loop = loop
        self._fd = fd
        self._on_drained = on_drained
        self._queued = bytearray()
        self._open = True

    def write(self, data: bytes) -> None:
        if self._open:
            self._queued += data
            self._flush()

    def close_when_drained(self) -> None:
        self._on_drained = self.close
        self.write(b"")

    def close(self) -> None:
        if self._open:
            self._open = False
            self._loop.close(self._fd)

    def _flush(self) -> None:
        try:
            written = os.write(self._fd, self._queued)
            del self._queued[:written]
        except BlockingIOError:
            pass
        except OSError:
            self._queued.clear()
            self._loop.on_writable(self._fd, None)
            return
        self._loop.on_writable(self._fd, self._flush if self._queued else None)
        if not self._queued:
            self._on_drained()


class MessageLink:
    """A two-way stream of messages, as mpirun has to each daemon and a daemon to each rank.

    `source` and `sink` may be one socket. The link owns both.
    """

    def __init__(
        self, loop: Loop, source: int, sink: int, on_message: Callable[[Message], object], on_lost: Callback
    ) -> None:
        os.set_blocking(source, False)
        self.open = True
        self.on_message = on_message
        self.on_lost = on_lost
        self._loop = loop
        self._source, self._sink = source, sink
        self._outlet = Outlet(loop, sink)
        self._decoder = MessageDecoder()
        loop.on_readable(source, self.read)

    def send(self, message: Message) -> None:
        self._outlet.write(encode(message))

    def send_encoded(self, data: bytes) -> None:
        self._outlet.write(data)

    def read(self) -> bool:
        """Read once and handle the messages that this completes. Return whether there was any data."""
        data = read_some(self._source) if self.open else None
        if data == b"":
            self.close()
            self.on_lost()
        elif data:
            self._received(data)
        return bool(data)

    def close(self) -> None:
        if self.open:
            self.open = False
            self._outlet.close()
            if self._source != self._sink:
                self._loop.close(self._source)

    def _received(self, data: bytes) -> None:
        for message in self._decoder.feed(data):
            self.on_message(message)


def read_some(fd: int) -> bytes | None:
    """Read without waiting: None if there is nothing yet, and no bytes at the end."""
    try:
        return os.read(fd, READ_BYTES)
    except BlockingIOError:
        return None
    except OSError:  # a connection that was reset, or a terminal whose other side has closed
        return b""
