"""Chooses conda's packages for a case, so that they use the target's MPI and the solver cannot change it.

For a target from conda-forge, the MPI and its parts are pinned to the target's builds, and installed again
beside the case's packages. For any other, the solver is told that the MPI is there already.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING

from packaging.requirements import Requirement
from packaging.version import Version

from mpibed.results import Build
from mpibed.support import store
from mpibed.support.errors import Skip, TestbedError
from mpibed.support.families import TITLES
from mpibed.support.packages import conda_name
from mpibed.support.releases import three_numbers
from mpibed.targets._packages.request import BINDINGS, Request, name_of
from mpibed.targets._real.forge.install import Index, Recipe, uninstall

if TYPE_CHECKING:
    from rattler import RepoDataRecord

# Bugs live in these, so a case's packages must not move them.
_PARTS = {*TITLES, "ucx", "ucc", "libfabric", "libfabric1", "libpmix", "libhwloc", "libevent", "rdma-core"}
_OLDEST_PYTHON = "python >=3.10"  # that NumPy 2 has wheels for
_BUILDING_PYTHON = "python 3.11.*"  # old and new releases of the bindings all build with it


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def recipe_for(request: Request, target: str, build: Build, own: Sequence[str] = ()) -> Recipe:
    """`own` has the specs that a target from conda-forge was made from."""
    pins = [pin for pin in build.packages if conda_name(pin) in _PARTS]
    specs = (*own, *(pin.replace("=", "==", 1) for pin in pins), "pkg-config")
    if "hdf5" in request.names:
        specs += ("zlib",)  # h5pcc links to it, and hdf5 depends only on its run-time library
    entry = f"packages/{_digest(target)}-{_digest(str(request), specs, build.family, build.version)}"
    choose = partial(_choose, request, build, specs)
    return Recipe(entry, f"{request} for {target}", specs, TestbedError, choose, holds_mpi=bool(pins))


def remove_for(target: str) -> bool:
    """Remove what was installed for the cases that ran on a target."""
    entries = {
        each.name.rpartition("-")[0] for each in store.location("packages").glob(f"{_digest(target)}-*/")
    }
    removed = [
        uninstall(Recipe(f"packages/{entry}", f"packages for {target}", (), Skip)) for entry in entries
    ]
    return any(removed)


async def _choose(request: Request, build: Build, fixed: Sequence[str], index: Index) -> list[RepoDataRecord]:
    """Take as many bindings as conda-forge has for this MPI. For the others, take what builds them."""
    from rattler.exceptions import SolverError

    wanted = [await _for_family(spec, build, index) for spec in (*request.specs, *request.libraries)]
    present = [] if build.packages else [_stand_in(build, index)]
    constraints = [_OLDEST_PYTHON, *(f"{family} <0" for family in TITLES if family != build.family)]
    buildable = [each for each in request.bindings if BINDINGS[name_of(each)].tools]
    cause = ""
    for built in (each for count in range(len(buildable) + 1) for each in combinations(buildable, count)):
        taken = [await _binding(each, build, index) for each in request.bindings if each not in built]
        specs = [*fixed, *wanted, *taken, *([_BUILDING_PYTHON] if built else [])]
        try:
            records = await index.solve(
                specs, [*constraints, *(f"{name_of(each)} <0" for each in built)], present
            )
            return [record for record in records if build.packages or record.name.normalized != build.family]
        except SolverError as error:
            cause = str(error).strip()
    # Specs that contradict each other raise the solver's error here. Otherwise the MPI is the cause.
    await index.solve(
        [*request.specs, *(_as_spec(each) for each in request.bindings if each not in buildable)]
    )
    raise Skip(f"conda-forge has no build of {request} for {TITLES[build.family]} {build.version}:\n{cause}")


async def _for_family(spec: str, build: Build, index: Index) -> str:
    """conda-forge prefers the build that uses no MPI. Ask for the family's, unless the spec names a build."""
    from rattler import MatchSpec

    name, parsed = conda_name(spec), MatchSpec(spec)
    records = await index.records(name)
    if not records:
        raise TestbedError(f"packages: conda-forge has no package named {name} for {index.platform}")
    if not any(map(parsed.matches, records)):
        versions = ", ".join(
            dict.fromkeys(str(each) for each in sorted(record.version for record in records))
        )
        raise TestbedError(f"packages: nothing on conda-forge fits '{spec}'. It has {name} {versions}")
    if str(parsed.build or "*") == "*" and any(str(record.build).startswith("mpi_") for record in records):
        return f"{name} {parsed.version or '*'} mpi_{build.family}_*"
    return spec


def _as_spec(requirement: Requirement) -> str:
    return f"{name_of(requirement)} {str(requirement.specifier).replace('===', '==') or '*'}"


async def _binding(requirement: Requirement, build: Build, index: Index) -> str:
    with suppress(TestbedError):  # conda-forge lacks that release, which PyPI may have
        return await _for_family(_as_spec(requirement), build, index)
    return _as_spec(requirement)


def _stand_in(build: Build, index: Index) -> RepoDataRecord:
    """Return a record that stands for an MPI which conda did not install."""
    from rattler import BuildString, PackageRecord, RepoDataRecord

    version = three_numbers(Version(build.version)).base_version
    package = PackageRecord(build.family, version, BuildString("h0"), 0, index.platform)
    archive = f"{build.family}-{version}-h0.conda"
    return RepoDataRecord(package, archive, f"file:///target/{archive}", "file:///target/")
