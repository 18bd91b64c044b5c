"""Clusters: `spec` has one as a case describes it, and this module has one with everything decided.

A `Cluster` gives each node's name, its topology, and its NICs with their addresses. `resolve` is
deterministic, so a case gets the same addresses on every back end.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from ipaddress import IPv4Address, IPv4Interface, IPv4Network
from pathlib import Path
from typing import TypeVar

import msgspec

from mpibed.cluster.spec import ClusterSpec, NicKind, NicSpec, NodeSpec, Smsc, numbered_nodes
from mpibed.support import limits
from mpibed.support.errors import Invalid, Keys
from mpibed.support.text import shortened
from mpibed_runtime import topology as hardware
from mpibed_runtime.topology import Topology, TopologyError

T = TypeVar("T")

_NOT_A_NAME = re.compile(r"localhost|.*\.\..*|([0-9]+\.){3}[0-9]+", re.IGNORECASE)
_NODE_NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?")
_NIC_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_.-]{0,14}")  # the kernel's limit is 15 characters
_SPARE_SUBNETS = [IPv4Network(f"10.{second}.0.0/16") for second in range(101, 256)]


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

    @cached_property
    def xml(self) -> bytes:
        """The topology as hwloc reads it."""
        return hardware.to_xml(self.topology).encode()

    @property
    def address(self) -> IPv4Address:
        """The address that the node's name resolves to."""
        return next((nic for nic in self.nics if nic.connected), self.nics[0]).address.ip


@dataclass(frozen=True)
class Cluster:
    nodes: tuple[Node, ...]  # the script runs on the first
    root: bool  # commands run as root, and not as an ordinary user


def resolve(spec: ClusterSpec, directory: Path = Path()) -> Cluster:
    """Decide what the spec leaves open, or raise `Invalid`. A topology file is relative to `directory`."""
    return _resolve(msgspec.json.encode(spec), directory.absolute())


# Many cases have the same cluster, and resolving it is much of a short case's time. A spec is not hashable,
# so its JSON is the key.
@lru_cache(maxsize=16)
def _resolve(encoded: bytes, directory: Path) -> Cluster:
    spec = msgspec.json.decode(encoded, type=ClusterSpec)
    overrides = _nodes(spec)
    nic_specs = {name: _setting(name, "nics", node.nics, spec.nics) for name, node in overrides.items()}
    addresses = _Addresses([(keys, nics or {}) for keys, nics in nic_specs.values()])
    topologies: dict[str, Topology] = {}
    nodes = []
    for index, (name, node) in enumerate(overrides.items()):
        keys, source = _setting(name, "topology", node.topology, spec.topology)
        if source not in topologies:
            topologies[source] = _topology(source, directory, keys)
            if sum(len(each.cpus) for each in topologies.values()) > limits.DESCRIBED_CPUS:
                raise Invalid(
                    keys, f"the different topologies pass the limit of {limits.DESCRIBED_CPUS:,} CPUs"
                )
        nics = tuple(_nics(index, *nic_specs[name], topologies[source], addresses))
        devices = [hardware.NicSpec(nic.name, nic.numa, nic.mac) for nic in nics]
        _, smsc = _setting(name, "smsc", node.smsc, spec.smsc)
        mechanisms: tuple[Smsc, ...] = ("cma",) if smsc is None else tuple(smsc)
        nodes.append(Node(name, topologies[source].with_nics(devices), nics, mechanisms))
    return Cluster(tuple(nodes), root=spec.user == "root")


def _setting(node: str, key: str, own: T | None, common: T) -> tuple[Keys, T]:
    """Return the keys and the value of a node's own setting, or else of the cluster's."""
    return (("cluster", key), common) if own is None else (("cluster", "nodes", node, key), own)


def _nodes(spec: ClusterSpec) -> dict[str, NodeSpec]:
    keys = ("cluster", "nodes")
    count = spec.nodes if isinstance(spec.nodes, int) else len(spec.nodes)
    if not 1 <= count <= limits.NODES:
        raise Invalid(keys, f"has {count} nodes; give at least 1, up to the limit of {limits.NODES}")
    names = numbered_nodes(count) if isinstance(spec.nodes, int) else spec.nodes
    seen = set()
    for index, name in enumerate(names):
        where = (*keys, name if isinstance(names, dict) else index)
        if not _NODE_NAME.fullmatch(name) or _NOT_A_NAME.fullmatch(name):
            raise Invalid(
                where,
                "not a node name: use up to 63 letters and digits, with '-', '_' or '.' between them, "
                "and not localhost or an address",
            )
        if name.lower() in seen:
            raise Invalid(where, f"the node {name} is repeated")
        seen.add(name.lower())
    return names if isinstance(names, dict) else dict.fromkeys(names, NodeSpec())


