"""`image:NAME`: the MPI inside a Docker image, on nodes that are made from that image.

The image is asked what it holds on a node of its own, with its own variables and as the user that runs jobs.
"""

import re
import shlex
import threading
from contextlib import closing
from pathlib import PurePosixPath

from packaging.version import Version

from mpibed.backends.base import Backend, Environment, Interpreter, Nodes, NodeSystem
from mpibed.backends.docker import DockerBackend
from mpibed.cluster import Cluster, resolve
from mpibed.cluster.spec import ClusterSpec
from mpibed.results import Build
from mpibed.support.errors import TestbedError
from mpibed.support.families import FamilyName
from mpibed.support.tools import WRAPPER_COMPILERS
from mpibed.targets._real import versions
from mpibed.targets._real.installation import Installation, Python, build_id
from mpibed.targets._real.openmpi import PARAMETER_FILES
from mpibed.targets._real.target import RealTarget
from mpibed.targets._real.tools import tool_names
from mpibed.targets.base import Target

_FORMS = {"image:NAME": "the MPI inside a Docker image, on nodes made from that image"}
_SECONDS = 120

# Prints the launcher. Fedora, RHEL, SUSE and vendors keep theirs off PATH until a module is loaded.
_FIND_LAUNCHER = """
for launcher in "$(command -v mpirun)" "$(command -v mpiexec)" /usr/lib64/*/bin/mpirun \\
    /usr/lib/*/bin/mpirun /usr/lib64/mpi/*/*/bin/mpirun /usr/mpi/*/*/bin/mpirun /usr/local/*/bin/mpirun \\
    /opt/*/bin/mpirun /opt/*/*/bin/mpirun /opt/*/*/*/bin/mpirun; do
    [ -x "$launcher" ] && exec readlink -f "$launcher"
done
"""
_DESCRIBE_PYTHON = """
import importlib.util, os, sys
libc = "CS_GNU_LIBC_VERSION" in os.confstr_names and os.confstr("CS_GNU_LIBC_VERSION") or "other 0"
print(bool(importlib.util.find_spec("mpi4py")), *sys.version_info[:2], libc.split()[1], sys.executable)
"""
_TRY_COMPILER = """
cd "$TMPDIR" && printf '#include <mpi.h>\\nint main() { return MPI_Init(0, 0); }' >try.c && "$1" try.c
"""
# What the wheels of mpi4py and NumPy need.
_OLDEST_PYTHON, _OLDEST_GLIBC = (3, 9), Version("2.28")


class Image(RealTarget):
    forms = _FORMS

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._found: Installation | None = None
        self._lock = threading.Lock()

    @classmethod
    def parse(cls, name: str) -> list[Target] | None:
        kind, _, image = name.partition(":")
        return [cls(name)] if kind == "image" and image else None

    def _installation(self) -> Installation:
        """The name is looked up once, so all runs get the same image even if its tag moves."""
        with self._lock, self.failing_once():
            if not self._found:
                with closing(DockerBackend()) as docker:
                    image = docker.image_id(self.name.partition(":")[2])
                    with docker.made_of(NodeSystem(image)).start(resolve(ClusterSpec())) as nodes:
                        self._found = _Inspection(self.name, nodes).installation(image)
            return self._found

    def identify(self) -> tuple[FamilyName, Version]:
        build = self._installation().build
        return build.family, Version(build.version)

    def backend_refusal(self, backend: Backend, cluster: Cluster) -> str | None:
        if not isinstance(backend, DockerBackend):
            return f"{self.name} needs the back end {DockerBackend.name}"
        return super().backend_refusal(backend, cluster)

    def node_system(self) -> NodeSystem:
        return NodeSystem(self._installation().build.image)

    def install(self, nodes: Nodes) -> Installation:
        return self._installation()


TARGETS = [Image]


