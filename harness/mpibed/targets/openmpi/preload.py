"""Builds the libraries of `images/preload` with the nodes' own compiler, once for each kind of node."""

import hashlib
import shutil
from pathlib import Path

from mpibed.backends.base import File, Nodes
from mpibed.support.integrity import first_damage
from mpibed.support.paths import bundled
from mpibed.support.store import cached

_COMPILE = """
command -v gcc >/dev/null || { echo "gcc is not installed; real releases need it" >&2; exit 1; }
cd "$1" && for source in *.c; do
    gcc -O2 -shared -fPIC "$source" -o "${source%.c}.so" -ldl -pthread || exit
done
"""


def preload_libraries(nodes: Nodes) -> Path:
    """Return a host directory with one shared object for each source file."""
    sources = {path.name: path.read_bytes() for path in sorted((bundled("images") / "preload").glob("*.c"))}
    libc = nodes.set_up("find glibc", ["getconf", "GNU_LIBC_VERSION"])
    digest = hashlib.sha256(b"".join([libc.encode(), *sources.values()])).hexdigest()[:12]

    def build(directory: Path) -> None:
        scratch = nodes.root / "preload-build"
        nodes.put({scratch / name: File(text) for name, text in sources.items()})
        nodes.set_up("compile the preload libraries", ["sh", "-c", _COMPILE, "sh", str(scratch)])
        for library in nodes.get(scratch).glob("*.so"):
            shutil.copy(library, directory)

    def damage(directory: Path) -> str | None:
        return first_damage((directory / name).with_suffix(".so") for name in sources if name.endswith(".c"))

    return cached(f"openmpi/preload-{digest}-{nodes.python.machine}", "the preload libraries", build, damage)
