"""What makes a node look like a machine of its own: its files in /etc, and the shared directories.

`plan` is the harness's description of the cluster; see `mpibed.backends.base.agent_nodes.describe`.
"""

from __future__ import annotations

import os
import sys

from . import BIN, HOME, ROOT, SOCKETS, UID, USER, kernel
from .wire import Message


def etc_files(plan: Message, node: Message) -> dict[str, str]:
    hosts = "".join(f"{ip} {each['name']}\n" for each in plan["nodes"] for ip in each["resolves_to"])
    if ":" in hosts:
        hosts = f"::1 localhost\n{hosts}"
    return {
        "/etc/hosts": f"127.0.0.1 localhost\n{hosts}",
        "/etc/hostname": f"{node['name']}\n",
        "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
        "/etc/passwd": f"root:x:0:0::{HOME}:/bin/bash\n{USER}:x:{UID}:{UID}::{HOME}:/bin/bash\n"
        "nobody:x:65534:65534::/:/bin/false\n",
        "/etc/group": f"root:x:0:\n{USER}:x:{UID}:\nnogroup:x:65534:\n",
    }


def make_shared_directories(plan: Message, owner: int) -> None:
    """Lay out what all nodes share, with `ssh`, `fault` and a link to a socket for each address."""
    for directory in (ROOT, HOME, f"{ROOT}/trace", BIN, SOCKETS):
        os.mkdir(directory, 0o700)
        os.chown(directory, owner, owner)
    for node in plan["nodes"]:
        for ip in node["reached_at"]:
            os.symlink(node["name"].lower(), f"{SOCKETS}/{ip}")
    # Through a link, because a `#!` line cannot hold a path with spaces.
    os.symlink(os.path.realpath(sys.executable), f"{BIN}/.python")
    for name in ("ssh", "fault"):
        with open(f"{BIN}/{name}", "w") as script:
            script.write(command_script(name))
        os.chmod(f"{BIN}/{name}", 0o755)


def command_script(name: str) -> str:
    """Return a module of this package as the script that jobs find on PATH."""
    with open(f"{os.path.dirname(__file__)}/{name}.py") as source:
        return f"#!{BIN}/.python -IS\n{source.read()}\nsys.exit(main({SOCKETS!r}))\n"


def run_batch(program: str, commands: list[str], *options: str) -> None:
    """Run commands of iproute2's `ip` or `bridge` in one process."""
    if not commands:
        return
    with open(kernel.memory_file(), "w+") as script, open(kernel.memory_file(), "w+") as errors:
        script.write("".join(f"{command}\n" for command in commands))
        script.seek(0)
        redirect = [
            (os.POSIX_SPAWN_DUP2, file.fileno(), fd) for fd, file in enumerate((script, errors, errors))
        ]
        with kernel.lending_net_admin():
            argv = [program, *options, "-batch", "-"]
            pid = os.posix_spawnp(program, argv, os.environ, file_actions=redirect)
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
