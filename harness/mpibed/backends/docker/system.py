"""Nodes that are not made of the node image alone: those of a user's image, and those with the host's system.

A build on the host was linked to the host's libraries, and its wrappers call the host's compilers. So such
nodes get all of the host's /usr, and the build's own directories, each read-only and at its own path.

Neither kind can be relied on for Python or iproute2. Their agent runs from the toolbox; see `agent.toolbox`.
"""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from docker import DockerClient

from mpibed.backends.base import HOST_PYTHON, NodeSystem, agent
from mpibed.backends.docker import engine
from mpibed.support.errors import Skip

HOST_INTERPRETER = HOST_PYTHON._replace(executable=os.path.realpath(sys.executable))

_HOST_SYSTEM = ("/usr", "/etc/alternatives", "/etc/ld.so.cache")
_LINKS_INTO_USR = ("/bin", "/sbin", "/lib", "/lib64")
# A directory of the host's that holds one of these would hide it, so its other entries are mounted instead.
_NODES_OWN = tuple(
    map(Path, ("/opt/agent", "/opt/mpibed", agent.INSTALLS_WRITABLE, agent.BASE, agent.TMPDIR, "/etc/hosts"))
)
_IN_MEMORY = tuple(map(Path, ("/tmp", "/var/tmp", agent.SHM)))


class Makeup(NamedTuple):
    """What a pool's containers are made of. The defaults are those of the node image."""

    system: NodeSystem = NodeSystem()
    toolbox: PurePosixPath | None = None
    mounts: tuple[Path, ...] = ()
    variables: Mapping[str, str] = {}  # the image's ENV


def makeup_of(client: DockerClient, system: NodeSystem, toolbox: PurePosixPath) -> Makeup:
    if system.image:
        with engine.doing(f"look up the image {system.image}"):
            settings = (client.images.get(system.image).attrs.get("Config") or {}).get("Env") or []
        return Makeup(system, toolbox, variables=dict(each.partition("=")[::2] for each in settings))
    if client.api.base_url != "http+docker://localhost":  # the SDK's name for any Unix socket
        raise Skip("a build on this host cannot be mounted by a remote Docker engine. Put it in an image")
    if not Path("/lib").resolve().is_relative_to("/usr"):
        raise Skip("on docker, a build on the host needs a system that is all in /usr. Put it in an image")
    wanted = [*map(Path, _HOST_SYSTEM), Path(HOST_INTERPRETER.executable).parent.parent]
    wanted += [Path(sys.base_prefix), *system.host_directories]
    paths = {path for path in _mountable(wanted) if not any(map(path.is_relative_to, _LINKS_INTO_USR))}
    return Makeup(system, toolbox, tuple(sorted(path for path in paths if paths.isdisjoint(path.parents))))


def _mountable(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        if path in _IN_MEMORY or any(path in own.parents for own in _NODES_OWN):
            if len(path.parts) > 1:
                yield from _mountable(path.iterdir())
        elif (os.path.isdir(path) or os.path.isfile(path)) and path not in _NODES_OWN:
            yield path
