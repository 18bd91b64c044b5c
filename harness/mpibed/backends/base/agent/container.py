"""The agent of a container, which serves one case after another and forgets each."""

from __future__ import annotations

import compileall
import fcntl
import os
import re
import shutil
import site
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress

from . import BASE, INSTALLS, INSTALLS_WRITABLE, SHM, TMPDIR, UID, kernel, system, toolbox
from .carrier import Carrier
from .server import Agent
from .wire import Message

_IPC_RMID = 0
# Wherever an ordinary user can leave something. A container that ran a case as root is not used again.
_WRITABLE = (SHM, TMPDIR, "/tmp", "/var/tmp", "/run/lock", "/dev/mqueue")


def _empty(directory: str, mounts: Sequence[str] = ()) -> None:
    if not os.path.isdir(directory) or directory in mounts:
        return
    for entry in os.scandir(directory):
        if any(f"{mount}/".startswith(f"{entry.path}/") for mount in mounts):
            _empty(entry.path, mounts)
        elif entry.is_dir(follow_symlinks=False):
            shutil.rmtree(entry.path)
        else:
            os.unlink(entry.path)


def _open_way_to(mount: str) -> None:
    """Let the nodes' user reach a mount under a private directory of the image, such as /root."""
    while (mount := os.path.dirname(mount)) != "/":
        os.chmod(mount, os.stat(mount).st_mode | 0o055)


def _remove_system_v_objects() -> None:
    os.seteuid(UID)  # only their owner may, since a container's root lacks CAP_SYS_ADMIN
    try:
        for kind in ("shm", "sem", "msg"):
            with open(f"/proc/sysvipc/{kind}") as table:
                for row in table.readlines()[1:]:
                    kernel.call("remove a System V object", f"{kind}ctl", int(row.split()[1]), _IPC_RMID, 0)
    finally:
        os.seteuid(0)


def _has_connections() -> bool:
    """A connection that a fault has cut outlives its process, and keeps its port."""
    with open("/proc/net/sockstat") as file:
        counts = next(line for line in file if line.startswith("TCP:")).split()
    with suppress(FileNotFoundError), open("/proc/net/sockstat6") as file:
        counts += next(line for line in file if line.startswith("TCP6:")).split()
    return any(counts[index + 1] != "0" for index, word in enumerate(counts) if word == "inuse")


def _plain_files(directory: str) -> Iterator[str]:
    for parent, _, names in os.walk(directory):
        paths = (os.path.join(parent, name) for name in names)
        yield from (path for path in paths if os.path.isfile(path))


class ContainerAgent(Agent):
    def __init__(self) -> None:
        super().__init__(0, 1)
        self._wiring: list[Message] | None = None
        self._lock: int | None = None

    def do_hello(self, message: Message, data: bytes) -> Message:
        """Take over the network, and describe this Python."""
        self._carrier = Carrier(message["address"])
        self._mounts = message["mounts"]  # of the host's directories
        for mount in self._mounts:
            _open_way_to(mount)
        with open("/etc/resolv.conf", "w"):  # emptied, so that no node asks Docker's name server
            pass
        return {"executable": sys.executable, "version": sys.version_info[:2], "machine": os.uname().machine}

    def do_prepare(self, message: Message, data: bytes) -> None:
        """Make the cluster's shared directories afresh. One node does this, before any begins."""
        _empty(BASE)
        system.make_shared_directories(message["plan"], 0 if message["plan"]["root"] else UID)

    def do_begin(self, message: Message, data: bytes) -> None:
        plan = message["plan"]
        node = plan["nodes"][message["index"]]
        # New NICs have learnt no neighbours.
        if plan["nodes"] != self._wiring or node["arp"] == "dynamic":
            self._wire(plan, node)
        self.login.uid = None if plan["root"] else UID
        self.listen(plan, node)

    def do_end(self, message: Message, data: bytes) -> Message:
        """Say whether the container is as good as new."""
        was_faulty = bool(self.conditions and self.conditions.was_faulty)
        self.do_kill(message, data)
        self.stop_listening()
        self.forget_commands()
        for directory in _WRITABLE:
            _empty(directory, self._mounts)
        _remove_system_v_objects()
        if was_faulty:  # or the next case's connections would start from what the faults have taught TCP
            system.run_batch("ip", ["tcp_metrics flush all"])
        return {"clean": not (was_faulty and _has_connections())}

    def do_put(self, message: Message, data: bytes) -> None:
        start = 0
        for path, size, executable in message["files"]:
            self._make_directory(os.path.dirname(path))
            with open(path, "wb") as file:
                file.write(data[start : start + size])
            os.chmod(path, 0o755 if executable else 0o644)
            self.login.hand_over(path)
            start += size

    def do_get(self, message: Message, data: bytes) -> Message:
        files, contents = [], []
        for path in _plain_files(message["directory"]):
            with suppress(FileNotFoundError), open(path, "rb") as file:  # the job may still be running
                contents.append(file.read())
                files.append((path, len(contents[-1])))
        return {"files": files, "data": b"".join(contents)}

    def do_claim(self, message: Message, data: bytes) -> Message:
        """Say whether an install is there. If not, hold its lock until `publish`, or until this node dies."""
        path = f"{INSTALLS_WRITABLE}/{message['key']}"
        self._lock = os.open(f"{path}.lock", os.O_CREAT | os.O_RDWR)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        if os.path.isdir(path):
            os.close(self._lock)
            return {"upload_to": None}
        shutil.rmtree(f"{path}.partial", ignore_errors=True)
        os.mkdir(f"{path}.partial")
        return {"upload_to": f"{path}.partial"}

    def do_publish(self, message: Message, data: bytes) -> None:
        assert self._lock is not None
        path, seen = f"{INSTALLS_WRITABLE}/{message['key']}", f"{INSTALLS}/{message['key']}"
        # Jobs cannot write there, and would otherwise compile every module at every start.
        compileall.compile_dir(f"{path}.partial", ddir=seen, quiet=2, rx=re.compile("/tests/"))
        os.rename(f"{path}.partial", path)
        os.close(self._lock)

    def do_make_toolbox(self, message: Message, data: bytes) -> None:
        """Fill an install that was claimed."""
        toolbox.make(f"{INSTALLS_WRITABLE}/{message['key']}.partial", f"{INSTALLS}/{message['key']}")

    def do_add_packages(self, message: Message, data: bytes) -> None:
        """Let this node's Python import what is in a directory."""
        packages = site.getsitepackages()[0]
        os.makedirs(packages, exist_ok=True)
        with open(f"{packages}/mpibed.pth", "w") as file:
            print(message["directory"], file=file)

    def _wire(self, plan: Message, node: Message) -> None:
        self._carrier.wire(plan, node)
        self._wiring = plan["nodes"]
        for path, text in system.etc_files(plan, node).items():
            if os.path.islink(path):  # it may lead into a read-only /usr, or nowhere
                os.unlink(path)
            with open(path, "w") as file:
                file.write(text)

    def _make_directory(self, path: str) -> None:
        if not os.path.isdir(path):
            self._make_directory(os.path.dirname(path))
            os.mkdir(path)
            self.login.hand_over(path)


def main() -> None:
    ContainerAgent().serve()
