"""What is taken out of an installed release, and whether the rest is still as it was installed."""

import hashlib
import os
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from mpibed.support.families import TITLES
from mpibed.support.store import file_damage

# Libraries that a prefix may lack, and the components that link to them.
_USERS = {
    "libucp.so.0": "mca_*_uc[xt].*",
    "libucc.so.1": "mca_*_ucc.*",
    "libibverbs.so.1": "mca_btl_openib.*",
}


class _InstalledFile(msgspec.Struct):
    path: str = msgspec.field(name="_path")
    path_type: str
    size_in_bytes: int | None = None
    sha256: str | None = None
    sha256_in_prefix: str | None = None


class _InstalledFiles(msgspec.Struct):
    paths: list[_InstalledFile]


class Package(msgspec.Struct):
    """A record in `conda-meta`."""

    name: str
    version: str
    build: str
    paths_data: _InstalledFiles
    subdir: str = ""
    depends: list[str] = []


def packages(prefix: Path) -> list[Package]:
    return [msgspec.json.decode(each.read_bytes(), type=Package) for each in prefix.glob("conda-meta/*.json")]


def programs(owners: Iterable[Package], prefix: Path) -> dict[str, Path]:
    paths = (prefix / file.path for each in owners for file in each.paths_data.paths)
    return {path.name: path for path in paths if path.parent == prefix / "bin" and path.exists()}


def size(prefix: Path) -> int:
    paths = (os.path.join(folder, name) for folder, _, names in os.walk(prefix) for name in names)
    return sum(os.lstat(path).st_size for path in paths)


def make_stock(prefix: Path) -> None:
    """Remove the packager's parameters, and the components that would load the host's libraries."""
    for pattern in _unwanted(prefix):
        for path in prefix.glob(pattern):
            path.unlink()


def _unwanted(prefix: Path) -> list[str]:
    """Return the patterns of the files that `make_stock` removes."""
    return [
        *("etc/openmpi-mca-params.conf", "lib/openmpi/mca_*gpusm*"),
        # Programs must link to their own compiler's library: an older one crashes in their first `print`.
        "lib/libgfortran.so",
        *(f"lib/{plugins}/*{gpu}*" for plugins in ("openmpi", "ucx", "ucc") for gpu in ("cuda", "nccl")),
        *(f"lib/openmpi/{user}" for needed, user in _USERS.items() if not (prefix / "lib" / needed).exists()),
    ]


def damage(prefix: Path, holds_mpi: bool = True) -> str | None:
    """Compare the files with the installer's records."""
    unwanted = _unwanted(prefix)
    present, needed = set(), set[str]()
    for record in prefix.glob("conda-meta/*.json"):
        try:
            package = msgspec.json.decode(record.read_bytes(), type=Package)
        except msgspec.DecodeError:
            return f"{record} is cut short"
        present.add(package.name)
        needed |= {spec.split()[0] for spec in package.depends if not spec.startswith("__")}
        installed = record.stat().st_mtime
        for file in package.paths_data.paths:
            problem = _file_damage(prefix, file, installed)
            if problem and not any(fnmatchcase(file.path, pattern) for pattern in unwanted):
                return problem
    if not holds_mpi:
        present |= TITLES.keys()
    if present.isdisjoint(TITLES):
        return f"{prefix} has no record of an MPI"
    return f"{prefix} has no record of {min(needed - present)}" if needed - present else None


def _file_damage(prefix: Path, file: _InstalledFile, installed: float) -> str | None:
    path = prefix / file.path
    if path.parent.name == "__pycache__":  # the prefix's own Python rewrites these whenever it sees fit
        return None
    if file.path_type != "hardlink" or file.size_in_bytes is None:
        return None if os.path.lexists(path) else f"{path} is missing"
    if problem := file_damage(path, file.size_in_bytes):
        return problem
    # Only a file that was written after the install is worth reading.
    expected = file.sha256_in_prefix or file.sha256
    if expected and path.stat().st_mtime > installed:
        with path.open("rb") as content:
            if hashlib.file_digest(content, "sha256").hexdigest() != expected:
                return f"{path} has been changed"
    return None
