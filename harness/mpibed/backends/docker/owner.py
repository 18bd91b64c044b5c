"""Labels that say whose a Docker resource is, and the removal of those whose owner has died.

An engine may serve many users and machines. A resource is touched only if it was made by this user on this
machine, where process ids mean the same, and the process that made it is gone.
"""

import hashlib
import os
import shutil
import socket
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from docker import DockerClient
from docker.errors import APIError

USER_LABEL = "mpibed.user"
PROCESS_LABEL = "mpibed.process"
CACHE_LABEL = "mpibed.cache"


def user() -> str:
    """Identify this user on this machine."""
    parts = [socket.gethostname(), str(os.getuid())]
    with suppress(OSError):
        parts.append(os.readlink("/proc/self/ns/pid"))
        parts.append(Path("/etc/machine-id").read_text())
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def _process(pid: int) -> str | None:
    """Identify a living process. Where /proc gives its start time, a reused id does not fool this."""
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, PermissionError):
        return None
    try:
        state, *fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return str(pid)
    start_time = int(fields[18])  # field 22 of proc_pid_stat(5)
    return None if state == b"Z" else f"{pid}@{start_time}"


def labels() -> dict[str, str]:
    """Label what lives no longer than this process."""
    return {USER_LABEL: user(), PROCESS_LABEL: str(_process(os.getpid()))}


def cache_labels() -> dict[str, str]:
    """Label what is kept from run to run. Containers inherit an image's labels, hence another key."""
    return {CACHE_LABEL: user()}


def directory_prefix() -> str:
    """Return the prefix for a temporary directory. A directory has no labels, so its name tells its owner."""
    return f"mpibed-{user()}-{_process(os.getpid())}-"


def _abandoned(found: dict[str, str]) -> bool:
    return _is_dead(found.get(PROCESS_LABEL, ""))


def _is_dead(process: str) -> bool:
    pid = process.partition("@")[0]
    return pid.isdigit() and _process(int(pid)) != process


def _remove(kind: str, names: Iterable[str], remove: Callable[[str], object]) -> list[str]:
    removed = []
    for name in names:
        # Another sweep was first, or it is in use.
        with suppress(APIError, FileNotFoundError, PermissionError):
            remove(name)
            removed.append(f"{kind} {name}")
    return removed


def sweep(client: DockerClient) -> list[str]:
    """Remove what dead runs left, and name it."""
    api, mine = client.api, {"label": f"{USER_LABEL}={user()}"}
    containers = [
        each["Id"][:12] for each in api.containers(all=True, filters=mine) if _abandoned(each["Labels"])
    ]
    networks = [each["Name"] for each in api.networks(filters=mine) if _abandoned(each["Labels"])]
    volumes = [
        each["Name"] for each in api.volumes(filters=mine)["Volumes"] or () if _abandoned(each["Labels"])
    ]
    copies = Path(tempfile.gettempdir()).glob(f"mpibed-{user()}-*-*")
    directories = [str(path) for path in copies if _is_dead(path.name.split("-")[2])]
    return [
        *_remove("directory", directories, shutil.rmtree),
        *_remove("container", containers, partial(api.remove_container, force=True)),
        *_remove("network", networks, api.remove_network),
        *_remove("volume", volumes, api.remove_volume),
    ]


def has_live_runs(client: DockerClient) -> bool:
    networks = client.api.networks(filters={"label": f"{USER_LABEL}={user()}"})
    return any(not _abandoned(each["Labels"]) for each in networks)


def remove_caches(client: DockerClient) -> list[str]:
    """Remove this user's installs and node images, and name them. The engine keeps any that are in use."""
    api, mine = client.api, {"label": f"{CACHE_LABEL}={user()}"}
    volumes = [each["Name"] for each in api.volumes(filters=mine)["Volumes"] or ()]
    images = [tag for each in api.images(filters=mine) for tag in each["RepoTags"] or ()]
    return [*_remove("volume", volumes, api.remove_volume), *_remove("image", images, api.remove_image)]
