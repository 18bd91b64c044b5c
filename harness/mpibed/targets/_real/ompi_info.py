"""Asks a build on the host where its parts are, and works out which release a build counts as."""

import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from mpibed.backends.base import Environment

_SECONDS = 60

# After the numbers comes free text: a1, rc2, or a vendor's mark such as amzn1, which does not count.
_VERSION = re.compile(r"\d+\.\d+(?:\.\d+)?(?:(?:a|b|rc)\d+)?")
# What `git describe` says at a release's tag, or some commits after it.
_FROM_RELEASE_TAG = re.compile(r"v(\d+\.\d+\.\d+)(?:-\d+-g[0-9a-f]+)?")
_LIBRARY = re.compile(r"Open MPI v([^,]*)(?:.*, repo rev: ([^,]*))?")


class NoAnswer(Exception):
    """`ompi_info` did not run, or did not tell its version."""


class BuildInfo(NamedTuple):
    version: Version
    paths: dict[str, Path]  # by configure's names, such as libdir
    parts: list[Path]  # the prefixes of a PRRTE and a PMIx that were installed apart


def ask(program: Path, environment: Environment) -> BuildInfo:
    text = _run(program, environment)
    fields = dict(re.findall(r"^(ompi:version:\w+|path:\w+|config:cli):(.*)", text, re.MULTILINE))
    banner = re.search(r"^Open MPI v(.*)", text, re.MULTILINE)
    reported = fields.get("ompi:version:full") or (banner[1] if banner else "")
    version = release_of(reported, fields.get("ompi:version:repo", ""))
    if not version or "path:libdir" not in fields:
        raise NoAnswer(f"{program} did not tell its version:\n{text.strip()}")
    # A value with a colon in it is quoted.
    paths = {
        key.removeprefix("path:"): Path(value.strip('"'))
        for key, value in fields.items()
        if key.startswith("path:")
    }
    parts = re.findall(r"'--with-(?:prrte|pmix)=(/[^']*)'", fields.get("config:cli", ""))
    return BuildInfo(version, paths, [Path(part) for part in parts])


def _run(program: Path, environment: Environment) -> str:
    # 5.x needs a home. An empty one keeps the caller's parameters and components out.
    with tempfile.TemporaryDirectory() as home:
        try:
            done = subprocess.run(
                [program, "--parsable", "--all"],
                env={"PATH": os.defpath, "HOME": home, **environment},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise NoAnswer(str(error)) from None
    return os.fsdecode(done.stdout)


def release_of(version: str, revision: str = "") -> Version | None:
    """Return the release of a build, from the version and the git revision that it reports.

    A build from the tag v5.0.10 calls itself 5.0.10rc2. Only its revision shows that it is 5.0.10.
    """
    numbers = _VERSION.match(version)
    if not numbers:
        return None
    release, tag = Version(numbers[0]), _FROM_RELEASE_TAG.fullmatch(revision)
    return Version(tag[1]) if tag and tag[1] == release.base_version else release


def release_of_library(text: str) -> Version | None:
    """Read what `MPI_Get_library_version` returns."""
    found = _LIBRARY.match(text)
    return release_of(*found.groups("")) if found else None
