"""What stands in for a vendor's library (UCX, libfabric, PSM2): the runtime's own transports, used privately.

It involves no BTL component and no smsc selection, just as those libraries do not.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mpibed_runtime.btl.base import Unreachable
from mpibed_runtime.btl.self import Loopback
from mpibed_runtime.btl.sm.rings import SharedMemory
from mpibed_runtime.btl.tcp.addresses import LOOPBACK, Interface
from mpibed_runtime.btl.tcp.network import Network
from mpibed_runtime.smsc.base import first_usable

if TYPE_CHECKING:
    from mpibed_runtime.btl.transport import Endpoint, Sink, Transport
    from mpibed_runtime.core.process import Process
    from mpibed_runtime.topology.node import Nic


class Fabric:
    """Uses shared memory within the node, and TCP over `nics` between nodes.

    It receives on all of `nics`. It sends on all of them too, unless `send_by` names one.
    """

    def __init__(
        self,
        process: Process,
        name: str,
        sink: Sink,
        eager_limit: int,
        nics: Sequence[Nic],
        send_by: str | None = None,
    ) -> None:
        pmix = process.pmix
        self._process = process
        self._name = name
        self._eager_limit = eager_limit
        self._transports: dict[str, Transport] = {"self": Loopback(pmix.rank, sink)}
        if len(pmix.local_peers) > 1:
            single_copy = first_usable(process, ["cma"], name)
            self._transports["node"] = SharedMemory(process, f"{name}.shm", sink, single_copy)
        # The rings are laid out for this job alone, so a spawned rank on this node is reached by a socket.
        self._transports["other job"] = Network(process, f"{name}.near", sink, [LOOPBACK])
        if pmix.nodes > 1:
            interfaces = [Interface.of(nic) for nic in nics]
            self._transports["network"] = Network(process, name, sink, interfaces, send_by=send_by)

    def endpoint(self, peer: int) -> Endpoint:
        pmix = self._process.pmix
        if peer == pmix.rank:
            route = "self"
        elif pmix.is_local(peer):
            route = "node" if peer in pmix.world else "other job"
        else:
            route = "network"
        endpoint = self._transports[route].endpoint(peer)
        if endpoint is None:
            component = self._name.replace(".", "/")
            raise Unreachable(self._process, peer, f"Process 2 does not use {component} on a shared network")
        endpoint.eager_limit = self._eager_limit
        return endpoint

    def close(self) -> None:
        for transport in self._transports.values():
            transport.close()
