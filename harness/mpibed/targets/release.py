"""`openmpi@RELEASE` and `openmpi@RANGE`: releases from conda-forge."""

import operator
import re
import shutil
from collections.abc import Iterator, Mapping

from packaging.version import Version

from mpibed.backends.base import Nodes
from mpibed.support.errors import UsageError
from mpibed.support.extensions import Diagnosis
from mpibed.support.releases import in_ranges, parse_range
from mpibed.targets._real.deployment import Installation, link_into_nodes
from mpibed.targets._real.forge.catalogue import OLDEST, available_releases, is_known_to_lack
from mpibed.targets._real.forge.install import install_release
from mpibed.targets._real.target import RealTarget
from mpibed.targets._real.tools import HOST_COMPILERS, relocated_flags, tools_in, wrapper_variables
from mpibed.targets.base import Target

_SEE_LIST = "`mpibed targets` lists the releases"
_HOST_PROGRAMS = {"gcc": "real releases outside Docker", "gdb": "stacks when a real release hangs"}
_FORMS = {
    "openmpi@RELEASE": "a real Open MPI, from conda-forge",
    "openmpi@RANGE": "each release in a range, such as 'openmpi@>=5.0'",
}


class Release(RealTarget):
    forms = _FORMS

    def __init__(self, version: Version) -> None:
        super().__init__(f"openmpi@{version}", version)

    @classmethod
    def parse(cls, name: str) -> list[Target] | None:
        family, _, wanted = name.partition("@")
        if family != "openmpi" or not wanted:
            return None
        return [cls(release) for release in _releases(name, wanted)]

    @classmethod
    def listing(cls) -> Mapping[str, str]:
        return _FORMS | {f"openmpi@{release}": "" for release in available_releases()}

    @classmethod
    def doctor(cls) -> Iterator[Diagnosis]:
        for program, use in _HOST_PROGRAMS.items():
            found = bool(shutil.which(program))
            yield Diagnosis(program, found, f"for {use}" if found else f"install it for {use}")

    def install(self, nodes: Nodes) -> Installation:
        directory = install_release(self.version, nodes.python.machine)
        prefix = link_into_nodes(nodes, directory, "prefix")
        # The nodes see the prefix at another path than the one compiled into it.
        relocation = {f"{project}_PREFIX": str(prefix) for project in ("OPAL", "PRTE", "PMIX")}
        return Installation(
            self.version,
            programs={name: prefix / "bin" / path.name for name, path in tools_in(directory / "bin").items()},
            library=prefix / "lib/libmpi.so",
            environment=relocation | wrapper_variables(HOST_COMPILERS | relocated_flags(prefix)),
            preload=("nocuda",),
        )


def _releases(name: str, wanted: str) -> list[Version]:
    try:
        clauses = parse_range(wanted)
    except ValueError as error:
        raise UsageError(f"target '{name}': {error}. {_SEE_LIST}") from None
    # A bare 5.0 equals 5.0.0 as a version, but reads as the series.
    if re.fullmatch(r"v?\d+(\.\d+)?", wanted.strip()):
        raise UsageError(f"'{name}' names a series: give a release, or a range such as '>={wanted}'")
    holds, release = clauses[0]
    names_one_release = len(clauses) == 1 and holds is operator.eq and len(release.release) == 3
    if names_one_release:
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


TARGETS = [Release]