def _topology(source: str, directory: Path, keys: Keys) -> Topology:
    try:
        return hardware.load(source, directory)
    except TopologyError as error:
        raise Invalid(keys, str(error)) from None


def _nics(
    node: int, keys: Keys, specs: dict[str, NicSpec] | None, topology: Topology, addresses: "_Addresses"
) -> Iterator[Nic]:
    specs = {"eth0": NicSpec()} if specs is None else specs
    if not 1 <= len(specs) <= limits.NICS:
        raise Invalid(keys, f"has {len(specs)} NICs; give at least 1, up to the limit of {limits.NICS}")
    for index, (name, spec) in enumerate(specs.items()):
        if not _NIC_NAME.fullmatch(name) or name in ("lo", "all", "default"):
            raise Invalid(
                (*keys, name),
                "not a NIC name: use a letter and then up to 14 letters, digits, '-', '_' or '.', "
                "and not lo, all or default",
            )
        if spec.numa is not None and spec.numa >= len(topology.numa_nodes):
            last = len(topology.numa_nodes) - 1
            raise Invalid((*keys, name, "numa"), f"a node with this NIC has only NUMA nodes 0 to {last}")
        mac = f"02:6d:00:{(node + 1) >> 8:02x}:{(node + 1) & 0xFF:02x}:{index:02x}"
        address = addresses.assign(name, spec, (*keys, name))
        yield Nic(name, spec.kind, address, mac, spec.numa, spec.connected)


class _Addresses:
    """Hands out addresses in order. NICs that name no subnet get one for each NIC name."""

    def __init__(self, written: list[tuple[Keys, dict[str, NicSpec]]]) -> None:
        given = [
            _given(spec, (*keys, name))
            for keys, specs in dict(written).items()
            for name, spec in specs.items()
        ]
        named = {subnet for subnet, _ in given if subnet}
        self._reserved = {address.ip for _, address in given if address}
        self._spare = (net for net in _SPARE_SUBNETS if not any(map(net.overlaps, named)))
        self._defaults: dict[str, IPv4Network] = {}
        self._free: dict[IPv4Network, Iterator[IPv4Address]] = {}
        self._taken: set[IPv4Address] = set()

    def assign(self, name: str, spec: NicSpec, keys: Keys) -> IPv4Interface:
        subnet, address = _given(spec, keys)
        if address is None:
            address = self._next(subnet or self._default(name, keys), keys)
        if spec.connected:
            if address.ip in self._taken:
                raise Invalid(
                    (*keys, "address"),
                    f"two connected NICs would have {address.ip}. Give a `subnet` instead, "
                    "an address for each node, or `connected: false`",
                )
            self._taken.add(address.ip)
        return address

    def _default(self, name: str, keys: Keys) -> IPv4Network:
        if name not in self._defaults:
            if not (subnet := next(self._spare, None)):
                raise Invalid(keys, "no spare subnet is left for it; give it a `subnet`")
            self._defaults[name] = subnet
        return self._defaults[name]

    def _next(self, subnet: IPv4Network, keys: Keys) -> IPv4Interface:
        for ip in self._free.setdefault(subnet, iter(subnet.hosts())):
            if ip not in self._reserved and ip not in self._taken:
                return IPv4Interface((int(ip), subnet.prefixlen))
        raise Invalid((*keys, "subnet"), f"{subnet} has too few addresses for the NICs on it")


def _given(spec: NicSpec, keys: Keys) -> tuple[IPv4Network | None, IPv4Interface | None]:
    """Return the subnet and the address, as far as the case gives them."""
    subnet = None if spec.subnet is None else _interface(spec.subnet, (*keys, "subnet")).network
    if spec.address is None:
        return subnet, None
    text = f"{spec.address}/{subnet.prefixlen}" if subnet and "/" not in spec.address else spec.address
    address = _interface(text, (*keys, "address"))
    if subnet and address.network != subnet:
        raise Invalid((*keys, "address"), f"{address} is not in the subnet {subnet}")
    return address.network, address


def _interface(text: str, keys: Keys) -> IPv4Interface:
    try:
        interface = IPv4Interface(text)
    except ValueError:
        interface = None
    if interface is None or "/" not in text:
        raise Invalid(
            keys, f"'{shortened(text)}' is not an IPv4 address with a prefix length, such as 10.7.0.0/24"
        )
    first = interface.network.network_address.packed[0]
    if first in (0, 127) or first >= 224:
        raise Invalid(keys, f"{interface.network} is reserved; use a range such as 10.7.0.0/24")
    return interface
