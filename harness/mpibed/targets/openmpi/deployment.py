"""Puts a real Open MPI on the nodes of one attempt, through the environment alone.

All of it is reached through links in one directory under `nodes.root`, because LD_PRELOAD, the compiler
wrappers and the launcher all split paths at spaces, and the user's cache may have some.
"""

import re
import shlex
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from packaging.version import Version

from mpibed.backends.base import Environment, File, Nodes
from mpibed.targets.openmpi.preload import preload_libraries
from mpibed.targets.openmpi.probed import ProbedDeployment
from mpibed.wheels import install_wheels

# This mpi4py finds its library at run time, so one copy serves every release.
_WHEELS = ("mpi4py==4.1.2", "numpy>=2,<3")

# These replace the packager's file, the weakest source of all, so that any setting of the case's wins.
_PARAMETERS = """\
# Open MPI cannot see that the nodes share a few cores.
mpi_yield_when_idle = 1
opal_warn_on_missing_libcuda = 0
"""
_LOOPBACK_PARAMETERS = "btl_tcp_if_include = lo\n"

# Only Open MPI's own programs go on PATH: a prefix such as /usr also holds `ssh` and `python`.
_LINK_PROGRAMS = """
cd "$1" || exit
destination=$2
set --
for name in mpi* ompi* orte* prte* pmix_info ucx_info fi_info hwloc-* lstopo*; do
    [ -e "$name" ] && set -- "$@" "$PWD/$name"
done
ln -s "$@" "$destination"
"""

_PYTHON = """\
#!/bin/sh
export MPI4PY_MPIABI=openmpi MPI4PY_LIBMPI={library}
export LD_LIBRARY_PATH=${{LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}}{libraries}
export PYTHONPATH=${{PYTHONPATH:+$PYTHONPATH:}}{wheels}
exec {python} "$@"
"""


class Installation(NamedTuple):
    """An Open MPI as the nodes see it."""

    version: Version
    programs: PurePosixPath
    library: PurePosixPath
    environment: Environment
    preload: tuple[str, ...] = ()  # what it needs besides the libraries that all do


def _directory(nodes: Nodes) -> PurePosixPath:
    return nodes.root / "openmpi"


def link_into_nodes(nodes: Nodes, directory: Path, name: str) -> PurePosixPath:
    """Share a host directory, and return a path to it that has no spaces."""
    link = _directory(nodes) / name
    script = 'mkdir -p "${2%/*}" && ln -s "$1" "$2"'
    nodes.set_up(f"link {directory}", ["sh", "-c", script, "sh", str(nodes.share(directory)), str(link)])
    return link


class RealDeployment(ProbedDeployment):
    def __init__(self, installation: Installation, nodes: Nodes, *, facts: bool) -> None:
        super().__init__(nodes, installation.version)
        self._installation = installation
        self._loopback = nodes.sent() is None
        self._programs = _directory(nodes) / "bin"
        self._settings = _directory(nodes) / "etc"
        self.path = [self._programs]

        libraries = link_into_nodes(nodes, preload_libraries(nodes), "preload")
        wanted = {
            "loopback": self._loopback,
            "affinity": True,
            "fabric": True,
            "probe": facts,
            "calls": facts,
        }
        names = [*(name for name, needed in wanted.items() if needed), *installation.preload]
        self._preload = ":".join(f"{libraries}/{name}.so" for name in names)
        self._write_files()
        arguments = [str(installation.programs), str(self._programs)]
        nodes.set_up("link Open MPI's programs", ["sh", "-c", _LINK_PROGRAMS, "sh", *arguments])

    def _write_files(self) -> None:
        nodes, library = self._nodes, self._installation.library
        values = {
            "library": library,
            "libraries": library.parent,
            "wheels": nodes.share(install_wheels(nodes.python, "mpi4py", _WHEELS)),
            "python": nodes.python.executable,
        }
        script = _PYTHON.format_map({name: shlex.quote(str(value)) for name, value in values.items()})
        parameters = _PARAMETERS + (_LOOPBACK_PARAMETERS if self._loopback else "")
        files = {
            self._programs / name: File(script.encode(), executable=True) for name in ("python", "python3")
        }
        files[self._settings / "openmpi-mca-params.conf"] = File(parameters.encode())
        files[self._settings / "openmpi-default-hostfile"] = File(b"")  # 4.x's sequential mapper opens it
        nodes.put(files)

    def environment(self, node: str) -> Environment:
        topology = next(each.topology for each in self._nodes.cluster.nodes if each.name == node)
        loopback = {"MPIBED_HOSTNAME": node, "UCX_NET_DEVICES": "lo", "FI_TCP_IFACE": "lo"}
        return {
            **self._installation.environment,
            **(loopback if self._loopback else {}),
            "OPAL_SYSCONFDIR": str(self._settings),
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "LD_PRELOAD": self._preload,
            "HWLOC_THISSYSTEM": "1",
            "MPIBED_CPUS": ",".join(map(str, sorted(topology.cpus))),
            "MPIBED_PCI": ",".join(f"{device.name}={device.pci}" for device in topology.devices),
        }

    def components(self) -> frozenset[str]:
        """Return the names, such as coll/han, of the components that load."""
        environment = self.environment(self._nodes.cluster.nodes[0].name)
        settings = [f"{name}={value}" for name, value in environment.items()]
        ompi_info = ["env", *settings, str(self._programs / "ompi_info"), "--parsable"]
        report = self._nodes.set_up("run ompi_info", ompi_info)
        return frozenset("/".join(names) for names in re.findall(r"^mca:(\w+):(\w+):version:", report, re.M))
