"""Clusters: `spec` has one as a case describes it, and this module has one with everything decided.

A `Cluster` gives each node's name, its topology, and its NICs with their addresses. `resolve` is
deterministic, so a case gets the same addresses on every back end.
"""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby
from pathlib import Path
from typing import TypeVar

import msgspec

from mpibed.cluster import settings
from mpibed.cluster.addresses import Address, Addresses, Interface, Ip, Links, is_global, refuse_shadowed
from mpibed.cluster.spec import (
    Arp,
    ClusterSpec,
    NicKind,
    NicSpec,
    NodeSpec,
    Routing,
    Scheduler,
    Smsc,
    numbered_nodes,
)
from mpibed.support import limits
from mpibed.support.errors import Invalid, Keys
from mpibed_runtime import public as runtime
from mpibed_runtime import topology as hardware
from mpibed_runtime.topology import Topology, TopologyError

T = TypeVar("T")

_NOT_A_NAME = re.compile(r"localhost|.*\.\..*|([0-9]+\.){3}[0-9]+", re.IGNORECASE)
_NODE_NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?")
_NIC_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_.-]{0,14}")  # the kernel's limit is 15 characters
_SMALLEST_IPV6_MTU = 1280
_ARP_SYSCTL = re.compile(r".*/arp_(ignore|announce|filter)")


@dataclass(frozen=True)
class Nic:
    name: str
    kind: NicKind
    addresses: tuple[Interface, ...]  # at least one; IPv4 first
    labels: tuple[str, ...]  # for each address, the NIC's name or that of an alias, such as eth0:1
    mac: str
    mtu: int
    numa: int | None
    # NICs with the same link reach each other, across nodes and within one. One with none is up and reaches
    # nothing, so every node may have the same address there.
    link: int | None
    bridge: bool

    @property
    def address(self) -> Interface:
        return self.addresses[0]

    @property
    def connected(self) -> bool:
        return self.link is not None

    def described(self) -> runtime.Nic:
        """Return it as the runtime reads it."""
        first, *aliases = map(runtime.Alias, map(str, self.addresses), self.labels)
        return runtime.Nic(self.name, self.kind, first.address, self.connected, tuple(aliases), self.mtu)


@dataclass(frozen=True)
class Node:
    name: str
    topology: Topology  # with a device for each NIC
    nics: tuple[Nic, ...]  # in the case's order, which is that of the kernel's indexes; at least one
    smsc: tuple[Smsc, ...]
    shm: int | None  # the size of /dev/shm in bytes, if the case sets it
    sysctls: tuple[tuple[str, str], ...]  # each a path under /proc/sys, and its value
    routing: Routing
    arp: Arp
    blocked: settings.Ports

    @cached_property
    def xml(self) -> bytes:
        """The topology as hwloc reads it."""
        return hardware.to_xml(self.topology).encode()

    @property
    def address(self) -> Ip:
        return self.resolves_to[0]

    @property
    def resolves_to(self) -> list[Ip]:
        """The addresses of the node's name: the first of each IP version on its first connected NIC."""
        nics = sorted(self.nics, key=lambda nic: not (nic.connected and is_global(nic.address)))
        addresses = list(filter(is_global, nics[0].addresses)) or nics[0].addresses
        return [next(same).ip for _, same in groupby(addresses, lambda address: address.version)]

    @property
    def reached_at(self) -> list[Ip]:
        return [each.ip for nic in self.nics if nic.connected for each in nic.addresses if is_global(each)]

    @property
    def has_ipv6(self) -> bool:
        return any(nic.addresses[-1].version == 6 for nic in self.nics)


@dataclass(frozen=True)
class Cluster:
    nodes: tuple[Node, ...]  # the script runs on the first
    root: bool  # commands run as root, and not as an ordinary user
    scheduler: Scheduler | None = None

    @property
    def has_ipv6(self) -> bool:
        return any(node.has_ipv6 for node in self.nodes)


def resolve(spec: ClusterSpec, directory: Path = Path()) -> Cluster:
    """Decide what the spec leaves open, or raise `Invalid`. A topology file is relative to `directory`."""
    return _resolve(msgspec.json.encode(spec), directory.absolute())


# Many cases have the same cluster, and resolving it is much of a short case's time. A spec is not hashable,
# so its JSON is the key.
@lru_cache(maxsize=16)
def _resolve(encoded: bytes, directory: Path) -> Cluster:
    spec = msgspec.json.decode(encoded, type=ClusterSpec)
    overrides = _nodes(spec)
    nic_specs = {name: _nic_specs(name, node, spec) for name, node in overrides.items()}
    wired = _wire(nic_specs)
    names = dict.fromkeys(nic.name for nics in wired.values() for nic in nics)
    sysctls = settings.sysctls(spec.sysctl, names, ("cluster", "sysctl"))
    topologies: dict[str, Topology] = {}
    nodes = []
    for name, node in overrides.items():
        keys, source = _setting(name, "topology", node.topology, spec.topology)
        if source not in topologies:
            topologies[source] = _topology(source, directory, keys)
            if sum(len(each.cpus) for each in topologies.values()) > limits.DESCRIBED_CPUS:
                raise Invalid(
                    keys, f"the different topologies pass the limit of {limits.DESCRIBED_CPUS:,} CPUs"
                )
        topology = _with_nics(topologies[source], wired[name], nic_specs[name][0])
        nodes.append(_node(name, topology, wired[name], node, spec, sysctls))
    return Cluster(tuple(nodes), spec.user == "root", None if spec.scheduler == "none" else spec.scheduler)


