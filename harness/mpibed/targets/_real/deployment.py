"""Puts a real Open MPI on the nodes of one attempt, through the environment alone.

All of it is reached through links in one directory under `nodes.root`, because LD_PRELOAD, the compiler
wrappers and the launcher all split paths at spaces, and the user's cache may have some.
"""

import hashlib
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from packaging.version import Version

from mpibed.backends.base import Environment, File, Nodes
from mpibed.backends.base.wheels import install_wheels
from mpibed.support.paths import bundled
from mpibed.support.store import cached, first_damage
from mpibed.targets._real.probed import ProbedDeployment

# This mpi4py finds its library at run time, so one copy serves every release.
_WHEELS = ("mpi4py==4.1.2", "numpy>=2,<3")

# These go at the top of the installation's parameter file, so that its own settings and the case's win.
_PARAMETERS_FILE = "openmpi-mca-params.conf"
_PARAMETERS = b"""\
# Open MPI cannot see that the nodes share a few cores.
mpi_yield_when_idle = 1
opal_warn_on_missing_libcuda = 0
"""
_LOOPBACK_PARAMETERS = b"btl_tcp_if_include = lo\n"
_EXCLUDES_INTERFACES = re.compile(rb"^\s*btl_tcp_if_exclude\s*=", re.MULTILINE)

# mpi4py's module asks for the library by the name that releases 3 to 5 give it.
_MPI4PY_SONAME = "libmpi.so.40"

_PYTHON = """\
#!/bin/sh
export MPI4PY_MPIABI=openmpi MPI4PY_LIBMPI={library}
export LD_LIBRARY_PATH={alias}:${{LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}}{libraries}
export PYTHONPATH=${{PYTHONPATH:+$PYTHONPATH:}}{wheels}
exec {python} "$@"
"""

# An installed release lacks these names, which differ from the C wrappers' only in case.
_CXX_ALIASES = {"mpiCC": "mpicxx", "oshCC": "oshcxx", "shmemCC": "shmemcxx"}

_COMPILE = """
command -v gcc >/dev/null || { echo "gcc is not installed; real releases need it" >&2; exit 1; }
cd "$1" && for source in *.c; do
    gcc -O2 -shared -fPIC "$source" -o "${source%.c}.so" -ldl -pthread || exit
done
"""


class Installation(NamedTuple):
    """An Open MPI as the nodes see it."""

    version: Version
    programs: Mapping[str, PurePosixPath]  # by their names on PATH
    library: PurePosixPath
    environment: Environment
    preload: tuple[str, ...] = ()  # libraries to preload, besides those that every installation gets
    parameters: Mapping[str, bytes] = {}  # its own parameter files, by name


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
        self._alias = _directory(nodes) / "lib" / _MPI4PY_SONAME
        self.path = [self._programs]

        libraries = link_into_nodes(nodes, preload_libraries(nodes), "preload")
        wanted = {
            "loopback": self._loopback,
            "bootid": not self._loopback,  # UCX uses loopback only between ranks of one host
            "affinity": True,
            "fabric": True,
            "probe": facts,
            "calls": facts,
        }
        names = [*(name for name, needed in wanted.items() if needed), *installation.preload]
        self._preload = ":".join(f"{libraries}/{name}.so" for name in names)
        self._write_files()
        self._link_programs()

    def _write_files(self) -> None:
        nodes, library, programs = self._nodes, self._installation.library, self._installation.programs
        values = {
            "library": library,
            "alias": self._alias.parent,
            "libraries": library.parent,
            "wheels": nodes.share(install_wheels(nodes.python, "mpi4py", _WHEELS)),
            "python": nodes.python.executable,
        }
        python = _PYTHON.format_map({name: shlex.quote(str(value)) for name, value in values.items()})
        scripts = {"python": python, "python3": python} | {
            alias: f'#!/bin/sh\nexec {shlex.quote(str(self._programs / wrapper))} "$@"\n'
            for alias, wrapper in _CXX_ALIASES.items()
            if wrapper in programs and alias not in programs
        }
        files = {
            self._programs / name: File(text.encode(), executable=True) for name, text in scripts.items()
        }
        nodes.put(
            files | {self._settings / name: File(data) for name, data in self._settings_files().items()}
        )

    def _settings_files(self) -> dict[str, bytes]:
        own = self._installation.parameters.get(_PARAMETERS_FILE, b"")
        # btl/tcp refuses to have both a list to include and one to exclude.
        loopback = _LOOPBACK_PARAMETERS if self._loopback and not _EXCLUDES_INTERFACES.search(own) else b""
        return {
            **self._installation.parameters,
            _PARAMETERS_FILE: _PARAMETERS + loopback + own,
            "openmpi-default-hostfile": b"",  # 4.x's sequential mapper opens it
        }

    def _link_programs(self) -> None:
        programs = self._installation.programs
        plain = [str(path) for name, path in programs.items() if path.name == name]
        renamed = {self._programs / name: path for name, path in programs.items() if path.name != name}
        renamed[self._alias] = self._installation.library
        commands = [
            ["mkdir", str(self._alias.parent)],
            ["ln", "-s", *plain, str(self._programs)],
            *(["ln", "-s", str(path), str(link)] for link, path in renamed.items()),
        ]
        self._nodes.set_up("link Open MPI's programs", ["sh", "-c", " && ".join(map(shlex.join, commands))])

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


def preload_libraries(nodes: Nodes) -> Path:
    """Return a host directory with the libraries of `images/preload`.

    They are built with the nodes' own compiler, once for each C library and processor.
    """
    sources = {path.name: path.read_bytes() for path in sorted((bundled("images") / "preload").glob("*.c"))}
    libc = nodes.set_up("find glibc", ["getconf", "GNU_LIBC_VERSION"])
    digest = hashlib.sha256(b"".join([libc.encode(), *sources.values()])).hexdigest()[:12]

    def build(directory: Path) -> None:
        scratch = nodes.root / "preload-build"
        nodes.put({scratch / name: File(text) for name, text in sources.items()})
        nodes.set_up("compile the preload libraries", ["sh", "-c", _COMPILE, "sh", str(scratch)])
        for library in nodes.get(scratch).glob("*.so"):
            shutil.copy(library, directory)

    def damage(directory: Path) -> str | None:
        return first_damage((directory / name).with_suffix(".so") for name in sources if name.endswith(".c"))

    return cached(f"openmpi/preload-{digest}-{nodes.python.machine}", "the preload libraries", build, damage)
