"""Builds the libraries that are preloaded, so that one build loads into programs of any C library.

They are linked to empty libraries with glibc's names, and so ask for no versions of symbols. Every glibc has
libraries of those names, and musl takes each of them to mean itself.
"""

import hashlib
import shutil
from pathlib import Path

from mpibed.backends.base import File, Nodes
from mpibed.support.paths import bundled
from mpibed.support.store import cached, first_damage

# A recipe may call `portable LIBRARY ARGUMENT...`.
_PRELUDE = """
command -v gcc >/dev/null || { echo "gcc is not installed; real MPIs and stacks need it" >&2; exit 1; }
cd "$1" && mkdir empty || exit
for name in libc.so.6 libdl.so.2 libpthread.so.0; do
    gcc -shared -nostdlib -x c /dev/null -Wl,-soname,$name -o empty/$name || exit
done
portable() {
    gcc -O1 -shared -fPIC -nostdlib -U_FORTIFY_SOURCE -fno-stack-protector -Wl,--no-as-needed,-z,lazy \\
        -o "$@" empty/* -lgcc || exit
}
"""
_EACH_APART = 'for source in *.c; do portable "${source%.c}.so" "$source"; done'
COMPILE = _PRELUDE + _EACH_APART


def preload_libraries(nodes: Nodes) -> Path:
    """Return a host directory with a library for each source in `images/preload`."""
    names = [f"{path.stem}.so" for path in (bundled("images") / "preload").glob("*.c")]
    return compiled_libraries(nodes, "preload", _EACH_APART, names)


def compiled_libraries(
    nodes: Nodes, folder: str, recipe: str, names: list[str], *, quick: bool = False
) -> Path:
    """Return a host directory with libraries from a folder of `images`, built once for each processor."""
    sources = {path.name: path.read_bytes() for path in sorted((bundled("images") / folder).glob("*.[ch]"))}
    script = _PRELUDE + recipe
    digest = hashlib.sha256(b"".join([script.encode(), *sources.values()])).hexdigest()[:12]
    what = f"the {folder} libraries"

    def build(directory: Path) -> None:
        with nodes.workshop() as workshop:
            scratch = workshop.root / f"{folder}-build"
            workshop.put({scratch / name: File(text) for name, text in sources.items()})
            workshop.set_up(f"compile {what}", ["sh", "-c", script, "sh", str(scratch)])
            for library in workshop.get(scratch).glob("*.so"):
                shutil.copy(library, directory)

    def damage(directory: Path) -> str | None:
        return first_damage(directory / name for name in names)

    return cached(f"openmpi/{folder}-{digest}-{nodes.python.machine}", what, build, damage, quick=quick)
