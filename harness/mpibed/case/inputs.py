"""Lists the files that a command reads, so that none of its outputs replaces one."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from mpibed.case.files import working_files
from mpibed.case.model import Case


def case_inputs(cases: Iterable[Case], targets: Iterable[str]) -> Iterator[Path]:
    """Yield the cases' own files, what they name, and the defect files in the names of targets."""
    yield from (Path(name.partition("+")[2]) for name in targets if name.endswith(".py"))
    for case in cases:
        nodes = case.cluster.nodes.values() if isinstance(case.cluster.nodes, dict) else ()
        topologies = filter(None, [case.cluster.topology, *(node.topology for node in nodes)])
        yield case.path
        yield from (case.directory / os.path.expanduser(name) for name in set(topologies))
        yield from (case.directory / name for name in filter(None, [case.defect, *case.copy]))
        # `copy: [.]` takes in the last report too, and the command must work twice. The other files of that
        # folder are safe because they do not look like reports, unless they are empty.
        named = [PurePosixPath(name) for name in case.copy if PurePosixPath(name).parts]
        for name, source in working_files(case).items():
            if isinstance(source, Path) and (
                any(map(name.is_relative_to, named)) or not source.stat().st_size
            ):
                yield source


def command_inputs(argv: Sequence[str]) -> Iterator[Path]:
    """Yield whatever may name a file in a command, also inside `sh -c '...'` and `--option=FILE`."""
    for word in argv:
        yield from map(Path, {word, *re.split(r"""[\s=,;&|<>()'"]+""", word)})
