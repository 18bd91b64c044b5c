"""Builds stand-ins with the `mpicc` on the nodes' PATH.

The cache holds object files, by what the preprocessor makes of the source, and so by the target's own mpi.h.
Linking is done for each run, since a program holds the path of its library, which lasts only for that run.
"""

import hashlib
import shlex
import shutil
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from mpibed.backends.base import File, Nodes
from mpibed.stand_ins.catalogue import FAMILY, sources
from mpibed.support.errors import Skip, TestbedError
from mpibed.support.store import cached, first_damage
from mpibed.support.text import shortened

# With -g, a hang report or a backtrace can name the line.
_COMPILE = 'mpicc -std=gnu99 -g -fPIC -fdebug-prefix-map="$PWD"=stand-ins'
_PREPROCESS_SECONDS = 120

# Ranks may run this at the same moment, so each builds a file of its own and renames it.
_ON_FIRST_USE = """\
#!/bin/sh
program={folder}/"${{0##*/}}"
if [ ! -x "$program" ]; then
    (cd {folder} && new=$(mktemp new.XXXXXX) &&
        {compile} {family}.c -o "$new" && mv -f "$new" "$program") || {{
        echo "${{0##*/}}: cannot build this stand-in. It needs mpicc and a C compiler, such as gcc" >&2
        exit 127
    }}
fi </dev/null
exec "$program" "$@"
"""


def put_sources(nodes: Nodes, folder: PurePosixPath) -> None:
    nodes.put({folder / name: File(text) for name, text in sources().items()})


def build(nodes: Nodes, names: Collection[str], folder: PurePosixPath, destination: PurePosixPath) -> None:
    """Make the programs in `destination`, from the sources in `folder`. With no compiler, raise `Skip`."""
    commands = [["mkdir", "-p", str(destination)]]
    for family in sorted({FAMILY[name] for name in names}):
        members = sorted(name for name in names if FAMILY[name] == family)
        first, *others = (str(destination / name) for name in members)
        nodes.put({folder / f"{family}.o": File(_object_code(nodes, members[0], folder))})
        commands += [["mpicc", str(folder / f"{family}.o"), "-o", first]]
        commands += [["cp", first, other] for other in others]
    nodes.set_up("link the stand-ins", ["sh", "-c", " && ".join(map(shlex.join, commands))])


def built_on_first_use(name: str, folder: PurePosixPath) -> File:
    """Give a script that stands for a program that nobody has named yet, as in an interactive shell."""
    script = _ON_FIRST_USE.format(folder=shlex.quote(str(folder)), compile=_COMPILE, family=FAMILY[name])
    return File(script.encode(), executable=True)


def _in_folder(folder: PurePosixPath, command: str) -> list[str]:
    return ["sh", "-c", f'cd "$1" && {command}', "sh", str(folder)]


def _object_code(nodes: Nodes, name: str, folder: PurePosixPath) -> bytes:
    family = FAMILY[name]
    file = f"{family}.o"

    def compile_into(entry: Path) -> None:
        nodes.set_up(
            f"compile the stand-in {name}", _in_folder(folder, f"{_COMPILE} -c {family}.c -o {file}")
        )
        shutil.copy(nodes.get(folder) / file, entry)

    inputs = [_preprocessed(nodes, name, folder), _COMPILE.encode(), *sources().values()]
    digest = hashlib.sha256(b"".join(inputs)).hexdigest()[:16]
    entry = cached(
        f"stand-ins/{family}-{digest}",
        f"the stand-in {name}",
        compile_into,
        lambda at: first_damage([at / file]),
    )
    return (entry / file).read_bytes()


def _preprocessed(nodes: Nodes, name: str, folder: PurePosixPath) -> bytes:
    """With -dD the macros stay in, among them those that tell the compiler's version and the processor."""
    first = nodes.cluster.nodes[0].name
    argv = _in_folder(folder, f"mpicc -E -P -dD {FAMILY[name]}.c")
    done = nodes.run({first: argv}, _PREPROCESS_SECONDS)[first]
    if done.status is None:
        raise TestbedError(f"cannot build the stand-in {name}: mpicc took over {_PREPROCESS_SECONDS} s")
    if done.status != 0:
        said = " ".join(word for word in done.stderr.decode(errors="replace").split() if word.strip("-"))
        raise Skip(
            f"the stand-in {name} needs the target's mpicc and a C compiler. Install gcc and the C library's "
            f"headers on the host, or in the image. mpicc failed with '{shortened(said, 200)}'"
        )
    return done.stdout
