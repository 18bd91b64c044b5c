"""Builds the libraries of `images/preload`, so that one build loads into programs of any C library.

They are linked to empty libraries with glibc's names, and so ask for no versions of symbols. Every glibc has
libraries of those names, and musl takes each of them to mean itself.
"""

import hashlib
import shutil
from pathlib import Path

from mpibed.backends.base import File, Nodes
from mpibed.support.paths import bundled
from mpibed.support.store import cached, first_damage

COMPILE = """
command -v gcc >/dev/null || { echo "gcc is not installed; real MPIs need it" >&2; exit 1; }
cd "$1" && mkdir empty || exit
for name in libc.so.6 libdl.so.2 libpthread.so.0; do
    gcc -shared -nostdlib -x c /dev/null -Wl,-soname,$name -o empty/$name || exit
done
for source in *.c; do
    gcc -O1 -shared -fPIC -nostdlib -U_FORTIFY_SOURCE -fno-stack-protector "$source" -o "${source%.c}.so" \\
        -Wl,--no-as-needed,-z,lazy empty/* -lgcc || exit
done
"""


def preload_libraries(nodes: Nodes) -> Path:
    """Return a host directory with the libraries, which are built once for each processor."""
    paths = sorted((bundled("images") / "preload").glob("*.[ch]"))
    sources = {path.name: path.read_bytes() for path in paths}
    digest = hashlib.sha256(b"".join([COMPILE.encode(), *sources.values()])).hexdigest()[:12]

    def build(directory: Path) -> None:
        with nodes.workshop() as workshop:
            scratch = workshop.root / "preload-build"
            workshop.put({scratch / name: File(text) for name, text in sources.items()})
            workshop.set_up("compile the preload libraries", ["sh", "-c", COMPILE, "sh", str(scratch)])
            for library in workshop.get(scratch).glob("*.so"):
                shutil.copy(library, directory)

    def damage(directory: Path) -> str | None:
        return first_damage(directory / f"{path.stem}.so" for path in paths if path.suffix == ".c")

    return cached(f"openmpi/preload-{digest}-{nodes.python.machine}", "the preload libraries", build, damage)
