"""The Python runtime as a target: `python`, `python@SERIES`, `python@RELEASE` and `python+DEFECT`."""

import importlib.util
import os
import re
import site
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from packaging.version import Version

import mpibed_runtime
from mpibed.backends.base import HOST_PYTHON, Environment, File, Nodes
from mpibed.results.evidence import CRASHED, Findings, Launch, Site
from mpibed.support.errors import TestbedError, UsageError, offer
from mpibed.support.releases import in_ranges
from mpibed.targets._packages.request import Request, needs_real_mpi
from mpibed.targets._packages.wheels import install_requirements
from mpibed.targets.base import (
    HANG_SECONDS,
    KILLED_LAUNCHER,
    SLOW_JOB,
    DefectName,
    Deployment,
    Needs,
    Target,
    Traits,
    locate_defect,
)
from mpibed.targets.python.library import link_library
from mpibed_runtime import public as runtime

_NAME = re.compile(r"python(?:@(?P<version>[^+]+))?(?:\+(?P<defect>.+))?")
_RELEASE = re.compile(r"(?P<series>[0-9]+\.[0-9]+)\.[0-9]{1,4}(?:rc[0-9]{1,4})?")
_LOAD_DEFECT = "import sys; from mpibed_runtime.public import load_defect; load_defect(sys.argv[1])"
_LOAD_SECONDS = 60
_FORMS = {
    "python": "the Python runtime in the case's series, with no defect",
    "python@SERIES": f"the same in {' or '.join(runtime.SERIES)}",
    "python@RELEASE": "with the modelled defects of a release, such as 5.0.3 or 5.0.0rc6",
    "python+DEFECT": "with one of the defects below, or ./my_defect.py",
}


@dataclass
class PythonTarget(Target):
    """With a `release`, it has every modelled defect of that release. Without, it has `defect` or none."""

    forms = _FORMS

    name: str
    series: str | None = None
    defect: str | None = None
    release: Version | None = None

    @classmethod
    def parse(cls, name: str) -> list[Target] | None:
        match = _NAME.fullmatch(name)
        if not match:
            return None
        version, defect = match.groups()
        if defect and not defect.endswith(".py") and defect not in runtime.defect_names():
            raise UsageError(
                f"unknown defect in the target '{name}'; {offer(defect, runtime.defect_names())}"
            )
        if version is None or version in runtime.SERIES:
            return [cls(name, version, defect)]
        release = _RELEASE.fullmatch(version)
        series = runtime.SERIES.get(release["series"]) if release else None
        if not series or Version(version) > Version(series.release):
            known = ", ".join(f"{each.name} (up to {each.release})" for each in runtime.SERIES.values())
            raise UsageError(f"unknown target '{name}': the runtime models {known} and their releases")
        if defect:
            raise UsageError(f"'{name}': a release has its own defects; write python@{series.name}+{defect}")
        return [cls(name, series.name, release=Version(version))]

    @classmethod
    def listing(cls) -> Mapping[str, str]:
        defects = {name: runtime.load_defect(name) for name in runtime.defect_names()}
        return _FORMS | {
            f"python+{name}": f"{defect.summary} [{' or '.join(defect.affected) or 'in no release'}]"
            for name, defect in defects.items()
        }

    @classmethod
    def known_names(cls) -> list[str]:
        plain = ["python", *(f"python@{series}" for series in runtime.SERIES)]
        newest = [Version(series.release) for series in runtime.SERIES.values()]
        releases = [f"python@{v.major}.{v.minor}.{micro}" for v in newest for micro in range(v.micro + 1)]
        return [*plain, *releases, *(f"python+{name}" for name in runtime.defect_names())]

    def traits(self, needs: Needs) -> Traits:
        defects: list[DefectName] = []
        if self.release:
            defects += _defects_of(self.release)
            if isinstance(needs.own_defect, Path) and in_ranges(self.release, list(needs.affected)):
                defects.append(needs.own_defect)
        elif self.defect:
            # A file is spelled as the case spells it, or else from the current directory.
            defects.append(
                locate_defect(self.defect, needs.directory if self.defect == needs.defect else Path())
            )
        release = self.release or Version(runtime.SERIES[self.series or needs.series].release)
        return Traits("python", release, counts_as_release=bool(self.release), defects=tuple(defects))

    def with_defect(self, defect: str | None) -> Target:
        plain = f"python@{self.series}" if self.series else "python"
        return PythonTarget(f"{plain}+{defect}" if defect else plain, self.series, defect)

    def refusal(self, needs: Needs) -> str | None:
        series = self.series or needs.series
        for component in needs.components:
            plug_in = f"mca_{component.replace('/', '_')}.py"
            if component not in runtime.components(series) and plug_in not in needs.file_names:
                return f"needs {component}, which the runtime lacks in {series}"
        return needs_real_mpi(needs.packages)

    def deploy(self, needs: Needs, nodes: Nodes, *, facts: bool) -> Deployment:
        traits = self.traits(needs)
        return _PythonDeployment(nodes, traits.release, traits.defects, needs)


