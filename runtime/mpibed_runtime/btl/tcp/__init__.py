"""btl/tcp: sockets to any other process that shares a subnet with this one.

`Network` is the transport. `interfaces` chooses the paths to a peer from the node's `addresses` and `routes`.
The `Listener` admits ranks of the same job, and a `TcpConnection` carries the fragments of one path.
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
    from mpibed_runtime.btl.tcp.addresses import Interface
    from mpibed_runtime.btl.transport import Sink
    from mpibed_runtime.core.process import Process

NETWORK_NAME = "btl.tcp"
_PORTS = 1 << 16

# For each IP version, the first port and the number of ports.
_PORT_VARIABLES = {
    version: (
        Parameter(f"btl_tcp_port_min_v{version}", 1024, f"The first IPv{version} port to listen on"),
        Parameter(f"btl_tcp_port_range_v{version}", _PORTS - 1025, f"How many IPv{version} ports to try"),
    )
    for version in (4, 6)
}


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
            self._network = Network(self.process, NETWORK_NAME, sink, self._interfaces, self.ports)
        except Declined as reason:
            self.process.console.line(f"btl: tcp: {reason}; see btl_tcp_port_min_v4 and _range_v4, or _v6")
            raise
        return self._network

    def reaches(self, peer: int) -> bool:
        return peer != self.process.pmix.rank and bool(self._network and self._network.lanes(peer))

    @step
    def ports(self, interface: Interface) -> range | None:
        """Give the ports to try, or None for any free one."""
        variables = self.process.variables
        lowest, count = _PORT_VARIABLES[interface.version]
        first = max(variables.get(lowest), 0)
        ports = range(first, min(first + variables.get(count), _PORTS))
        if variables.setting(lowest) or variables.setting(count):
            return ports
        # Nodes with no network of their own share the machine's ports, and would collide with other jobs.
        # Elsewhere the job takes the same ports as in Open MPI, but a rank skips those of the ones before it.
        return None if self.process.node.loopback else ports[self.process.pmix.local_rank :]


COMPONENT = TcpBtl
