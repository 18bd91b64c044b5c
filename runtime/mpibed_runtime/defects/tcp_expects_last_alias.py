"""btl/tcp published every address of a NIC, and a peer kept the last. Calls went out from the first.

A rank takes a call only from an address that it has kept for the caller, so it drops each of these. The
caller then waits for ever. Fixed by commit 457f058e73.
"""

from collections.abc import Callable, Sequence

from mpibed_runtime.btl.tcp import NETWORK_NAME
from mpibed_runtime.btl.tcp.addresses import Interface
from mpibed_runtime.btl.tcp.interfaces import address_to_publish
from mpibed_runtime.btl.tcp.network import Network
from mpibed_runtime.defects.registry import Defect
from mpibed_runtime.defects.tcp_trusts_same_subnet import await_the_peers_call


def the_last(addresses: Sequence[Interface]) -> Interface:
    return addresses[-1]


def the_first(source: Callable[..., str], network: Network, interface: Interface) -> str:
    firsts = {nic.name: Interface.of(nic) for nic in network.process.node.nics}
    return source(network, firsts.get(interface.nic, interface))


def only_from_a_kept_address(network: Network, peer: int, source: str) -> bool:
    if network.name != NETWORK_NAME or network.process.node.loopback:
        return True
    return any(source == host for _, (host, _) in network.published_by(peer))


DEFECT = Defect(
    summary="btl/tcp calls from a NIC's first address, and expects calls from its last",
    issue="https://github.com/open-mpi/ompi/issues/12232",
    affected=(">=4.0,<5.0.0",),
    replaces={address_to_publish: the_last, Network.takes_call_from: only_from_a_kept_address},
    wraps={Network.source_address: the_first, Network.connection_lost: await_the_peers_call},
)
