"""A cluster as a case describes it, under `cluster:`. Whatever is left out has a default."""

from typing import Annotated, Literal

from msgspec import Meta

from mpibed.support import limits
from mpibed.support.sections import Count, Section

NicKind = Literal["ethernet", "efa", "infiniband", "omnipath"]
Smsc = Literal["cma", "xpmem", "knem"]

DEFAULT_TOPOLOGY = "package:2 numa:1 core:4 pu:1"


def numbered_nodes(count: int) -> list[str]:
    """Return the names that `nodes: COUNT` stands for."""
    return [f"n{number + 1}" for number in range(count)]


class NicSpec(Section, frozen=True, kw_only=True):
    """One network interface."""

    kind: NicKind = "ethernet"
    subnet: Annotated[str | None, Meta(description="Such as 10.7.0.0/24; NICs may share one.")] = None
    address: Annotated[str | None, Meta(description="A fixed address, such as 172.17.0.1/16.")] = None
    numa: Annotated[Count | None, Meta(description="Logical index of the nearest NUMA node.")] = None
    connected: Annotated[bool, Meta(description="False for an interface that reaches no other node.")] = True


class NodeSpec(Section, frozen=True, kw_only=True):
    """What one node has in place of the cluster's own topology, NICs or single-copy mechanisms."""

    topology: str | None = None
    nics: dict[str, NicSpec] | None = None
    smsc: list[Smsc] | None = None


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