TARGETS = [PythonTarget]


@cache
def _defects_of(release: Version) -> list[str]:
    names = runtime.defect_names()
    return [name for name in names if in_ranges(release, list(runtime.load_defect(name).affected))]


class _PythonDeployment(Deployment):
    case_variables = (runtime.DEFECTS_VARIABLE,)

    def __init__(self, nodes: Nodes, release: Version, defects: Sequence[DefectName], needs: Needs) -> None:
        self._nodes = nodes
        self._first = nodes.cluster.nodes[0].name
        self._progress: list[bytes] = []
        prefix = nodes.root / "mpi"
        self.path: list[PurePosixPath] = [prefix / "bin"]
        package = nodes.share(Path(mpibed_runtime.__file__).parent)
        modules = (package.parent, *_numpy_path(nodes))
        packages = _share_wheels(needs, nodes)
        self.path += [directory / "bin" for directory in packages]
        files = _installation(nodes.python.executable, modules, packages)
        nodes.put({prefix / name: file for name, file in files.items()})
        if needs.compiles:
            link_library(nodes, prefix, modules)
        names = [self._put_defect(each, prefix) if isinstance(each, Path) else each for each in defects]
        self._variables = {
            runtime.SERIES_VARIABLE: f"{release.major}.{release.minor}",
            runtime.RELEASE_VARIABLE: str(release),
            runtime.DEFECTS_VARIABLE: os.pathsep.join(names),
            # A real release gets these too, and one case must run on both.
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        }
        if nodes.cluster.scheduler:
            self._variables["MPIBED_SRUN"] = str(prefix / "bin" / runtime.SRUN)
        if needs.compiles:  # or a program that mpirun does not start may get the libmpi of a real Open MPI
            self._variables["LD_LIBRARY_PATH"] = str(prefix / "lib")

    def _put_defect(self, source: Path, prefix: PurePosixPath) -> str:
        """Copy a defect's file to the nodes, and return its path there."""
        path = prefix / "defects" / source.name
        self._nodes.put({path: File(source.read_bytes())})
        # Load it once now. A defect that cannot load fails every job, which might pass for the symptom.
        argv = [str(prefix / "bin" / "python"), "-c", _LOAD_DEFECT, str(path)]
        loaded = self._nodes.run({self._first: argv}, _LOAD_SECONDS)[self._first]
        if loaded.status != 0:
            cause = loaded.stderr.decode(errors="replace").replace(str(path), str(source))
            raise TestbedError(f"the defect {source} does not load:\n{cause.strip()}")
        return str(path)

    def environment(self, node: str) -> Environment:
        return self._variables

    def progressed(self) -> bool:
        asked = {node.name: ["mpibed-progress"] for node in self._nodes.cluster.nodes}
        before = self._progress
        self._progress = [each.stdout for each in self._nodes.run(asked, HANG_SECONDS).values()]
        return self._progress != before

    def hang_commands(self) -> Mapping[str, Sequence[str]]:
        return {self._first: ["mpibed-show-ranks"]}

    def findings(self, stdout: str, stderr: str) -> Findings:
        jobs = self._jobs()
        reports = [job.hang for job in jobs if job.hang is not None]
        faults = [fault for job in jobs for fault in job.faults] + [SLOW_JOB for job in jobs if job.slow]
        launched = _with_tasks_merged(jobs)
        return Findings(
            job_hung=bool(reports),
            hang_report="\n".join(filter(None, reports)),
            launches=tuple(Launch(Site.parse(job.site), job.status, bool(job.ranks)) for job in launched),
            job=launched[-1] if launched else None,
            signals=frozenset(name for job in jobs for name in job.signals.values()),
            faults=tuple(dict.fromkeys(faults)),
            unmodelled=tuple(dict.fromkeys(what for job in jobs for what in job.unmodelled)),
        )

    def _jobs(self) -> list[runtime.Job]:
        """Read the trace, and account for each launcher that has gone without recording its end.

        A killed mpirun is a fault, even if its daemons have not yet said so. Such a singleton has crashed.
        """
        jobs = runtime.read_jobs(self._nodes.get(self._nodes.trace))
        launchers = {job.launcher for job in jobs if job.launcher}
        if gone := {launcher for launcher in launchers if self._is_gone(*launcher)}:
            jobs = runtime.read_jobs(self._nodes.get(self._nodes.trace))  # it may just have finished
            for job in jobs:
                if job.launcher in gone and job.singleton:
                    job.status = CRASHED
                elif job.launcher in gone and not job.faults:
                    job.faults.append(KILLED_LAUNCHER)
        return jobs

    def _is_gone(self, host: str, pid: int) -> bool:
        asked = {
            node.name: ["sh", "-c", f"kill -0 {pid}"]
            for node in self._nodes.cluster.nodes
            if node.name == host
        }
        return any(each.status for each in self._nodes.run(asked, HANG_SECONDS).values())


