"""What a node has besides its CPUs: its name, its NICs and its single-copy mechanisms.

The testbed writes this as JSON and names the file in `MPIBED_NODE`. It stands for what Open MPI learns from
the kernel and from vendor libraries.
"""

import json
import os
from collections.abc import Mapping
from typing import NamedTuple

NODE_VARIABLE = "MPIBED_NODE"
NIC_KINDS = ("ethernet", "efa", "infiniband", "omnipath")
SMSC_MECHANISMS = ("cma", "xpmem", "knem")


class Alias(NamedTuple):
    address: str  # IPv4 or IPv6, with its prefix length
    label: str  # the NIC's name, or one of its own such as "eth0:1"


class Nic(NamedTuple):
    name: str
    kind: str
    address: str  # the first, with its prefix length: "10.7.0.1/24". It is IPv6 only if all of them are
    connected: bool = True
    aliases: tuple[Alias, ...] = ()  # its other addresses, IPv4 first
    mtu: int = 1500

    @property
    def addresses(self) -> tuple[str, ...]:
        return (self.address, *(alias.address for alias in self.aliases))


class Node(NamedTuple):
    """A node as the testbed describes it.

    `nics` are in the order of the kernel's indexes, without `lo`. If `loopback` is set, the kernel does not
    have these interfaces, and their traffic goes over loopback.
    """

    name: str
    nics: tuple[Nic, ...] = ()
    smsc: tuple[str, ...] = ("cma",)
    loopback: bool = True
    root: bool = False  # whether the case asks for jobs to run as root

    def to_json(self) -> str:
        return json.dumps(self)


def this_node(environ: Mapping[str, str]) -> Node:
    """Describe the node that this process is on. Outside a testbed it has loopback alone."""
    if NODE_VARIABLE not in environ:
        return Node(os.uname().nodename)
    with open(environ[NODE_VARIABLE], "rb") as file:
        name, nics, smsc, loopback, root = json.load(file)
    return Node(name, tuple(_nic(*nic) for nic in nics), tuple(smsc), loopback, root)


def _nic(name: str, kind: str, address: str, connected: bool, aliases: list[list[str]], mtu: int) -> Nic:
    return Nic(name, kind, address, connected, tuple(Alias(*alias) for alias in aliases), mtu)
