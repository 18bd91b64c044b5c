"""A cluster as a case describes it, under `cluster:`. Whatever is left out has a default."""

from typing import Annotated, Literal

from msgspec import Meta, field

from mpibed.support import limits
from mpibed.support.sections import Count, Section, Texts

NicKind = Literal["ethernet", "efa", "infiniband", "omnipath"]
Smsc = Literal["cma", "xpmem", "knem"]
Scheduler = Literal["slurm"]
Routing = Literal["source", "destination"]
Arp = Literal["static", "dynamic"]

DEFAULT_TOPOLOGY = "package:2 numa:1 core:4 pu:1"
DEFAULT_MTU = 1500


def numbered_nodes(count: int) -> list[str]:
    """Return the names that `nodes: COUNT` stands for."""
    return [f"n{number + 1}" for number in range(count)]


class NicSpec(Section, frozen=True, kw_only=True):
    """One network interface."""

    kind: Annotated[NicKind | Literal["bridge"], Meta(description="A bridge reaches no node.")] = "ethernet"
    subnet: Annotated[Texts | None, Meta(description="Such as 10.7.0.0/24; an address from each.")] = None
    address: Annotated[str | None, Meta(description="A fixed address, such as 172.17.0.1/16.")] = None
    addresses: Annotated[Texts | None, Meta(description="Fixed addresses, IPv4 or IPv6.")] = None
    mtu: Annotated[int, Meta(ge=68, le=65535)] = DEFAULT_MTU
    numa: Annotated[Count | None, Meta(description="Logical index of the nearest NUMA node.")] = None
    connected: Annotated[bool, Meta(description="False for an interface that reaches no other node.")] = True

    @property
    def is_connected(self) -> bool:
        return self.connected and self.kind != "bridge"


class NodeSpec(Section, frozen=True, kw_only=True):
    """What one node has in place of the cluster's own settings. Its sysctls add to the cluster's."""

    topology: str | None = None
    nics: dict[str, NicSpec] | None = None
    smsc: list[Smsc] | None = None
    shm: str | None = None
    sysctl: dict[str, str] = field(default_factory=dict)
    routing: Routing | None = None
    arp: Arp | None = None
    blocked: Texts | None = None


class ClusterSpec(Section, frozen=True, kw_only=True):
    """The nodes that the case runs on."""

    nodes: Annotated[
        Annotated[int, Meta(ge=1, le=limits.NODES)] | list[str] | dict[str, NodeSpec],
        Meta(description="A count (n1, n2, ...), a list of names, or name -> overrides."),
    ] = 1
    topology: Annotated[str, Meta(description="hwloc synthetic text, or lstopo XML.")] = DEFAULT_TOPOLOGY
    nics: Annotated[dict[str, NicSpec] | None, Meta(description="By default, eth0 alone.")] = None
    smsc: list[Smsc] | None = None
    user: Annotated[Literal["root"] | None, Meta(description="By default, an ordinary user.")] = None
    scheduler: Annotated[Scheduler | Literal["none"], Meta(description="With none, launch is by ssh.")] = (
        "none"
    )
    shm: Annotated[str | None, Meta(description="The size of /dev/shm, such as 64M.")] = None
    sysctl: Annotated[dict[str, str], Meta(description="Such as net.ipv4.conf.all.rp_filter: 1.")] = field(
        default_factory=dict
    )
    routing: Annotated[Routing | None, Meta(description="What picks among NICs on one subnet.")] = None
    arp: Annotated[Arp | None, Meta(description="Dynamic lets any NIC answer, as Linux does.")] = None
    blocked: Annotated[Texts | None, Meta(description="Ports that take no connections: 1024-65535.")] = None
