"""A node's IP interfaces: which of them btl/tcp uses, and which pairs of them join two processes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from mpibed_runtime.core.selection import Declined
from mpibed_runtime.mca.parameter import Parameter
from mpibed_runtime.mca.step import step

if TYPE_CHECKING:
    from mpibed_runtime.core.process import Process
    from mpibed_runtime.topology.node import Nic

INCLUDE = Parameter("btl_tcp_if_include", "", "The only interfaces to use, by name or CIDR block")
EXCLUDE = Parameter(
    "btl_tcp_if_exclude", "127.0.0.1/8,sppp", "Interfaces to leave out, by name or CIDR block"
)


class Interface(NamedTuple):
    """`connected` is whether it leads to other nodes."""

    name: str
    address: str
    subnet: str
    connected: bool

    @classmethod
    def of(cls, nic: Nic) -> Interface:
        address, _, prefix = nic.address.partition("/")
        return cls(nic.name, address, _subnet(address, prefix), nic.connected)


LOOPBACK = Interface("lo", "127.0.0.1", "127.0.0.0/8", connected=False)


def selected_interfaces(process: Process) -> list[Interface]:
    """Apply if_include and if_exclude. Raises Declined if nothing is left or they cannot be followed."""
    variables = process.variables
    known = [LOOPBACK, *map(Interface.of, process.node.nics)]
    if variables.get(INCLUDE) and variables.setting(EXCLUDE) and variables.get(EXCLUDE):
        process.console.show_help(
            "mutually-exclusive-vars",
            f"Two mutually-exclusive MCA variables were specified. Set only one of them.\n\n"
            f"  1st MCA variable: {INCLUDE.name}\n  2nd MCA variable: {EXCLUDE.name}",
        )
        raise Declined(f"both {INCLUDE.name} and {EXCLUDE.name} are set")
    # As in Open MPI, an include list whose blocks match nothing counts as none.
    if included := _names(process, INCLUDE, known):
        chosen = [_named(process, name, known) for name in included]
    else:
        prefixes = tuple(_names(process, EXCLUDE, known))
        chosen = [interface for interface in known if not interface.name.startswith(prefixes)]
    if not chosen:
        raise Declined(f"no interface is left of {', '.join(interface.name for interface in known)}")
    return chosen


@step
def in_block(block: str, known: Sequence[Interface]) -> list[Interface]:
    """Find the interfaces that a CIDR block stands for. A malformed one is a ValueError."""
    address, prefix = block.split("/")
    subnet = _subnet(address, prefix)
    return [interface for interface in known if _subnet(interface.address, prefix) == subnet]


@step
def can_reach(local: Interface, remote: Interface, same_node: bool) -> bool:
    """Say whether a connection from one interface to a peer's would get to that peer."""
    return local.subnet == remote.subnet and (same_node or (local.connected and remote.connected))


def pair_up(
    local: Sequence[Interface], remote: Sequence[Interface], same_node: bool
) -> list[tuple[int, int]]:
    """Give each local interface a remote one of its own, as pairs of indexes."""
    pairs: dict[int, int] = {}
    for mine, interface in enumerate(local):
        free = [theirs for theirs in range(len(remote)) if theirs not in pairs.values()]
        reachable = [theirs for theirs in free if can_reach(interface, remote[theirs], same_node)]
        if reachable:
            # Where several NICs share a subnet, prefer the one of the same name.
            same_name = [theirs for theirs in reachable if remote[theirs].name == interface.name]
            pairs[mine] = (same_name or reachable)[0]
    return list(pairs.items())


def _subnet(address: str, prefix: str) -> str:
    octets, host_bits = bytes(map(int, address.split("."))), 32 - int(prefix)
    if len(octets) != 4 or not 0 <= host_bits <= 32:
        raise ValueError(f"{address}/{prefix}")
    network = int.from_bytes(octets) >> host_bits << host_bits
    return ".".join(map(str, network.to_bytes(4))) + f"/{prefix}"


def _names(process: Process, parameter: Parameter[str], known: list[Interface]) -> list[str]:
    """Read a list, putting names in the place of its CIDR blocks."""
    names: list[str] = []
    for item in filter(None, map(str.strip, process.variables.get(parameter).split(","))):
        if item[0].isalpha():
            names.append(item)
            continue
        try:
            found, problem = in_block(item, known), "Did not find interface matching this subnet"
        except ValueError:
            found, problem = [], "Invalid specification"
        if not found:
            _show_invalid(process, parameter, item, problem, known)
        names += [interface.name for interface in found]
    return list(dict.fromkeys(names))


def _named(process: Process, name: str, known: list[Interface]) -> Interface:
    for interface in known:
        if interface.name == name:
            return interface
    _show_invalid(process, INCLUDE, name, "Unknown interface name", known)
    raise Declined(f"{INCLUDE.name} names {name}, which this node lacks")


def _show_invalid(
    process: Process, parameter: Parameter[str], item: str, problem: str, known: list[Interface]
) -> None:
    choices = ", ".join(f"{interface.name} ({interface.subnet})" for interface in known)
    process.console.show_help(
        "invalid if_inexclude",
        f"WARNING: An invalid value was given for {parameter.name}.\n"
        "Each item is an interface's name, or a block such as 10.7.0.0/24.\n\n"
        f"  Local host: {process.pmix.host}\n  Value:      {item}\n  Message:    {problem}\n"
        f"  Interfaces: {choices}",
    )
