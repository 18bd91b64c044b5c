"""Holds packets back, to give a NIC a delay or a rate. Few kernels of virtual machines have netem.

The packets stay in a netfilter queue of the kernel. The agent learns only their sizes, and says when each may
go on. The numbers are those of `linux/netfilter/nfnetlink_queue.h`.
"""

from __future__ import annotations

import socket
import struct
import time
from collections import deque

from . import kernel, netlink
from .netlink import attribute

_PACKET, _VERDICT, _CONFIGURE, _VERDICT_UP_TO = (3 << 8 | kind for kind in range(4))
_DROP, _ACCEPT = 0, 1
_ID, _LENGTH = 1, 13
_BIND, _COPY_PACKET, _UNSEGMENTED = 1, 2, 4
_SOL_NETLINK, _NO_ENOBUFS = 270, 5
_MOST_PACKETS = 1 << 16
# Like a switch, a slow link buffers this much and drops the rest.
_BUFFER_SECONDS, _BUFFER_BYTES = 0.25, 1 << 18
# The agent wakes up late. Without this allowance the link would idle meanwhile, and miss its rate.
_CATCH_UP_SECONDS = 0.005


class Relay:
    """One direction of one NIC."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.delay = 0.0  # seconds
        self.rate: float | None = None  # bytes a second
        self._waiting: deque[tuple[float, bytes]] = deque()  # when each packet is due, and its id
        self._busy_until = 0.0
        self._connection = netlink.connect(netlink.NETFILTER)
        self._connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 24)
        self._connection.setsockopt(_SOL_NETLINK, _NO_ENOBUFS, 1)
        settings = [
            attribute(1, struct.pack("!Bxxx", _BIND)),
            attribute(2, struct.pack("!IB", 1, _COPY_PACKET)),  # the length comes only with a byte of it
            attribute(3, _MOST_PACKETS),
            *(attribute(kind, _UNSEGMENTED) for kind in (4, 5)),
        ]
        try:
            netlink.request(self._connection, self._message(_CONFIGURE, b"".join(settings)))
        except OSError:
            self._connection.close()
            raise kernel.Lacking("the nodes' kernel lacks netfilter queues (nfnetlink_queue)") from None

    def fileno(self) -> int:
        return self._connection.fileno()

    @property
    def due(self) -> float | None:
        return self._waiting[0][0] if self._waiting else None

    def take(self) -> None:
        """Note the packets that have come."""
        now = time.monotonic()
        for kind, body in netlink.received(self._connection):
            if kind != _PACKET:
                continue
            fields = netlink.attributes_in(body[4:])
            packet, sent = fields[_ID][:4], now
            if self.rate:
                if self._busy_until - now > _BUFFER_SECONDS + _BUFFER_BYTES / self.rate:
                    self._decide(_VERDICT, _DROP, packet)
                    continue
                seconds = int.from_bytes(fields[_LENGTH], "big") / self.rate
                sent = self._busy_until = max(self._busy_until, now - _CATCH_UP_SECONDS) + seconds
            self._waiting.append((max(sent, now) + self.delay, packet))

    def release(self, now: float) -> None:
        last = None
        while self._waiting and self._waiting[0][0] <= now:
            last = self._waiting.popleft()[1]
        if last:
            self._decide(_VERDICT_UP_TO, _ACCEPT, last)

    def close(self) -> None:
        """Let every packet go."""
        self.rate = None
        self.take()
        self.release(float("inf"))
        self._connection.close()

    def _decide(self, kind: int, verdict: int, packet: bytes) -> None:
        self._connection.send(self._message(kind, attribute(2, verdict.to_bytes(4, "big") + packet)))

    def _message(self, kind: int, attributes: bytes) -> bytes:
        return netlink.message(kind, struct.pack("!xxH", self.number) + attributes)
