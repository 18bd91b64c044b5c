"""Gets Slurm into the cache, from the apt sources of this machine or else of the node image.

`images/slurm/unpack.sh` does the work in either place, and what it makes runs on any Linux.
"""

import hashlib
import io
import os
import shlex
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from mpibed import backends
from mpibed.support.errors import Skip, TestbedError
from mpibed.support.paths import bundled
from mpibed.support.store import cached, file_damage

_LISTING = "sizes"
_SECONDS = 600
_HOW_TO_GET = (
    "It is fetched once, and needs a network and either apt with Debian's or Ubuntu's sources, "
    "or Docker with the default base image"
)

# Why Slurm could not be had, by entry. Asking again for each case would be slow.
_failures: dict[str, str] = {}


def slurm_directory(machine: str, top: PurePosixPath) -> Path:
    """Return a host directory with Slurm for a processor, to be run under `top`, or raise `Skip`."""
    recipe = f"top={shlex.quote(str(top))}\n" + (bundled("images") / "slurm/unpack.sh").read_text()
    name = f"slurm/{hashlib.sha256(recipe.encode()).hexdigest()[:12]}-{machine}"

    def build(directory: Path) -> None:
        if name not in _failures:
            causes = []
            for where, unpack in _sources(machine):
                try:
                    return _extract(unpack(recipe), directory)
                except TestbedError as error:
                    causes.append(f"{where}: {error}")
            _failures[name] = f"cannot get Slurm. {_HOW_TO_GET}. {'. '.join(causes)}"
        raise Skip(_failures[name])

    return cached(name, "Slurm", build, _damage)


def release_of(directory: Path) -> tuple[int, int]:
    """Return Slurm's year and month, such as (22, 5)."""
    year, month, *_ = (directory / "version").read_text().split(".")
    return int(year), int(month)


def _sources(machine: str) -> Iterator[tuple[str, Callable[[str], bytes]]]:
    if machine == os.uname().machine and shutil.which("apt-get") and shutil.which("dpkg-deb"):
        yield "With this machine's apt", _unpack_on_host
    yield "With Docker", backends.create("docker").run_online


def _unpack_on_host(recipe: str) -> bytes:
    with tempfile.TemporaryDirectory(prefix="mpibed-slurm-") as scratch:
        try:
            done = subprocess.run(
                ["sh", "-c", recipe],
                cwd=scratch,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise TestbedError(f"no result within {_SECONDS} s") from None
    if done.returncode:
        raise TestbedError(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    return done.stdout


def _extract(archive: bytes, directory: Path) -> None:
    """Write the archive's plain files, which is all that it has, and a list of their sizes."""
    listing = []
    with tarfile.open(fileobj=io.BytesIO(archive)) as members:
        for member in members:
            if member.isfile() and (content := members.extractfile(member)):
                path = directory / member.name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.read())
                path.chmod(0o755)
                listing.append(f"{member.size} {member.name}\n")
    (directory / _LISTING).write_text("".join(listing))


def _damage(directory: Path) -> str | None:
    listing = directory / _LISTING
    if not listing.is_file():
        return f"{listing} is missing"
    entries = (line.partition(" ") for line in listing.read_text().splitlines())
    return next(filter(None, (file_damage(directory / name, int(size)) for size, _, name in entries)), None)
