"""btl/tcp takes any two addresses in one subnet to be reachable from each other. No release has a fix.

If every node has a bridge with the same address, a rank that dials its peer there reaches its own node. Two
more of Open MPI's habits turn that into a hang. Ranks take ports from 1024 up, so a local rank listens on the
peer's port, accepts the call, and drops it. The caller then waits for ever, because a call that is dropped
during the handshake usually means that the peer is calling at the same time.
"""

from collections.abc import Callable

from mpibed_runtime.btl.tcp import NETWORK_NAME
from mpibed_runtime.btl.tcp.addresses import LOOPBACK, Interface
from mpibed_runtime.btl.tcp.connection import HUNG_UP_IN_HANDSHAKE
from mpibed_runtime.btl.tcp.network import Network
from mpibed_runtime.defects.registry import Defect

Pairs = list[tuple[int, int]]


def by_subnet_alone(
    pair: Callable[..., Pairs],
    network: Network,
    local: list[Interface],
    remote: list[Interface],
    same_node: bool,
) -> Pairs:
    # UCX and libfabric use a Network too, and choose their paths themselves.
    if network.name == NETWORK_NAME:
        local, remote = _taken_as_connected(local), _taken_as_connected(remote)
    return pair(network, local, remote, same_node)


def _taken_as_connected(interfaces: list[Interface]) -> list[Interface]:
    """Open MPI knows that loopback leads to no other node. It cannot tell that of a bridge."""
    return [interface._replace(connected=interface != LOOPBACK) for interface in interfaces]


def await_the_peers_call(
    lost: Callable[..., None], network: Network, peer: int, path: str, cause: str
) -> None:
    if network.name != NETWORK_NAME or cause != HUNG_UP_IN_HANDSHAKE:
        lost(network, peer, path, cause)


DEFECT = Defect(
    summary="btl/tcp dials any address in a shared subnet, even that of a bridge which every node has",
    wraps={
        Network.pair_interfaces: by_subnet_alone,
        Network.connection_lost: await_the_peers_call,
    },
    affected=(">=4.0",),
    issue="https://github.com/open-mpi/ompi/issues/6377",
)
