"""`openmpi@RELEASE`, `mpich@RELEASE` and ranges of them: releases from conda-forge."""

import operator
import re
import shutil
from collections.abc import Iterator, Mapping

from packaging.version import Version

from mpibed.support.errors import TestbedError, UsageError
from mpibed.support.extensions import Diagnosis
from mpibed.support.families import TITLES, FamilyName
from mpibed.support.releases import in_ranges, parse_range
from mpibed.targets._real.forge.catalogue import OLDEST, available_releases, is_known_to_lack, known_releases
from mpibed.targets._real.forge.install import release_recipe
from mpibed.targets._real.forge.installed import ForgeTarget, size_text
from mpibed.targets.base import Target

_NEAREST = 2  # on each side
_HOST_PROGRAMS = {"gcc": "real MPIs and stacks outside Docker", "gdb": "core files that the kernel withholds"}
_FORMS = {
    "openmpi@RELEASE": "a real Open MPI, from conda-forge",
    "openmpi@RANGE": "each release in a range, such as 'openmpi@>=5.0'",
    "mpich@RELEASE": "a real MPICH, from conda-forge",
    "mpich@RANGE": "each release in a range",
}


class Release(ForgeTarget):
    forms = _FORMS

    def __init__(self, family: FamilyName, version: Version) -> None:
        super().__init__(f"{family}@{version}", release_recipe(family, version))
        self.family = family
        self.version = version

    @classmethod
    def parse(cls, name: str) -> list[Target] | None:
        word, _, wanted = name.partition("@")
        for family in TITLES:
            if word == family and wanted:
                return [cls(family, release) for release in _releases(name, family, wanted)]
        return None

    @classmethod
    def listing(cls) -> Mapping[str, str]:
        releases = [cls(family, release) for family in TITLES for release in available_releases(family)]
        return _FORMS | {each.name: size_text(each.recipe.installs()) for each in releases}

    @classmethod
    def known_names(cls) -> list[str]:
        return [f"{family}@{release}" for family in TITLES for release in known_releases(family)]

    @classmethod
    def doctor(cls) -> Iterator[Diagnosis]:
        for program, use in _HOST_PROGRAMS.items():
            found = bool(shutil.which(program))
            yield Diagnosis(program, found, f"for {use}" if found else f"install it for {use}")

    def identify(self) -> tuple[FamilyName, Version]:
        return self.family, self.version


TARGETS = [Release]


def _releases(name: str, family: FamilyName, wanted: str) -> list[Version]:
    try:
        clauses = parse_range(wanted)
    except ValueError as error:
        raise UsageError(f"target '{name}': {error}. `mpibed targets` lists the releases") from None
    holds, release = clauses[0]
    # A bare 5.0 equals 5.0.0 as a version, but reads as the series.
    if re.fullmatch(r"v?\d+(\.\d+)?", wanted.strip()):
        raise UsageError(
            f"'{name}' names a series: give a release, or a range such as '>={wanted}'. "
            + _offer(family, release)
        )
    names_one_release = len(clauses) == 1 and holds is operator.eq and len(release.release) == 3
    if names_one_release:
        if release < OLDEST[family]:
            why = f"mpibed runs {TITLES[family]} from {OLDEST[family]} on"
        elif is_known_to_lack(family, release):
            why = "conda-forge has no build of it"
        else:
            return [release]
        raise UsageError(f"'{name}' cannot be installed: {why}. {_offer(family, release)}")
    known = available_releases(family)
    if not known:
        raise TestbedError(f"'{name}' needs conda-forge's list of releases, and the cache has none yet")
    if releases := [each for each in known if in_ranges(each, wanted)]:
        return releases
    raise UsageError(f"no release in '{name}' can be installed. {_offer(family, release)}")


def _offer(family: FamilyName, wanted: Version) -> str:
    known = available_releases(family)
    series = [each for each in known if each.release[: len(wanted.release)] == wanted.release]
    older, newer = [each for each in known if each < wanted], [each for each in known if each >= wanted]
    nearest = ", ".join(map(str, series or older[-_NEAREST:] + newer[:_NEAREST]))
    own = f"For another, build it and use {family}:PREFIX"
    return f"The nearest releases: {nearest}. {own}" if nearest else own