def _with_tasks_merged(jobs: Sequence[runtime.Job]) -> list[runtime.Job]:
    """A singleton among the tasks of srun is no launch of its own. Its facts are those of its task."""
    launched: list[runtime.Job] = []
    for job in jobs:
        if launched and job.singleton and job.site.startswith(runtime.IN_STEP):
            task = int(job.site.removeprefix(runtime.IN_STEP))
            launched[-1].ranks[task] = job.ranks.get(0, {}) | launched[-1].ranks.get(task, {})
        else:
            launched.append(job)
    return launched


def _numpy_path(nodes: Nodes) -> list[PurePosixPath]:
    """Return where NumPy is, if the host's Python finds it only through the user's PYTHONPATH or HOME."""
    numpy = importlib.util.find_spec("numpy")
    if nodes.python != HOST_PYTHON or not (numpy and numpy.origin):
        return []
    directory = Path(numpy.origin).parent.parent
    return [] if str(directory) in site.getsitepackages() else [nodes.share(directory)]


def _share_wheels(needs: Needs, nodes: Nodes) -> tuple[PurePosixPath, ...]:
    request = Request.of(needs.packages)
    if requirements := [*request.bindings, *request.wheels]:
        return (nodes.share(install_requirements(nodes.python, requirements, {"mpi4py"})),)
    return ()


@cache
def _installation(
    python: str, modules: tuple[PurePosixPath, ...], packages: tuple[PurePosixPath, ...]
) -> dict[Path, File]:
    with tempfile.TemporaryDirectory(prefix="mpibed-") as prefix:
        runtime.install(prefix, python=python, search_path=modules, packages=list(map(str, packages)))
        return {
            path.relative_to(prefix): File(path.read_bytes(), executable=True)
            for path in Path(prefix).rglob("*")
            if path.is_file()
        }
