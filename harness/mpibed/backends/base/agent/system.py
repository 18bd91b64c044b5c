"""What makes a node look like a machine of its own: its files in /etc, its NICs and the shared directories.

`plan` is the harness's description of the cluster; see `mpibed.backends.base.agent_nodes.describe`.
"""

from __future__ import annotations

import os
import sys

from . import BIN, HOME, ROOT, SOCKETS, UID, USER, kernel
from .wire import Message

# Several NICs may share a subnet: each then answers for its own address only, and takes what comes to it.
SYSCTLS = {
    "net.ipv4.conf.all.arp_ignore": "1",
    "net.ipv4.conf.all.arp_announce": "2",
    "net.ipv4.conf.all.rp_filter": "0",
    "net.ipv4.conf.default.rp_filter": "0",
}
_FIRST_TABLE = 1000
_MOST_NEIGHBOURS = 1024


def etc_files(plan: Message, node: Message) -> dict[str, str]:
    hosts = "".join(f"{each['address']} {each['name']}\n" for each in plan["nodes"])
    return {
        "/etc/hosts": f"127.0.0.1 localhost\n{hosts}",
        "/etc/hostname": f"{node['name']}\n",
        "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
        "/etc/passwd": f"root:x:0:0::{HOME}:/bin/bash\n{USER}:x:{UID}:{UID}::{HOME}:/bin/bash\n"
        "nobody:x:65534:65534::/:/bin/false\n",
        "/etc/group": f"root:x:0:\n{USER}:x:{UID}:\nnogroup:x:65534:\n",
    }


def make_shared_directories(plan: Message, owner: int) -> None:
    """Lay out what all nodes share, with the `ssh` stand-in and a link to a socket for each address."""
    for directory in (ROOT, HOME, f"{ROOT}/trace", BIN, SOCKETS):
        os.mkdir(directory, 0o700)
        os.chown(directory, owner, owner)
    for node in plan["nodes"]:
        for nic in node["nics"]:
            if nic["link"] is not None:
                os.symlink(node["name"].lower(), f"{SOCKETS}/{nic['address']}")
    # Through a link, because a `#!` line cannot hold a path with spaces.
    os.symlink(os.path.realpath(sys.executable), f"{BIN}/.python")
    with open(os.path.join(os.path.dirname(__file__), "ssh.py")) as source, open(f"{BIN}/ssh", "w") as script:
        script.write(f"#!{BIN}/.python -IS\n{source.read()}\nsys.exit(main({SOCKETS!r}))\n")
    os.chmod(f"{BIN}/ssh", 0o755)


def peers(plan: Message, node: Message, nic: Message) -> list[tuple[Message, Message]]:
    """Return the NICs of other nodes that `nic` reaches, each with its node."""
    others = [other for other in plan["nodes"] if other is not node and nic["link"] is not None]
    return [(other, peer) for other in others for peer in other["nics"] if peer["link"] == nic["link"]]


def bring_up(device: str) -> list[str]:
    """Return the `ip` commands that start a device. It gets no IPv6 address, which MPI might try to use."""
    quiet = [f"link set dev {device} addrgenmode none"] if os.path.isdir("/proc/sys/net/ipv6") else []
    return [*quiet, f"link set dev {device} up"]


def address_commands(plan: Message, node: Message) -> list[str]:
    """Return the `ip` commands that configure a node's NICs, once they exist."""
    commands = ["link set dev lo up"]
    links = [nic["link"] for nic in node["nics"] if nic["link"] is not None]
    for table, nic in enumerate(node["nics"], _FIRST_TABLE):
        name, address = nic["name"], nic["address"]
        commands += [f"address add {address}/{nic['prefix']} broadcast + dev {name}", *bring_up(name)]
        if links.count(nic["link"]) > 1:
            # The main table would send everything for this subnet through its first NIC.
            commands.append(f"route add {nic['subnet']} dev {name} table {table}")
            commands.append(f"rule add from {address} table {table} priority {table}")
        # The kernel holds about a thousand learnt neighbours for the whole machine; fixed ones do not count.
        for _, peer in peers(plan, node, nic)[: _MOST_NEIGHBOURS // len(node["nics"])]:
            commands.append(f"neigh add {peer['address']} lladdr {peer['mac']} dev {name} nud permanent")
    return commands


def run_batch(program: str, commands: list[str]) -> None:
    """Run commands of iproute2's `ip` or `bridge` in one process."""
    with open(kernel.memory_file(), "w+") as script, open(kernel.memory_file(), "w+") as errors:
        script.write("".join(f"{command}\n" for command in commands))
        script.seek(0)
        redirect = [
            (os.POSIX_SPAWN_DUP2, file.fileno(), fd) for fd, file in enumerate((script, errors, errors))
        ]
        pid = os.posix_spawnp(program, [program, "-batch", "-"], os.environ, file_actions=redirect)
        if os.waitpid(pid, 0)[1]:
            errors.seek(0)
            *cause, line = errors.read().splitlines() or [""]
            number = line.rpartition(":")[2]  # it ends with "Command failed -:N"
            command = commands[int(number) - 1] if number.isdigit() else line
            raise OSError(f"`{program} {command}` failed: {' '.join(cause)}")


def bytes_sent() -> dict[str, int]:
    with open("/proc/net/dev") as counters:
        rows = [line.partition(":") for line in counters.readlines()[2:]]
    return {name.strip(): int(numbers.split()[8]) for name, _, numbers in rows}
