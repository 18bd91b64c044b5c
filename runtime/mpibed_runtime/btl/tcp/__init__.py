"""btl/tcp: sockets to any other process that shares a subnet with this one.

`Network` is the transport. `interfaces` chooses the paths to a peer, the `Listener` admits ranks of the same
job, and a `TcpConnection` carries the fragments of one path.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from mpibed_runtime.btl.base import Btl
from mpibed_runtime.btl.tcp.interfaces import selected_interfaces
from mpibed_runtime.btl.tcp.network import Network
from mpibed_runtime.core.selection import Declined
from mpibed_runtime.mca.parameter import Parameter
from mpibed_runtime.mca.step import step

if TYPE_CHECKING:
    from mpibed_runtime.btl.transport import Sink
    from mpibed_runtime.core.process import Process

NETWORK_NAME = "btl.tcp"
_PORTS = 1 << 16

PORT_MIN = Parameter(
    "btl_tcp_port_min_v4", 1024, "The first port to listen on; unless set, any free one does"
)
PORT_RANGE = Parameter("btl_tcp_port_range_v4", _PORTS - 1025, "How many ports to try")


class TcpBtl(Btl):
    exclusivity = Parameter("btl_tcp_exclusivity", 100, "Only the highest BTLs that reach a peer are used")
    eager_limit = Parameter(
        "btl_tcp_eager_limit", 65536, "Longer sends, header included, await their receive"
    )
    reach = "other processes that share a subnet"

    def __init__(self, process: Process) -> None:
        super().__init__(process)
        self._interfaces = selected_interfaces(process)
        self._network: Network | None = None

    def open(self, sink: Sink) -> Network:
        try:
            self._network = Network(self.process, NETWORK_NAME, sink, self._interfaces, self.ports())
        except Declined as reason:
            self.process.console.line(f"btl: tcp: {reason}; see {PORT_MIN.name} and {PORT_RANGE.name}")
            raise
        return self._network

    def reaches(self, peer: int) -> bool:
        return peer != self.process.pmix.rank and bool(self._network and self._network.lanes(peer))

    @step
    def ports(self) -> range | None:
        """Give the ports to try, or None for any free one. Jobs that share a machine then never collide."""
        variables = self.process.variables
        if variables.setting(PORT_MIN) or variables.setting(PORT_RANGE):
            return self.port_range()
        return None

    def port_range(self) -> range:
        """Give the ports that the two variables describe, whether or not the user set them."""
        variables = self.process.variables
        first = max(variables.get(PORT_MIN), 0)
        return range(first, min(first + variables.get(PORT_RANGE), _PORTS))


COMPONENT = TcpBtl
