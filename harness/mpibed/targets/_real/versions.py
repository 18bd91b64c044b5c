"""Reads what a build says of itself, and works out which release it counts as."""

import re
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from mpibed.support.families import FamilyName
from mpibed.support.releases import three_numbers

OMPI_INFO_OPTIONS = ("--parsable", "--all")

# After the numbers comes free text: a1, rc2, or a vendor's mark such as amzn1, which does not count.
_VERSION = re.compile(r"\d+\.\d+(?:\.\d+)?(?:(?:a|b|rc)\d+)?")
# What `git describe` says at a release's tag, or some commits after it.
_FROM_RELEASE_TAG = re.compile(r"v(\d+\.\d+\.\d+)(?:-\d+-g[0-9a-f]+)?")
_OPEN_MPI = re.compile(r"Open MPI v([^,]*)(?:.*, repo rev: ([^,]*))?")
_MPICH = re.compile(r"^MPICH Version:\s*(\S+)", re.MULTILINE)


class NoAnswer(Exception):
    """A build's program did not run, or did not tell its version."""


class BuildInfo(NamedTuple):
    version: Version
    commit: str | None
    paths: dict[str, Path]  # by configure's names, such as libdir
    parts: list[Path]  # the prefixes of a PRRTE and a PMIx that were installed apart


def read_ompi_info(text: str) -> BuildInfo:
    fields = dict(re.findall(r"^(ompi:version:\w+|path:\w+|config:cli):(.*)", text, re.MULTILINE))
    banner = re.search(r"^Open MPI v(.*)", text, re.MULTILINE)
    reported = fields.get("ompi:version:full") or (banner[1] if banner else "")
    commit = fields.get("ompi:version:repo")
    version = release_of(reported, commit or "")
    if not version or "path:libdir" not in fields:
        raise NoAnswer(f"ompi_info did not tell its version:\n{text.strip()[:2000]}")
    # A value with a colon in it is quoted.
    paths = {
        key.removeprefix("path:"): Path(value.strip('"'))
        for key, value in fields.items()
        if key.startswith("path:")
    }
    parts = re.findall(r"'--with-(?:prrte|pmix)=(/[^']*)'", fields.get("config:cli", ""))
    return BuildInfo(version, commit, paths, [Path(part) for part in parts])


def read_mpichversion(text: str) -> Version:
    found = _MPICH.search(text)
    if not (found and (version := release_of(found[1]))):
        raise NoAnswer(f"mpichversion did not tell a version of MPICH:\n{text.strip()[:2000]}")
    return version


def release_of(version: str, revision: str = "") -> Version | None:
    """Return the release of a build, from the version and the git revision that it reports.

    A build from Open MPI's tag v5.0.10 calls itself 5.0.10rc2. Only its revision shows that it is 5.0.10.
    """
    numbers = _VERSION.match(version)
    if not numbers:
        return None
    release, tag = three_numbers(Version(numbers[0])), _FROM_RELEASE_TAG.fullmatch(revision)
    return Version(tag[1]) if tag and tag[1] == release.base_version else release


def release_of_library(text: str, family: FamilyName) -> Version | None:
    """Read what `MPI_Get_library_version` returns. A library of another family gives None."""
    found = (_MPICH if family == "mpich" else _OPEN_MPI).match(text)
    return release_of(*found.groups("")) if found else None
