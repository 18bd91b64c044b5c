"""Which of a node's interfaces btl/tcp uses, and which pairs of them join two processes.

It uses one address of each NIC: the first that it sees, whichever of them the user named.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mpibed_runtime.btl.tcp.addresses import Interface, packed, subnet_of, visible_interfaces
from mpibed_runtime.btl.tcp.routes import outgoing_nic
from mpibed_runtime.core.selection import Declined
from mpibed_runtime.mca.parameter import Parameter
from mpibed_runtime.mca.step import step

if TYPE_CHECKING:
    from mpibed_runtime.core.process import Process
    from mpibed_runtime.topology.node import Node

INCLUDE = Parameter("btl_tcp_if_include", "", "The only interfaces to use, by name or CIDR block")
EXCLUDE = Parameter(
    "btl_tcp_if_exclude", "127.0.0.1/8,sppp", "Interfaces to leave out, by name or CIDR block"
)
DISABLE_FAMILY = Parameter("btl_tcp_disable_family", 0, "4 or 6 leaves out the addresses of that IP version")


def selected_interfaces(process: Process) -> list[Interface]:
    """Choose an address for each NIC that is to be used. Raises Declined if there is none."""
    variables = process.variables
    known = visible_interfaces(process.node, variables.series.transport.tcp_has_ipv6)
    usable = [each for each in known if each.version != variables.get(DISABLE_FAMILY)]
    of_each_nic = ([each for each in usable if each.nic == nic] for nic in _selected_nics(process, known))
    chosen = [address_to_publish(addresses) for addresses in of_each_nic if addresses]
    if not chosen:
        raise Declined(f"no interface is left of {', '.join(dict.fromkeys(each.name for each in known))}")
    return chosen if process.node.loopback else follow_routes(process, chosen)


def _selected_nics(process: Process, known: list[Interface]) -> list[str]:
    """Apply if_include and if_exclude. Raises Declined if they cannot be followed."""
    variables = process.variables
    if variables.get(INCLUDE) and variables.setting(EXCLUDE) and variables.get(EXCLUDE):
        process.console.show_help(
            "mutually-exclusive-vars",
            f"Two mutually-exclusive MCA variables were specified. Set only one of them.\n\n"
            f"  1st MCA variable: {INCLUDE.name}\n  2nd MCA variable: {EXCLUDE.name}",
        )
        raise Declined(f"both {INCLUDE.name} and {EXCLUDE.name} are set")
    # As in Open MPI, an include list whose blocks match nothing counts as none.
    if included := _names(process, INCLUDE, known):
        nics = [_named(process, name, known).nic for name in included]
    else:
        # The list is held against the NICs' own names, so a label excludes nothing.
        prefixes = tuple(_names(process, EXCLUDE, known))
        nics = [each.nic for each in known if not each.nic.startswith(prefixes)]
    return list(dict.fromkeys(nics))


@step
def address_to_publish(addresses: Sequence[Interface]) -> Interface:
    """Choose the address of one NIC that peers are to call."""
    return addresses[0]


@step
def follow_routes(process: Process, chosen: list[Interface]) -> list[Interface]:
    """Mark the interfaces that the kernel does not send by, such as the second of two in one subnet."""
    strict = process.variables.series.transport.tcp_needs_own_route
    nics = {each.nic for each in chosen}
    marked = []
    for interface in chosen:
        nic = _way_out(process.node, interface) if interface.connected else interface.nic
        # 4.1 uses an interface whose packets leave by another NIC. That is of use only as the sole way out.
        detour_serves = not strict and nic is not None and nic not in nics
        marked.append(interface._replace(routed=nic == interface.nic or detour_serves))
    return marked


def _way_out(node: Node, interface: Interface) -> str | None:
    """Name the NIC by which packets from an interface's address leave for its subnet."""
    own = {packed(address.partition("/")[0]) for nic in node.nics for address in nic.addresses}
    first, _, prefix = interface.subnet.partition("/")
    network = packed(first)
    # The subnet's own address comes last. It is a host's only in a subnet of two.
    size = 1 << 8 * len(network) - int(prefix)
    for offset in (*range(1, min(size, len(own) + 2)), 0):
        neighbour = (int.from_bytes(network) + offset).to_bytes(len(network))
        if neighbour not in own:
            return outgoing_nic(packed(interface.address), neighbour)
    return None


@step
def in_block(block: str, known: Sequence[Interface]) -> list[Interface]:
    """Find the interfaces that a CIDR block stands for. A malformed or IPv6 one is a ValueError."""
    address, prefix = block.split("/")
    if ":" in address:
        raise ValueError(block)
    subnet = subnet_of(address, int(prefix))
    return [each for each in known if each.version == 4 and subnet_of(each.address, int(prefix)) == subnet]


@step
def can_reach(local: Interface, remote: Interface, same_node: bool) -> bool:
    """Say whether a connection from one interface to a peer's would get to that peer."""
    if same_node:
        return local.subnet == remote.subnet
    return all(
        near.connected and near.routed and _on_link(near, far)
        for near, far in ((local, remote), (remote, local))
    )


def _on_link(near: Interface, far: Interface) -> bool:
    """Say whether an address lies in an interface's subnet. Two ends may differ in their prefix lengths."""
    if near.subnet == far.subnet or near.version != far.version:
        return near.subnet == far.subnet
    return subnet_of(far.address, int(near.subnet.partition("/")[2])) == near.subnet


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
            same_name = [theirs for theirs in reachable if remote[theirs].nic == interface.nic]
            pairs[mine] = (same_name or reachable)[0]
    return list(pairs.items())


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
