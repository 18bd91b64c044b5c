"""Real Open MPI as a target: a release from conda-forge, a build of the user's own, or the system's."""

import shutil
from pathlib import Path

from mpibed.case.releases import in_ranges
from mpibed.errors import UsageError
from mpibed.targets.base import Target
from mpibed.targets.openmpi.conda import RELEASES
from mpibed.targets.openmpi.target import Build, Release

__all__ = ["RELEASES", "resolve"]


def resolve(name: str) -> list[Target]:
    """Return the targets for `openmpi@RELEASE`, `openmpi@RANGE`, `openmpi:PREFIX` or `system`."""
    if name == "system":
        mpirun = shutil.which("mpirun")
        if mpirun is None:
            raise UsageError("the target 'system' needs an mpirun on PATH. Try openmpi@RELEASE instead")
        return [Build(name, Path(mpirun).resolve().parent)]
    if prefix := _after("openmpi:", name):
        directory = Path(prefix).expanduser().absolute()
        return [Build(f"openmpi:{directory}", directory / "bin")]
    known = f"Known releases: {', '.join(map(str, RELEASES))}"
    wanted = _after("openmpi@", name)
    if not wanted:
        raise UsageError(f"unknown target '{name}': write openmpi@RELEASE or openmpi:PREFIX. {known}")
    try:
        releases = [release for release in RELEASES if in_ranges(release, wanted)]
    except ValueError as error:
        raise UsageError(f"target '{name}': {error}. {known}") from None
    # A bare 5.0 equals 5.0.0 as a version, but reads as the series.
    if wanted in {f"{release.major}.{release.minor}" for release in RELEASES}:
        raise UsageError(f"'{name}' names a series: give a release, or a range such as '>={wanted}'. {known}")
    if not releases:
        raise UsageError(
            f"no release matches '{name}'. {known}. For another, build it and use openmpi:PREFIX"
        )
    return [Release(release) for release in releases]


def _after(start: str, name: str) -> str:
    return name[len(start) :] if name.startswith(start) else ""
