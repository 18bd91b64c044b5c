"""Which release a build counts as, from the version and the git revision that it reports."""

import re

from packaging.version import Version

# After the numbers comes free text: a1, rc2, or a vendor's mark such as amzn1, which does not count.
_VERSION = re.compile(r"\d+\.\d+(?:\.\d+)?(?:(?:a|b|rc)\d+)?")
# What `git describe` says at a release's tag, or some commits after it.
_FROM_RELEASE_TAG = re.compile(r"v(\d+\.\d+\.\d+)(?:-\d+-g[0-9a-f]+)?")
_LIBRARY = re.compile(r"Open MPI v([^,]*)(?:.*, repo rev: ([^,]*))?")


def release_of(version: str, revision: str = "") -> Version | None:
    """A build from the tag v5.0.10 calls itself 5.0.10rc2. Only its revision shows that it is 5.0.10."""
    numbers = _VERSION.match(version)
    if not numbers:
        return None
    release, tag = Version(numbers[0]), _FROM_RELEASE_TAG.fullmatch(revision)
    return Version(tag[1]) if tag and tag[1] == release.base_version else release


def release_of_library(text: str) -> Version | None:
    """Read what `MPI_Get_library_version` returns."""
    found = _LIBRARY.match(text)
    return release_of(*found.groups("")) if found else None
