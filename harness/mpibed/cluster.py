"""A cluster with everything decided: each node's name, topology, and NICs with their addresses.

`resolve` is deterministic, so a case gets the same addresses on every back end.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Interface, IPv4Network
from pathlib import Path
from typing import TYPE_CHECKING

from mpibed.case.model import ClusterSpec, NicKind, NicSpec, NodeSpec, Smsc

if TYPE_CHECKING:
    from mpibed_runtime import Topology


@dataclass(frozen=True)
class Nic:
    """Connected NICs with the same `address.network` are on one link, across nodes and within one."""

    name: str
    kind: NicKind
    address: IPv4Interface
    mac: str
    numa: int | None
    connected: bool  # if not, it is up but reaches nothing, and every node may have the same address


@dataclass(frozen=True)
class Node:
    name: str
    topology: Topology  # with a device for each NIC
    nics: tuple[Nic, ...]  # in the case's order; at least one
    smsc: tuple[Smsc, ...]

    @property
    def address(self) -> IPv4Address:
        """The address that the node's name resolves to."""
        return next((nic for nic in self.nics if nic.connected), self.nics[0]).address.ip


@dataclass(frozen=True)
class Cluster:
    nodes: tuple[Node, ...]  # the script runs on the first
    root: bool  # commands run as root, and not as an ordinary user
