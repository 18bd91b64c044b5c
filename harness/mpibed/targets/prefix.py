"""`openmpi:PREFIX`, `mpich:PREFIX` and `system`: installations that are already on the host."""

import shutil
import sys
import threading
from pathlib import Path

from packaging.version import Version

from mpibed.backends.base import Backend, Nodes, NodeSystem
from mpibed.cluster import Cluster
from mpibed.support.errors import TestbedError
from mpibed.support.families import TITLES, FamilyName
from mpibed.targets._real.host_build import HostBuild
from mpibed.targets._real.host_families import MpichBuild, OpenMpiBuild
from mpibed.targets._real.installation import Installation
from mpibed.targets._real.target import RealTarget
from mpibed.targets._real.versions import NoAnswer
from mpibed.targets.base import Target

_SYSTEM = "system"
_BUILDS: dict[str, type[HostBuild]] = {"openmpi": OpenMpiBuild, "mpich": MpichBuild}
_FORMS = {
    "openmpi:PREFIX": "a build of your own",
    "mpich:PREFIX": "the same for MPICH",
    _SYSTEM: "the MPI whose mpirun is on PATH",
}


class Prefix(RealTarget):
    forms = _FORMS

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._inspected: HostBuild | None = None
        self._lock = threading.Lock()

    @classmethod
    def parse(cls, name: str) -> list[Target] | None:
        family, _, prefix = name.partition(":")
        if family in _BUILDS and prefix:
            return [cls(f"{family}:{Path(prefix).expanduser().absolute()}")]
        return [cls(name)] if name == _SYSTEM else None

    def _build(self) -> HostBuild:
        """Look at the installation again if it has been rebuilt since the last time."""
        with self._lock:
            if not (self._inspected and self._inspected.is_current()):
                self._inspected = self._inspect()
            return self._inspected

    def _inspect(self) -> HostBuild:
        family, _, prefix = self.name.partition(":")
        kind, programs = (_BUILDS[family], Path(prefix, "bin")) if prefix else _system_programs()
        if not (programs / kind.reporter).exists():
            others = [name for name, other in _BUILDS.items() if (programs / other.reporter).exists()]
            advice = f"Use {others[0]}:{programs.parent}" if others else "Name the folder that holds bin"
            raise TestbedError(
                f"{self.name} holds no {TITLES[kind.family]}: it has no bin/{kind.reporter}. {advice}"
            )
        try:
            return kind(programs)
        except NoAnswer as error:
            raise TestbedError(f"{self.name} is not a working {TITLES[kind.family]}: {error}") from None

    def identify(self) -> tuple[FamilyName, Version]:
        build = self._build()
        return build.family, build.version

    def backend_refusal(self, backend: Backend, cluster: Cluster) -> str | None:
        if not backend.host_files and sys.platform != "linux":
            return f"{self.name} is not built for Linux, which '{backend.name}' nodes run"
        return super().backend_refusal(backend, cluster)

    def node_system(self) -> NodeSystem:
        return NodeSystem(host_directories=tuple(self._build().directories))

    def install(self, nodes: Nodes) -> Installation:
        build = self._build()
        if build.damage:
            raise TestbedError(f"{self.name} is damaged: {build.damage}")
        for directory in build.directories:
            nodes.share(directory)
        if nodes.system.host_directories:
            _require_readable(build, nodes)
        return build.installation(nodes, as_it_is=self.name == _SYSTEM)


TARGETS = [Prefix]


def _require_readable(build: HostBuild, nodes: Nodes) -> None:
    """Containers run jobs as another user than the caller, and their engine may not see the host's files."""
    first = nodes.cluster.nodes[0].name
    for file in (build.library, build.tools[build.reporter]):
        if nodes.run({first: ["test", "-r", str(file)]}, 60)[first].status != 0:
            raise TestbedError(
                f"the nodes' user cannot read {file}. Allow it with `chmod -R a+rX {build.prefix}`, "
                "or use --backend namespaces"
            )


def _system_programs() -> tuple[type[HostBuild], Path]:
    mpirun = shutil.which("mpirun")
    if mpirun is None:
        raise TestbedError(f"the target '{_SYSTEM}' needs an mpirun on PATH. Try openmpi@RELEASE instead")
    launcher = Path(mpirun).resolve()
    return MpichBuild if "hydra" in launcher.name else OpenMpiBuild, launcher.parent