class _Inspection:
    def __init__(self, name: str, nodes: Nodes) -> None:
        self._name = name
        self._nodes = nodes
        self._environment: Environment = {}
        found, launcher = self._run("sh", "-c", _FIND_LAUNCHER)
        if not found:
            raise TestbedError(
                f"{name} holds no MPI: an ordinary user finds no mpirun on its PATH, nor under /usr or /opt. "
                "Install Open MPI or MPICH in it, or name the folder with `ENV PATH`"
            )
        self._programs = PurePosixPath(launcher.strip()).parent
        self._family: FamilyName = "mpich" if "hydra" in PurePosixPath(launcher).name else "openmpi"
        self._reporter = self._programs / ("mpichversion" if self._family == "mpich" else "ompi_info")
        # A module that put the programs on PATH would have put the libraries on LD_LIBRARY_PATH.
        if not self._run("sh", "-c", "command -v mpirun || command -v mpiexec")[0]:
            self._environment = {
                "LD_LIBRARY_PATH": ":".join(f"{self._programs.parent}/{each}" for each in ("lib", "lib64"))
            }

    def _run(self, *argv: str | PurePosixPath) -> tuple[bool, str]:
        """Say whether a command succeeds, and return its output, or else its complaint."""
        node = self._nodes.cluster.nodes[0].name
        inherited = self._nodes.inherited
        settings = [
            f"{name}={value}:{inherited.get(name, '')}".rstrip(":")
            for name, value in self._environment.items()
        ]
        done = self._nodes.run({node: ["env", *settings, *map(str, argv)]}, _SECONDS)[node]
        return done.status == 0, (done.stdout if done.status == 0 else done.stderr).decode(errors="replace")

    def installation(self, image: str) -> Installation:
        try:
            info = self._report()
        except versions.NoAnswer as error:
            raise TestbedError(
                f"{self._name} has a launcher in {self._programs}, but no working Open MPI or MPICH: {error}"
            ) from None
        programs = self._tools(self._programs)
        for part in info.parts:  # a PRRTE or a PMIx that was installed apart
            programs = {
                n: p for n, p in self._tools(PurePosixPath(part, "bin")).items() if n[0] == "p"
            } | programs
        loaded = self._run("ldd", self._reporter)[1]
        library = re.search(r"\blibmpi(?:ch)?\.so\S* => (/.*) \(0x", loaded)
        python = self._python(has_library=bool(library))
        build = Build(
            id=build_id(image),
            family=self._family,
            version=str(info.version),
            image=image,
            prefix=str(self._programs.parent),
            commit=info.commit,
        )
        return Installation(
            build,
            programs,
            library=PurePosixPath(library[1]) if library else self._programs.parent / "lib/libmpi.so",
            environment=self._environment,
            python=python,
            parameters=self._parameters(info),
            lacking=self._lacking(programs, python),
            old_hwloc="libhwloc.so.5 " in loaded,
        )

    def _report(self) -> versions.BuildInfo:
        if self._family == "openmpi":
            return versions.read_ompi_info(self._run(self._reporter, *versions.OMPI_INFO_OPTIONS)[1])
        return versions.BuildInfo(versions.read_mpichversion(self._run(self._reporter)[1]), None, {}, [])

    def _tools(self, directory: PurePosixPath) -> dict[str, PurePosixPath]:
        listing = (
            f'for file in {shlex.quote(str(directory))}/*; do [ -x "$file" ] && echo "${{file##*/}}"; done; :'
        )
        files = self._run("sh", "-c", listing)[1].splitlines()
        return {name: directory / file for name, file in tool_names(files, self._family).items()}

    def _parameters(self, info: versions.BuildInfo) -> dict[str, bytes]:
        folder = info.paths.get("sysconfdir")
        texts = {name: self._run("cat", f"{folder}/{name}") for name in PARAMETER_FILES if folder}
        return {name: text.encode() for name, (found, text) in texts.items() if found}

    def _python(self, *, has_library: bool) -> Python | None:
        answers = (self._run(name, "-c", _DESCRIBE_PYTHON) for name in ("python3", "python"))
        answer = next((text for found, text in answers if found), None)
        if not answer:
            return None
        has_mpi4py, major, minor, glibc, executable = answer.splitlines()[-1].split(" ", 4)
        interpreter = Interpreter(executable, (int(major), int(minor)), self._nodes.python.machine)
        if has_mpi4py == "True":
            return Python(interpreter, "own")
        fits = has_library and interpreter.version >= _OLDEST_PYTHON and Version(glibc) >= _OLDEST_GLIBC
        return Python(interpreter, "wheel" if fits else "none")

    def _lacking(self, programs: dict[str, PurePosixPath], python: Python | None) -> dict[str, str]:
        lacking = {} if python else dict.fromkeys(("python", "python3"), f"{self._name} has no Python 3")
        if "mpicc" in programs:
            compiles, complaint = self._run("sh", "-c", _TRY_COMPILER, "sh", programs["mpicc"])
            if not compiles:
                cause = " ".join(complaint.replace("--", "").split())[:200]
                reason = f"{self._name} cannot compile. Add a compiler and MPI's development package: {cause}"
                lacking |= dict.fromkeys(WRAPPER_COMPILERS & programs.keys(), reason)
        return lacking
