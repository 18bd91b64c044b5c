"""Builds a cluster out of Linux namespaces, with no privilege.

    harness - keeper - hub - one agent per node - commands

The keeper enters new user, mount and pid namespaces. The hub is process 1 there and owns the bridges. It
exits when its standard input ends, as it does however the harness dies, and the kernel then kills every node.
All storage is tmpfs inside these namespaces, so nothing is ever left to sweep.
"""

from __future__ import annotations

import json
import os
import resource
import socket
import sys
from contextlib import suppress

from . import BASE, HOST_TMP, KEPT_IN_RUN, PRIVATE, SHM, TMPDIR, UID, kernel, system
from .server import Agent
from .wire import Message


def _write(path: str, text: str) -> None:
    try:
        with open(path, "w") as file:
            file.write(text)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from None


def _become(inside: int) -> None:
    """Enter a new user namespace in which the present user and group have the number `inside`."""
    uid, gid = os.geteuid(), os.getegid()
    kernel.unshare("user", kernel.USER)
    _write("/proc/self/setgroups", "deny")
    _write("/proc/self/uid_map", f"{inside} {uid} 1")
    _write("/proc/self/gid_map", f"{inside} {gid} 1")


def _private(plan: Message) -> list[str]:
    return [path for path in PRIVATE if plan["private_tmp"] and os.path.isdir(path)]


def _make_run(plan: Message) -> None:
    kept = {path: os.open(path, os.O_PATH) for path in KEPT_IN_RUN if os.path.isdir(path)}
    kernel.mount("tmpfs", "/run", "tmpfs", kernel.NO_SUID_DEV, "mode=755")
    for path, fd in kept.items():
        os.mkdir(path)
        kernel.mount(f"/proc/self/fd/{fd}", path, flags=kernel.BIND | kernel.RECURSIVE)
        os.close(fd)
    for path in _private(plan):
        os.makedirs(HOST_TMP + path)
        kernel.mount(path, HOST_TMP + path, flags=kernel.BIND | kernel.RECURSIVE)
    os.mkdir(TMPDIR)
    os.mkdir(BASE)
    kernel.mount("tmpfs", BASE, "tmpfs", kernel.NO_SUID_DEV, f"mode=700,size={plan['storage']}")
    system.make_shared_directories(plan, 0)


def _new_network() -> int:
    """Move into a new network namespace, and return a descriptor that `ip` can inherit."""
    kernel.unshare("network", kernel.NET)
    for name, value in system.SYSCTLS.items():
        _write(f"/proc/sys/{name.replace('.', '/')}", value)
    fd = kernel.namespace("net")
    os.set_inheritable(fd, True)
    return fd


def _wire(plan: Message) -> list[int]:
    """Give each node a network namespace with a veth per NIC, whose other end is on a bridge here."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))  # `ip` keeps a descriptor per veth
    networks = [_new_network() for _ in plan["nodes"]]
    kernel.unshare("network", kernel.NET)
    commands = []
    for link in {nic["link"] for node in plan["nodes"] for nic in node["nics"]} - {None}:
        commands += [
            f"link add name link{link} type bridge mcast_snooping 0",
            *system.bring_up(f"link{link}"),
        ]
    for node, network in zip(plan["nodes"], networks, strict=True):
        for index, nic in enumerate(node["nics"]):
            port = f"port{network}x{index}"
            master = "" if nic["link"] is None else f"master link{nic['link']}"
            peer = f"name {nic['name']} address {nic['mac']} netns /proc/self/fd/{network}"
            commands += [f"link add name {port} {master} type veth peer {peer}", *system.bring_up(port)]
    system.run_batch("ip", commands)
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    return networks


def _overlay(path: str, text: str) -> None:
    """Cover one of the host's files, for this node alone."""
    if os.path.exists(path):
        # Jobs never see the copy: the node's own TMPDIR is mounted over this one afterwards.
        copy = f"{TMPDIR}/{os.uname().nodename}.{os.path.basename(path)}"
        _write(copy, text)
        kernel.mount(copy, path, flags=kernel.BIND)


def _set_up_node(plan: Message, node: Message) -> None:
    kernel.unshare("mount, UTS and IPC", kernel.MOUNT | kernel.UTS | kernel.IPC)
    socket.sethostname(node["name"])
    inert = kernel.NO_SUID_DEV | kernel.NO_EXEC
    kernel.mount("proc", "/proc", "proc", inert | kernel.access_time_flags("/proc"))
    kernel.mount("sysfs", "/sys", "sysfs", kernel.READ_ONLY | inert | kernel.access_time_flags("/sys"))
    with open("/proc/sys/kernel/random/uuid") as fresh:
        files = {**system.etc_files(plan, node), "/proc/sys/kernel/random/boot_id": fresh.read()}
    for path, text in files.items():
        _overlay(path, text)
    for path in (SHM, TMPDIR, *_private(plan)):
        kernel.mount("tmpfs", path, "tmpfs", kernel.NO_SUID_DEV, f"mode=1777,size={plan['storage']}")
    system.run_batch("ip", system.address_commands(plan, node))
    if not plan["root"]:
        _become(UID)  # here, and not for each command, because CMA works only within one user namespace


class _NamespaceAgent(Agent):
    def do_expose(self, message: Message, data: bytes) -> None:
        """Link entries of the host's /tmp into this node's."""
        for path in message["paths"]:
            with suppress(FileExistsError):
                os.symlink(HOST_TMP + path, path)


def _run_node(plan: Message, node: Message, network: int, connection: int) -> None:
    agent = _NamespaceAgent(connection, connection)
    try:
        kernel.enter(network, kernel.NET)
        os.set_inheritable(connection, False)
        # Close what was inherited for the other nodes, so that each link ends when its own agent does.
        os.closerange(3, connection)
        os.closerange(connection + 1, max(network, *plan["connections"]) + len(plan["nodes"]) + 2)
        _set_up_node(plan, node)
        agent.listen(node["name"])
        agent.send("reply")
        agent.serve()
    except OSError as error:
        agent.send("failed", text=str(error))


def _run_hub(plan: Message) -> None:
    _make_run(plan)
    networks = _wire(plan)
    own = kernel.namespace("pid")
    for node, network, connection in zip(plan["nodes"], networks, plan["connections"], strict=True):
        # The next child is process 1 of a new pid namespace. The hub then goes back to its own, for the next.
        kernel.unshare("pid", kernel.PID)
        if not os.fork():
            _run_node(plan, node, network, connection)
            return
        kernel.enter(own, kernel.PID)
        os.close(connection)
    sys.stdin.read()


def main() -> None:
    plan = json.loads(sys.stdin.readline())
    try:
        _become(0)
        kernel.unshare("mount and pid", kernel.MOUNT | kernel.PID)
        kernel.mount("none", "/", flags=kernel.RECURSIVE | kernel.PRIVATE)
        if os.fork():
            for connection in plan["connections"]:
                os.close(connection)
            os.wait()
        else:
            _run_hub(plan)
    except OSError as error:
        with suppress(OSError):
            Agent(-1, plan["connections"][-1]).send("failed", text=str(error))
        sys.stdin.read()  # stay, or the harness might report a dead node before it reads the real cause
    os._exit(0)