def _node(
    name: str,
    topology: Topology,
    nics: tuple[Nic, ...],
    own: NodeSpec,
    spec: ClusterSpec,
    common: dict[str, str],
) -> Node:
    _, smsc = _setting(name, "smsc", own.smsc, spec.smsc)
    shm_keys, shm = _setting(name, "shm", own.shm, spec.shm)
    blocked_keys, blocked = _setting(name, "blocked", own.blocked, spec.blocked)
    names = [nic.name for nic in nics]
    sysctls = {path: value for path, value in common.items() if settings.nic_of(path) in (None, *names)}
    sysctls |= settings.sysctls(own.sysctl, names, ("cluster", "nodes", name, "sysctl"))
    # A case that sets these is about the kernel's own ways, which our routes and neighbours would hide.
    arp = own.arp or spec.arp or ("dynamic" if any(map(_ARP_SYSCTL.fullmatch, sysctls)) else "static")
    plain = arp == "dynamic" or any(path.endswith("/rp_filter") for path in sysctls)
    return Node(
        name,
        topology,
        nics,
        smsc=("cma",) if smsc is None else tuple(smsc),
        shm=None if shm is None else settings.size(shm, shm_keys),
        sysctls=tuple(sysctls.items()),
        routing=own.routing or spec.routing or ("destination" if plain else "source"),
        arp=arp,
        blocked=settings.ports(blocked, blocked_keys),
    )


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


def _with_nics(topology: Topology, nics: tuple[Nic, ...], keys: Keys) -> Topology:
    last = len(topology.numa_nodes) - 1
    for nic in nics:
        if nic.numa is not None and nic.numa > last:
            raise Invalid((*keys, nic.name, "numa"), f"a node with this NIC has only NUMA nodes 0 to {last}")
    return topology.with_nics([hardware.NicSpec(nic.name, nic.numa, nic.mac) for nic in nics])


def _nic_specs(node: str, own: NodeSpec, spec: ClusterSpec) -> tuple[Keys, dict[str, NicSpec]]:
    keys, written = _setting(node, "nics", own.nics, spec.nics)
    specs = {"eth0": NicSpec()} if written is None else dict(written)
    if not 1 <= len(specs) <= limits.NICS:
        raise Invalid(keys, f"has {len(specs)} NICs; give at least 1, up to the limit of {limits.NICS}")
    for name, nic in specs.items():
        if not _NIC_NAME.fullmatch(name) or name in ("lo", "all", "default"):
            raise Invalid(
                (*keys, name),
                "not a NIC name: use a letter and then up to 14 letters, digits, '-', '_' or '.', "
                "and not lo, all or default",
            )
        # A node that only has another MTU, say, stays on the cluster's link.
        if name in (spec.nics or ()) and (nic.subnet, nic.address, nic.addresses) == (None, None, None):
            specs[name] = msgspec.structs.replace(nic, subnet=(spec.nics or {})[name].subnet)
    return keys, specs


def _wire(nic_specs: dict[str, tuple[Keys, dict[str, NicSpec]]]) -> dict[str, tuple[Nic, ...]]:
    """Give every node's NICs their addresses and links."""
    pool = Addresses(nic_specs.values())
    given = [
        (node, name, spec, (*keys, name), pool.assign(name, spec, (*keys, name)))
        for node, (keys, specs) in nic_specs.items()
        for name, spec in specs.items()
    ]
    links = Links((name, addresses) for _, name, spec, _, addresses in given if spec.is_connected)
    on_link: dict[int, list[Address]] = {}
    wired: dict[str, list[Nic]] = {}
    for node, name, spec, keys, addresses in given:
        nics = wired.setdefault(node, [])
        mac = f"02:6d:00:{len(wired) >> 8:02x}:{len(wired) & 0xFF:02x}:{len(nics):02x}"
        link = links.number(name, addresses) if spec.is_connected else None
        if link is not None:
            on_link.setdefault(link, []).extend(addresses)
        nics.append(_nic(name, spec, addresses, mac, link, keys))
    refuse_shadowed(on_link)
    return {node: tuple(nics) for node, nics in wired.items()}


def _nic(name: str, spec: NicSpec, addresses: list[Address], mac: str, link: int | None, keys: Keys) -> Nic:
    if addresses[-1].interface.version == 6 and spec.mtu < _SMALLEST_IPV6_MTU:
        raise Invalid(
            (*keys, "mtu"),
            f"an MTU of {spec.mtu} is too small for IPv6, which needs at least {_SMALLEST_IPV6_MTU}. "
            "Raise it, or take away the NIC's IPv6 address",
        )
    return Nic(
        name,
        "ethernet" if spec.kind == "bridge" else spec.kind,
        tuple(address.interface for address in addresses),
        tuple(address.label or name for address in addresses),
        mac,
        spec.mtu,
        spec.numa,
        link,
        bridge=spec.kind == "bridge",
    )
