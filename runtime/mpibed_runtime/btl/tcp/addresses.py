"""A node's IP addresses, as Open MPI finds them (opal/mca/if), and arithmetic on them.

The module `ipaddress` would do the arithmetic, but is slow to import.
"""

from __future__ import annotations

import _socket
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from mpibed_runtime.topology.node import Nic, Node


class Interface(NamedTuple):
    """One address of a NIC. `name` is the NIC's, or the label of an alias.

    `connected` is whether the NIC leads to other nodes, and `routed` whether the node sends by it.
    """

    name: str
    address: str
    subnet: str
    connected: bool
    nic: str
    routed: bool = True

    @classmethod
    def of(cls, nic: Nic, address: str = "", label: str = "") -> Interface:
        """Describe the given address of a NIC, or else its first."""
        host, _, prefix = (address or nic.address).partition("/")
        return cls(label or nic.name, host, subnet_of(host, int(prefix)), nic.connected, nic.name)

    @property
    def version(self) -> int:
        return 4 if family_of(self.address) == _socket.AF_INET else 6


LOOPBACK = Interface("lo", "127.0.0.1", "127.0.0.0/8", connected=False, nic="lo")


def visible_interfaces(node: Node, ipv6: bool) -> list[Interface]:
    """List the addresses that Open MPI sees, in its order: those of IPv6 come first.

    It asks the kernel for each IPv4 address by name, and so misses an alias that has no label of its own.
    """
    by_name = {LOOPBACK.name: LOOPBACK}
    of_ipv6 = []
    for nic in node.nics:
        for interface in (Interface.of(nic), *(Interface.of(nic, *alias) for alias in nic.aliases)):
            if interface.version == 4:
                by_name.setdefault(interface.name, interface)
            elif ipv6:
                of_ipv6.append(interface)
    return [*of_ipv6, *by_name.values()]


def family_of(address: str) -> int:
    return _socket.AF_INET6 if ":" in address else _socket.AF_INET


def packed(address: str) -> bytes:
    try:
        return _socket.inet_pton(family_of(address), address)
    except OSError:
        raise ValueError(address) from None


def subnet_of(address: str, prefix: int) -> str:
    """Give the CIDR block of an address. A malformed address or prefix length is a ValueError."""
    octets = packed(address)
    host_bits = 8 * len(octets) - prefix
    if prefix < 0 or host_bits < 0:
        raise ValueError(f"{address}/{prefix}")
    network = int.from_bytes(octets) >> host_bits << host_bits
    return f"{_socket.inet_ntop(family_of(address), network.to_bytes(len(octets)))}/{prefix}"
