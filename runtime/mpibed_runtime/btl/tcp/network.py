"""The TCP transport: a lane to a peer for each pair of interfaces, connected when it is first used.

Ordered fragments all take the first lane, so several NICs cannot reorder messages. Bulk data is striped over
every lane. A socket is bound to its own interface's address, which makes the node's routing send it by that
NIC. A rank sends on a connection that the peer has opened if there is one; two ranks that call each other at
once keep both connections, each sending on its own.
"""

from __future__ import annotations

import _socket
import errno
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING, NamedTuple

from mpibed_runtime.btl.base import FRAMEWORK
from mpibed_runtime.btl.tcp.addresses import LOOPBACK, Interface
from mpibed_runtime.btl.tcp.connection import TcpConnection
from mpibed_runtime.btl.tcp.interfaces import pair_up
from mpibed_runtime.btl.tcp.listener import CLAIM, Listener, answer, greeting, new_socket
from mpibed_runtime.btl.transport import Endpoint, Sink, all_of
from mpibed_runtime.core.progress import PROGRESS
from mpibed_runtime.core.request import Request
from mpibed_runtime.core.selection import Declined, process_name
from mpibed_runtime.mca.step import step

if TYPE_CHECKING:
    from mpibed_runtime.core.process import Process

_ANY_PORT = (0,)
_MAX_STRIPE = 1 << 30
_MIN_STRIPE = 1 << 15
# A lost connection nearly always means that the peer died. Wait this long, so that mpirun can report that.
_LAUNCHER_GRACE_SECONDS = 2

_MISDIRECTED = (
    "server accept cannot find guid",
    "A rank accepted a TCP connection that was meant for another, and closed it.\n"
    "Two nodes may have the same address. Leave that interface out with btl_tcp_if_exclude.",
)
_UNEXPECTED_SOURCE = (
    "dropped inbound connection",
    "A peer opened a TCP connection from an IP address that is unexpected, so it was closed.",
)


