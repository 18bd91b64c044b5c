"""btl/tcp has a module for each NIC, in the order of btl_tcp_if_include, and each binds to its own address.

To find a module's peer address it paired all NICs in the kernel's order, and took the first pair that was
still free, whichever NIC that was for. Fixed by commit e958f3cf22.
"""

from collections.abc import Callable

from mpibed_runtime.btl.tcp import NETWORK_NAME
from mpibed_runtime.btl.tcp.addresses import LOOPBACK, Interface
from mpibed_runtime.btl.tcp.network import Network
from mpibed_runtime.defects.registry import Defect

Pairs = list[tuple[int, int]]


def first_free_pair(
    pair: Callable[..., Pairs],
    network: Network,
    local: list[Interface],
    remote: list[Interface],
    same_node: bool,
) -> Pairs:
    pairs = pair(network, local, remote, same_node)
    if network.name != NETWORK_NAME:
        return pairs
    kernel_order = [LOOPBACK.nic, *(nic.name for nic in network.process.node.nics)]
    pairs.sort(key=lambda each: kernel_order.index(local[each[0]].nic))
    # Loopback, if it is a module at all, is offered no other node.
    modules = [index for index, each in enumerate(local) if same_node or each.nic != LOOPBACK.nic]
    return [(module, theirs) for module, (_, theirs) in zip(modules, pairs, strict=False)]


DEFECT = Defect(
    summary="btl/tcp hands out a peer's addresses in the kernel's order of NICs, not in its own",
    issue="https://github.com/open-mpi/ompi/issues/7115",
    affected=(">=4.0,<5.0.0",),
    wraps={Network.pair_interfaces: first_free_pair},
)
