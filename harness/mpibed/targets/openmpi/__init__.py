"""Real Open MPI as a target: a release from conda-forge, a build of the user's own, or the system's."""

import operator
import re
import shutil
from pathlib import Path

from packaging.version import Version

from mpibed.support.errors import UsageError
from mpibed.support.releases import in_ranges, parse_range
from mpibed.targets.base import Target
from mpibed.targets.openmpi.conda import OLDEST, RELEASES, available_releases, is_known_to_lack
from mpibed.targets.openmpi.target import Build, Release

__all__ = ["RELEASES", "available_releases", "resolve"]

_SEE_LIST = "`mpibed targets` lists the releases"


def resolve(name: str) -> list[Target]:
    """Return the targets for `openmpi@RELEASE`, `openmpi@RANGE`, `openmpi:PREFIX` or `system`."""
    if name == "system":
        return [Build(name, _system_programs())]
    if prefix := _after("openmpi:", name):
        directory = Path(prefix).expanduser().absolute()
        return [Build(f"openmpi:{directory}", directory / "bin")]
    wanted = _after("openmpi@", name)
    if not wanted:
        raise UsageError(f"unknown target '{name}': write openmpi@RELEASE or openmpi:PREFIX. {_SEE_LIST}")
    return [Release(release) for release in _releases(name, wanted)]


def _system_programs() -> Path:
    mpirun = shutil.which("mpirun")
    if mpirun is None:
        raise UsageError("the target 'system' needs an mpirun on PATH. Try openmpi@RELEASE instead")
    launcher = Path(mpirun).resolve()
    if "hydra" in launcher.name:
        raise UsageError(f"the mpirun on PATH is MPICH's {launcher}. Name an Open MPI with openmpi:PREFIX")
    return launcher.parent


def _releases(name: str, wanted: str) -> list[Version]:
    try:
        clauses = parse_range(wanted)
    except ValueError as error:
        raise UsageError(f"target '{name}': {error}. {_SEE_LIST}") from None
    # A bare 5.0 equals 5.0.0 as a version, but reads as the series.
    if re.fullmatch(r"v?\d+(\.\d+)?", wanted.strip()):
        raise UsageError(f"'{name}' names a series: give a release, or a range such as '>={wanted}'")
    holds, release = clauses[0]
    if len(clauses) == 1 and holds is operator.eq and len(release.release) == 3:
        if release < OLDEST:
            raise UsageError(f"'{name}' cannot be installed: mpibed runs Open MPI from {OLDEST} on")
        if is_known_to_lack(release):
            raise UsageError(f"'{name}' cannot be installed: conda-forge has no build of it. {_offer()}")
        return [release]
    releases = [release for release in available_releases() if in_ranges(release, wanted)]
    if not releases:
        raise UsageError(f"no release in '{name}' can be installed. {_offer()}")
    return releases


def _offer() -> str:
    known = ", ".join(map(str, available_releases()))
    return f"Known releases: {known}. For another, build it and use openmpi:PREFIX"


def _after(start: str, name: str) -> str:
    return name[len(start) :] if name.startswith(start) else ""
