"""The Python runtime as a target: `python`, `python@SERIES`, `python@RELEASE` and `python+DEFECT`."""

import importlib.util
import os
import re
import site
import tempfile
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path, PurePosixPath

from packaging.version import Version

import mpibed_runtime
from mpibed.backends.base import HOST_PYTHON, Environment, File, Nodes
from mpibed.case.files import working_files
from mpibed.case.model import Case
from mpibed.results import Prediction
from mpibed.results.evidence import CRASHED, Evidence, Launch, Site
from mpibed.support.errors import TestbedError, UsageError, offer
from mpibed.support.releases import in_ranges
from mpibed.targets import FORMS
from mpibed.targets.base import HANG_SECONDS, KILLED_LAUNCHER, SLOW_JOB, Deployment, Target
from mpibed_runtime import public as runtime

_NAME = re.compile(r"python(?:@(?P<version>[^+]+))?(?:\+(?P<defect>.+))?")
_RELEASE = re.compile(r"(?P<series>[0-9]+\.[0-9]+)\.[0-9]{1,4}(?:rc[0-9]{1,4})?")
_LOAD_DEFECT = "import sys; from mpibed_runtime.public import load_defect; load_defect(sys.argv[1])"
_LOAD_SECONDS = 60


def resolve(name: str) -> list[Target]:
    match = _NAME.fullmatch(name)
    if not match:
        raise UsageError(f"unknown target '{name}'. Valid forms: {FORMS}")
    version, defect = match.groups()
    if defect and not defect.endswith(".py") and defect not in runtime.defect_names():
        raise UsageError(f"unknown defect in the target '{name}'; {offer(defect, runtime.defect_names())}")
    if version is None or version in runtime.SERIES:
        return [SeriesTarget(name, version, defect)]
    release = _RELEASE.fullmatch(version)
    series = runtime.SERIES.get(release["series"]) if release else None
    if not series or Version(version) > Version(series.release):
        known = ", ".join(f"{each.name} (up to {each.release})" for each in runtime.SERIES.values())
        raise UsageError(f"unknown target '{name}': the runtime models the series {known} and their releases")
    if defect:
        raise UsageError(f"'{name}': a release has its own defects; write python@{series.name}+{defect}")
    return [ReleaseTarget(name, series.name, Version(version))]


def default_targets(case: Case) -> list[Target]:
    """Return the green target and, if the case has a defect, the red one."""
    red = [SeriesTarget(f"python+{case.defect}", None, case.defect)] if case.defect else []
    return [SeriesTarget("python", None, None), *red]


@dataclass
class _PythonTarget(Target):
    kind = "python"

    name: str
    series: str | None

    @abstractmethod
    def defects(self, case: Case) -> list[str | Path]:
        """Return the names of built-in defects, and the files of the user's own."""

    def refusal(self, case: Case) -> str | None:
        series = self.series or case.series
        for component in case.requires.components:
            plug_in = f"mca_{component.replace('/', '_')}.py"
            if component not in runtime.components(series) and all(
                path.name != plug_in for path in working_files(case)
            ):
                return super().refusal(case) or f"needs {component}, which the runtime lacks in {series}"
        return super().refusal(case)

    def deploy(self, case: Case, nodes: Nodes, *, facts: bool) -> Deployment:
        return _PythonDeployment(nodes, self.release(case), self.defects(case))


@dataclass
class SeriesTarget(_PythonTarget):
    """The newest release of a series, with one defect or none."""

    defect: str | None

    def release(self, case: Case) -> Version:
        return Version(runtime.SERIES[self.series or case.series].release)

    def predict(self, case: Case) -> Prediction:
        return "reproduced" if self.defect else "fixed"

    def refusal(self, case: Case) -> str | None:
        if self.defect and self.defects(case) != _own_defect(case):
            return f"the case does not name the defect {self.defect}"
        return super().refusal(case)

    def defects(self, case: Case) -> list[str | Path]:
        # A file is spelled as the case spells it, or else from the current directory.
        if self.defect == case.defect:
            return _own_defect(case)
        return _located(self.defect, Path())