class Network:
    """One rank's sockets. `name` is its modex key.

    It listens on all of `interfaces`, at one of the `ports` of each, or at any if those are None. It sends
    by all of them too, unless `send_by` names one.
    """

    def __init__(
        self,
        process: Process,
        name: str,
        sink: Sink,
        interfaces: Sequence[Interface],
        ports: Callable[[Interface], Sequence[int] | None] = lambda interface: None,
        send_by: str | None = None,
    ) -> None:
        self.process = process
        self.name = name
        self._sink = sink
        self._interfaces = interfaces
        self._sending = [index for index, each in enumerate(interfaces) if send_by in (None, each.name)]
        self._hosts = [_real_address(process, each, ports(each)) for each in interfaces]
        self._listener = Listener(process, self._admit)
        self._connections: list[TcpConnection] = []
        self._by_lane: dict[tuple[int, int], TcpConnection] = {}
        try:
            port_on = {
                host: self._listener.listen(host, _ANY_PORT if choices is None else choices)
                for host, choices in dict(zip(self._hosts, map(ports, interfaces), strict=True)).items()
            }
        except Declined:
            self._listener.close()
            raise
        record = [(*each, host, port_on[host]) for each, host in zip(interfaces, self._hosts, strict=True)]
        process.pmix.put(name, record)

    def published_by(self, peer: int) -> list[tuple[Interface, tuple[str, int]]]:
        """Give a peer's interfaces, each with the address and port at which it listens."""
        record = self.process.pmix.get(peer, self.name) or []
        return [(Interface(*entry[:-2]), entry[-2:]) for entry in record]

    def lanes(self, peer: int) -> list[Lane]:
        published = self.published_by(peer)
        local = [self._interfaces[index] for index in self._sending]
        remote = [interface for interface, _ in published]
        pairs = self.pair_interfaces(local, remote, self.process.pmix.is_local(peer))
        return [Lane(peer, self._sending[mine], theirs, published[theirs][1]) for mine, theirs in pairs]

    @step
    def pair_interfaces(
        self, local: list[Interface], remote: list[Interface], same_node: bool
    ) -> list[tuple[int, int]]:
        """Choose the lanes to a peer, as pairs of indexes into the two lists."""
        return pair_up(local, remote, same_node)

    def endpoint(self, peer: int) -> Endpoint | None:
        lanes = self.lanes(peer)
        return Striped(self, lanes) if lanes else None

    def connection(self, lane: Lane) -> TcpConnection:
        if (lane.peer, lane.local) not in self._by_lane:
            self._by_lane[lane.peer, lane.local] = self._connect(lane)
        return self._by_lane[lane.peer, lane.local]

    def close(self) -> None:
        self._listener.close()
        for connection in self._connections:
            connection.close()

    def _connect(self, lane: Lane) -> TcpConnection:
        pmix = self.process.pmix
        where = f"{lane.address[0]} port {lane.address[1]}"
        self.process.verbose(
            FRAMEWORK.verbose,
            30,
            f"btl: tcp: attempting to connect() to {process_name(self.process, lane.peer)} "
            f"address {lane.address[0]} on port {lane.address[1]}",
        )
        lost = partial(self.connection_lost, lane.peer, f"{where}, by {self._interfaces[lane.local].name}")
        sock = new_socket(self.process, lane.address[0])
        try:
            if not self.process.node.loopback:
                sock.bind((self.source_address(self._interfaces[lane.local]), 0))
            sock.connect(lane.address)
        except OSError as error:
            if error.errno != errno.EINPROGRESS:
                lost(str(error.strerror))
        claim = CLAIM.pack(pmix.rank, lane.peer, lane.remote)
        return self._keep(sock, lane.peer, greeting(pmix.secret, claim), answer(pmix.secret, claim), lost)

    @step
    def source_address(self, interface: Interface) -> str:
        """Give the address from which calls by an interface are made."""
        return interface.address

    @step
    def takes_call_from(self, peer: int, source: str) -> bool:
        """Say whether a peer may call from an address. It has proved who it is, so any will do."""
        return True

    def _admit(self, sock: _socket.socket, source: str, claim: bytes) -> None:
        pmix = self.process.pmix
        peer, wanted, local = CLAIM.unpack(claim)
        if wanted != pmix.rank or not self.takes_call_from(peer, source):
            topic, problem = _MISDIRECTED if wanted != pmix.rank else _UNEXPECTED_SOURCE
            self.process.console.show_help(
                topic,
                f"WARNING: {problem}\n\n"
                f"  Accepted by: rank {pmix.rank} on {pmix.host}\n"
                f"  Opened by:   rank {peer} on {pmix.host_of(peer)}, from {source}\n"
                f"  Meant for:   rank {wanted}",
            )
            sock.close()
            return
        lost = partial(self.connection_lost, peer, f"by {self._interfaces[local].name}")
        self._by_lane.setdefault((peer, local), self._keep(sock, peer, answer(pmix.secret, claim), b"", lost))

    def _keep(
        self, sock: _socket.socket, peer: int, opening: bytes, expected: bytes, lost: Callable[[str], None]
    ) -> TcpConnection:
        self._connections.append(TcpConnection(sock, peer, self._sink, opening, expected, lost))
        return self._connections[-1]

    @step
    def connection_lost(self, peer: int, path: str, cause: str) -> None:
        """End the job, because a connection broke with work undone. `path` says which one, in words."""
        if PROGRESS.finalizing:
            return
        time.sleep(_LAUNCHER_GRACE_SECONDS)
        pmix = self.process.pmix
        pmix.abort(
            1,
            f"The TCP connection from rank {pmix.rank} on {pmix.host} to rank {peer} on {pmix.host_of(peer)} "
            f"({path}) failed: {cause}.\nCheck that the interface is up and leads to that node.",
        )


class Lane(NamedTuple):
    """`local` and `remote` are indexes into each end's interfaces."""

    peer: int
    local: int
    remote: int
    address: tuple[str, int]


class Striped(Endpoint):
    def __init__(self, network: Network, lanes: list[Lane]) -> None:
        self._network = network
        self._lanes = lanes
        # Connect now, since an endpoint is made only when there is something to send. Using the connection's
        # own method saves a Python call on every send.
        self.send = network.connection(lanes[0]).send  # type: ignore[method-assign]

    def send_bulk(self, handle: int, data: memoryview) -> Request:
        even_share = (len(data) + len(self._lanes) - 1) // len(self._lanes)
        stripe = min(max(even_share, _MIN_STRIPE), _MAX_STRIPE)
        sends = []
        for offset, lane in zip(range(0, len(data), stripe), cycle(self._lanes)):
            connection = self._network.connection(lane)
            sends.append(connection.send_data(handle, offset, data[offset : offset + stripe]))
        return all_of(sends)


def _real_address(process: Process, interface: Interface, ports: Sequence[int] | None) -> str:
    """Give the address to listen on, which is on loopback if the node's interfaces are not real."""
    if not process.node.loopback:
        return interface.address
    if ports is None or sys.platform != "linux":
        return LOOPBACK.address
    # These nodes share the machine's ports. Linux answers on all of 127.0.0.0/8, so give each node an address
    # of its own there, and with it the whole range of ports. The job's id keeps concurrent jobs apart.
    node = process.pmix.job_id * 251 + process.pmix.node_of[process.pmix.rank]
    host_part = 2 + node % 0xFFFFFD  # from 127.0.0.2 to 127.255.255.254
    return _socket.inet_ntoa(bytes([127]) + host_part.to_bytes(3))
