"""A root for confined nodes, which shows only the system and what the harness asks for, all read-only.

The hub builds it, and keeps its own view of the host. What it mounts there later reaches the nodes too. Jobs
run in a user namespace below the one that owns these mounts, so they can neither remove nor change them.
"""

from __future__ import annotations

import glob
import os

from . import BASE, HOST_TMP, PRIVATE, SHM, TMPDIR, kernel

NEW_ROOT = "/run/confined"

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib*", "/nix/store", "/gnu/store", "/run/current-system")
# The rest of /etc may hold passwords and keys.
_OF_ETC = """alternatives ld.so.* protocols services localtime os-release debian_version python3* gdb terminfo
    openmpi* mpich* pmix* libibverbs.d hosts hostname nsswitch.conf passwd group"""
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
_DEVICE_LINKS = {
    "ptmx": "pts/ptmx",
    "fd": "/proc/self/fd",
    "stdin": "fd/0",
    "stdout": "fd/1",
    "stderr": "fd/2",
}
# If the user is the host's root, file permissions alone would let jobs write to these.
_OF_THE_MACHINE = (
    "sys",
    "sysrq-trigger",
    "irq",
    "bus",
    "fs",
    "acpi",
    "scsi",
    "driver",
    "dynamic_debug",
    "mtrr",
)
_MOST_LINKS = 40


class Root:
    def __init__(self) -> None:
        self._shown: list[str] = []
        os.mkdir(NEW_ROOT)
        kernel.mount("tmpfs", NEW_ROOT, "tmpfs", kernel.NO_SUID_DEV, "mode=755")
        kernel.mount("none", NEW_ROOT, flags=kernel.SHARED)
        for path in ("/proc", "/sys", "/dev/pts", SHM, TMPDIR, BASE, *PRIVATE):
            os.makedirs(NEW_ROOT + path)
        for name in _DEVICES:
            self._mount(f"/dev/{name}", f"{NEW_ROOT}/dev/{name}")
        for name, target in _DEVICE_LINKS.items():
            os.symlink(target, f"{NEW_ROOT}/dev/{name}")
        for pattern in (*_SYSTEM, *(f"/etc/{name}" for name in _OF_ETC.split())):
            for path in glob.glob(pattern):
                self.show(path)

    def show(self, path: str, links: int = 0) -> None:
        """Make a file or a directory of the host's readable, with the symbolic links that lead to it."""
        here, parts = "/", [part for part in path.split("/") if part]
        while parts:
            here = os.path.normpath(os.path.join(here, parts.pop(0)))
            if os.path.islink(here) and links < _MOST_LINKS:
                target = os.readlink(here)
                if (copy := self._place_for(here)) and not os.path.lexists(copy):
                    os.symlink(target, copy)
                self.show(os.path.join(os.path.dirname(here), target, *parts), links + 1)
                return
        if (os.path.isdir(here) or os.path.isfile(here)) and (copy := self._place_for(here)):
            self._mount(here, copy)
            self._shown.append(here)

    def _place_for(self, path: str) -> str | None:
        """Prepare the place of a path in the new root, unless it is there already."""
        if _is_within(path, [*self._shown, "/proc", "/sys", "/dev"]):
            return None
        place = NEW_ROOT + (HOST_TMP if _is_within(path, PRIVATE) else "") + path
        os.makedirs(os.path.dirname(place), exist_ok=True)
        return place

    def _mount(self, path: str, place: str) -> None:
        if os.path.isdir(path):
            os.makedirs(place, exist_ok=True)
        else:
            os.close(os.open(place, os.O_CREAT | os.O_WRONLY))
        kernel.mount_read_only(path, place)


def _is_within(path: str, directories: list[str] | tuple[str, ...]) -> bool:
    return any(f"{path}/".startswith(f"{directory}/") for directory in directories)


def distrust_links() -> None:
    """The harness reads the shared directory through the hub's mount. No job's link may lead it elsewhere."""
    kernel.set_mount_attributes(BASE, add=kernel.NO_LINKS)


def enter() -> None:
    """Move a node that has its own mount namespace, /proc and /sys into the new root."""
    kernel.mount("none", NEW_ROOT, flags=kernel.RECURSIVE | kernel.FOLLOWER)
    kernel.set_mount_attributes(BASE, remove=kernel.NO_LINKS)
    for path in (BASE, "/proc", "/sys"):
        kernel.mount(path, NEW_ROOT + path, flags=kernel.BIND)
    kernel.mount("devpts", f"{NEW_ROOT}/dev/pts", "devpts", options="ptmxmode=666")
    os.chdir(NEW_ROOT)
    kernel.make_root_of_working_directory()


def seal() -> None:
    """Take away the writing that the node's set-up needed."""
    kernel.set_mount_attributes("/", add=kernel.READ_ONLY)
    for path in filter(os.path.exists, (f"/proc/{name}" for name in _OF_THE_MACHINE)):
        kernel.mount_read_only(path, path)