@dataclass
class ReleaseTarget(_PythonTarget):
    """A series with every modelled defect that one release had."""

    version: Version

    def release(self, case: Case) -> Version:
        return self.version

    def unmodelled_bug(self, case: Case) -> str | None:
        own = _own_defect(case)
        if self.predict(case) == "reproduced" and not (own and own[0] in self.defects(case)):
            return f"{self.version} has this bug, and no defect of it shows it; try openmpi@{self.version}"
        return None

    def defects(self, case: Case) -> list[str | Path]:
        affected = self.predict(case) == "reproduced"
        own = [defect for defect in _own_defect(case) if affected and isinstance(defect, Path)]
        return [*_defects_of(self.version), *own]


@cache
def _defects_of(release: Version) -> list[str]:
    names = runtime.defect_names()
    return [name for name in names if in_ranges(release, list(runtime.load_defect(name).affected))]


def _own_defect(case: Case) -> list[str | Path]:
    return _located(case.defect, case.directory)


def _located(defect: str | None, directory: Path) -> list[str | Path]:
    if defect is None:
        return []
    return [(directory / defect).resolve() if defect.endswith(".py") else defect]


class _PythonDeployment(Deployment):
    case_variables = (runtime.DEFECTS_VARIABLE,)

    def __init__(self, nodes: Nodes, release: Version, defects: list[str | Path]) -> None:
        self._nodes = nodes
        self._first = nodes.cluster.nodes[0].name
        self._progress: list[bytes] = []
        prefix = nodes.root / "mpi"
        self.path = [prefix / "bin"]
        package = nodes.share(Path(mpibed_runtime.__file__).parent)
        files = _installation(nodes.python.executable, (package.parent, *_numpy_path(nodes)))
        nodes.put({prefix / name: file for name, file in files.items()})
        names = [self._put_defect(each, prefix) if isinstance(each, Path) else each for each in defects]
        self._variables = {
            runtime.SERIES_VARIABLE: f"{release.major}.{release.minor}",
            runtime.RELEASE_VARIABLE: str(release),
            runtime.DEFECTS_VARIABLE: os.pathsep.join(names),
        }

    def _put_defect(self, source: Path, prefix: PurePosixPath) -> str:
        """Try it out too: a defect that cannot load fails every job, which might pass for the symptom."""
        path = prefix / "defects" / source.name
        self._nodes.put({path: File(source.read_bytes())})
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

    def collect(self, evidence: Evidence) -> Evidence:
        jobs = self._jobs()
        reports = [job.hang for job in jobs if job.hang is not None]
        hang = evidence.hang or bool(reports)
        faults = [fault for job in jobs for fault in job.faults] + [SLOW_JOB for job in jobs if job.slow]
        return replace(
            evidence,
            exit=None if hang else evidence.exit,
            hang=hang,
            hang_report="\n".join(filter(None, [*reports, evidence.hang_report])),
            launches=tuple(Launch(Site.parse(job.site), job.status, bool(job.ranks)) for job in jobs),
            job=jobs[-1] if jobs else None,
            signals=frozenset(name for job in jobs for name in job.signals.values()),
            faults=tuple(dict.fromkeys(faults)),
            unmodelled=tuple(dict.fromkeys(what for job in jobs for what in job.unmodelled)),
        )

    def _jobs(self) -> list[runtime.Job]:
        """Read the trace. A killed mpirun is a fault, which its daemons may not yet have recorded."""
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


def _numpy_path(nodes: Nodes) -> list[PurePosixPath]:
    """Return where NumPy is, if the host's Python finds it only through the user's PYTHONPATH or HOME."""
    numpy = importlib.util.find_spec("numpy")
    if nodes.python != HOST_PYTHON or not (numpy and numpy.origin):
        return []
    directory = Path(numpy.origin).parent.parent
    return [] if str(directory) in site.getsitepackages() else [nodes.share(directory)]


@cache
def _installation(python: str, modules: tuple[PurePosixPath, ...]) -> dict[Path, File]:
    with tempfile.TemporaryDirectory(prefix="mpibed-") as prefix:
        runtime.install(prefix, python=python, search_path=modules)
        return {
            path.relative_to(prefix): File(path.read_bytes(), executable=True)
            for path in Path(prefix).rglob("*")
            if path.is_file()
        }
