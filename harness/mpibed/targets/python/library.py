"""The runtime's headers, Fortran modules and libmpi, which are built once for each compiler and Python."""

import hashlib
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

import mpibed_runtime
from mpibed.backends.base import Nodes
from mpibed.support.errors import TestbedError
from mpibed.support.store import cached, first_damage

_TOOLCHAIN = "gcc -dumpmachine && gcc --version && { gfortran --version; getconf GNU_LIBC_VERSION; true; }"


@cache
def _sources_digest() -> bytes:
    runtime = Path(mpibed_runtime.__file__).parent
    # The last two give the headers their constants.
    sources = sorted(each for part in ("compiled", "api", "core") for each in (runtime / part).rglob("*"))
    texts = [each.read_bytes() for each in sources if each.is_file() and each.suffix != ".pyc"]
    return hashlib.sha256(b"".join(texts)).digest()


def link_library(nodes: Nodes, prefix: PurePosixPath, modules: tuple[PurePosixPath, ...]) -> None:
    """Put `include` and `lib` in the prefix, from the cache.

    If that fails, as without a compiler, a script that compiles nothing must still run. Otherwise the wrapper
    tries the build itself, and tells what is wrong.
    """
    with suppress(TestbedError):
        built = nodes.share(_cached_build(nodes, prefix, modules))
        nodes.set_up("link libmpi", ["ln", "-s", str(built / "include"), str(built / "lib"), str(prefix)])


def _cached_build(nodes: Nodes, prefix: PurePosixPath, modules: tuple[PurePosixPath, ...]) -> Path:
    toolchain = nodes.set_up("find gcc", ["sh", "-c", _TOOLCHAIN])
    # The library starts the nodes' Python itself, and so holds these paths.
    setting = repr((toolchain, nodes.python, modules)).encode()
    digest = hashlib.sha256(_sources_digest() + setting).hexdigest()[:12]

    def build(directory: Path) -> None:
        scratch = nodes.root / "libmpi-build"
        nodes.set_up("build libmpi", [str(prefix / "bin" / "mpibed-build-library"), str(scratch)])
        shutil.copytree(nodes.get(scratch), directory, dirs_exist_ok=True)

    def damage(directory: Path) -> str | None:
        libraries = list(directory.glob("lib/libmpi.*")) or [directory / "lib/libmpi"]
        return first_damage([directory / "include/mpi.h", directory / "include/mpif.h", *libraries])

    return cached(f"runtime/libmpi-{digest}", "the runtime's libmpi", build, damage, quick=True)
