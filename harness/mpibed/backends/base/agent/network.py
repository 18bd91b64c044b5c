"""Gives a node's NICs their addresses, routes, neighbours and settings, once the NICs exist.

`plan` is the harness's description of the cluster; see `mpibed.backends.base.agent_nodes.describe`.
"""

from __future__ import annotations

import errno
import os
from collections.abc import Mapping

from . import kernel, system
from .wire import Message

_FIRST_TABLE = 1000
_MOST_NEIGHBOURS = 1024
_FAMILIES = ("-4", "-6")


def has_ipv6() -> bool:
    return os.path.isdir("/proc/sys/net/ipv6")


def set_sysctls(settings: Mapping[str, str]) -> None:
    """Change settings of this network namespace, each named by its path under /proc/sys."""
    for path, value in settings.items():
        name = path.replace("/", ".")
        try:
            with open(f"/proc/sys/{path}", "r+") as file:
                file.write(value)
        except OSError as error:
            if error.errno == errno.EINVAL:
                raise OSError(f"the kernel refuses '{value}' for the sysctl {name}") from None
            raise kernel.Lacking(f"a node cannot set the sysctl {name} here: {error.strerror}") from None


def peers(plan: Message, node: Message, nic: Message) -> list[tuple[Message, Message]]:
    """Return the NICs of other nodes that `nic` reaches, each with its node."""
    others = [other for other in plan["nodes"] if other is not node and nic["link"] is not None]
    return [(other, peer) for other in others for peer in other["nics"] if peer["link"] == nic["link"]]


def bring_up(device: str) -> list[str]:
    """Return the `ip` commands that start a device. It makes up no IPv6 address, which MPI might try."""
    quiet = [f"link set dev {device} addrgenmode none"] if has_ipv6() else []
    return [*quiet, f"link set dev {device} up"]


def commands(plan: Message, node: Message) -> dict[str, list[str]]:
    """Return the `ip` commands that configure a node, by the option that they need."""
    batches = _starting(plan, node, node["nics"])
    batches["-4"].insert(0, "link set dev lo up")
    return {family: batch + _rules(node, family, "add") for family, batch in batches.items()}


def configure(plan: Message, node: Message) -> None:
    _run(commands(plan, node))


def restore(plan: Message, node: Message, names: set[str]) -> None:
    """Bring NICs back up. While down, they have lost their routes, neighbours and IPv6 addresses."""
    _run(_starting(plan, node, [nic for nic in node["nics"] if nic["name"] in names]))


def forget(node: Message) -> None:
    """Remove what would outlast the node's NICs."""
    _run({family: _rules(node, family, "delete") for family in _FAMILIES})


def _run(batches: dict[str, list[str]]) -> None:
    if batches["-6"] and not has_ipv6():
        raise kernel.Lacking("the nodes' kernel has no IPv6")
    for family, batch in batches.items():
        system.run_batch("ip", batch, family)


def _starting(plan: Message, node: Message, nics: list[Message]) -> dict[str, list[str]]:
    batches: dict[str, list[str]] = {family: [] for family in _FAMILIES}
    for nic in nics:
        batches["-4"] += bring_up(nic["name"])
        for family in _FAMILIES:
            if _addresses(nic, family):
                batches[family] += _nic_commands(plan, node, nic, family)
    return batches


def _addresses(nic: Message, family: str) -> list[Message]:
    return [each for each in nic["addresses"] if (":" in each["ip"]) == (family == "-6")]


def _table(node: Message, nic: Message) -> int | None:
    """Return the routing table of a NIC that needs one: the main table has only a subnet's first NIC."""
    is_shared = nic["link"] is not None and sum(each["link"] == nic["link"] for each in node["nics"]) > 1
    return _FIRST_TABLE + node["nics"].index(nic) if is_shared and node["routing"] == "source" else None


def _rules(node: Message, family: str, verb: str) -> list[str]:
    return [
        f"rule {verb} from {address['ip']} table {table} priority {table}"
        for nic in node["nics"]
        if (table := _table(node, nic))
        for address in _addresses(nic, family)
    ]


def _nic_commands(plan: Message, node: Message, nic: Message, family: str) -> list[str]:
    name, addresses = nic["name"], _addresses(nic, family)
    if family == "-4":
        batch = [
            f"address replace {each['ip']}/{each['prefix']} broadcast + dev {name} label {each['label']}"
            for each in addresses
        ]
    else:  # the kernel lists the newest first
        batch = [
            f"address replace {each['ip']}/{each['prefix']} dev {name} nodad" for each in addresses[::-1]
        ]
    if table := _table(node, nic):
        batch += [f"route replace {each['subnet']} dev {name} table {table}" for each in addresses]
    if node["arp"] == "static":
        # The kernel holds about a thousand learnt neighbours for the whole machine; fixed ones do not count.
        neighbours = [
            f"neigh replace {address['ip']} lladdr {peer['mac']} dev {name} nud permanent"
            for _, peer in peers(plan, node, nic)
            for address in _addresses(peer, family)
        ]
        batch += neighbours[: _MOST_NEIGHBOURS // len(node["nics"])]
    return batch
