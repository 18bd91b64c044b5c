"""Open MPI's part of a deployment: its parameter files and its components."""

import re
from pathlib import PurePosixPath

from packaging.version import Version

from mpibed.backends.base import Environment, Nodes
from mpibed.targets._real import fabrics
from mpibed.targets._real.deployment import RealDeployment
from mpibed.targets._real.installation import Installation, directory_of

PARAMETER_FILES = ("openmpi-mca-params.conf", "openmpi-mca-params-override.conf")

# These go at the top of the installation's parameter file, so that its own settings and the case's win.
_PARAMETERS_FILE = PARAMETER_FILES[0]
_PARAMETERS = b"""\
# Open MPI cannot see that the nodes share a few cores.
mpi_yield_when_idle = 1
opal_warn_on_missing_libcuda = 0
"""
_LOOPBACK_PARAMETERS = b"btl_tcp_if_include = lo\n"
_EXCLUDES_INTERFACES = re.compile(rb"^\s*btl_tcp_if_exclude\s*=", re.MULTILINE)


class OpenMpiDeployment(RealDeployment):
    soname = "libmpi.so.40"
    mpirun = "mpirun --allow-run-as-root --oversubscribe --bind-to none -n 2"
    first_with_hwloc_2 = Version("4.0.0a1")
    time_limit = re.compile(
        r"The user-provided time limit for job execution has been reached(:\s+Timeout: (?P<seconds>\d+))?"
    )

    def __init__(self, installation: Installation, nodes: Nodes, *, facts: bool) -> None:
        has_fabric = fabrics.first_fabric_nic(nodes.cluster)
        self._fabric = fabrics.Fabric(nodes.cluster, directory_of(nodes) / "fabric") if has_fabric else None
        super().__init__(installation, nodes, facts=facts)
        if self._fabric:
            self._fabric.put(nodes)

    def _libraries(self, *, facts: bool) -> list[str]:
        return [
            *(fabrics.LIBRARIES if self._fabric else ()),
            "fabric",
            *(["probe", "calls"] if facts else []),
        ]

    def _files(self) -> dict[PurePosixPath, bytes]:
        own = self._installation.parameters.get(_PARAMETERS_FILE, b"")
        # btl/tcp refuses to have both a list to include and one to exclude.
        loopback = _LOOPBACK_PARAMETERS if self._loopback and not _EXCLUDES_INTERFACES.search(own) else b""
        settings = {
            **self._installation.parameters,
            _PARAMETERS_FILE: _PARAMETERS + loopback + own,
            "openmpi-default-hostfile": b"",  # 4.x's sequential mapper opens it
        }
        return super()._files() | {self._directory / "etc" / name: data for name, data in settings.items()}

    def environment(self, node: str) -> Environment:
        return super().environment(node) | {
            **({"MPIBED_FABRIC": str(self._fabric.directory)} if self._fabric else {}),
            "OPAL_SYSCONFDIR": str(self._directory / "etc"),
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        }

    def components(self) -> frozenset[str]:
        environment = self.environment(self._nodes.cluster.nodes[0].name)
        settings = [f"{name}={value}" for name, value in environment.items()]
        ompi_info = ["env", *settings, str(self._programs / "ompi_info"), "--parsable"]
        report = self._nodes.set_up("run ompi_info", ompi_info)
        return frozenset("/".join(names) for names in re.findall(r"^mca:(\w+):(\w+):version:", report, re.M))
