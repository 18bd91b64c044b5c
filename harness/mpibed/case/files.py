"""The files of a case.

`working_files` lists what goes into its working directory: the texts of `files`, and what `copy` names.
`case_inputs` and `command_inputs` list what a command reads, so that none of its outputs replaces an input.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import dropwhile
from pathlib import Path, PurePosixPath

from mpibed.case.ignored import ignored_in, repository_of
from mpibed.case.model import Case
from mpibed.support import limits
from mpibed.support.errors import Invalid, Keys
from mpibed.support.output_files import DRAFT_PREFIX, is_kept

_NAME_BYTES = 255
_PATH_BYTES = 1024


def working_files(case: Case) -> dict[PurePosixPath, str | Path]:
    """Map each relative name to its text or to the file to copy, or raise `Invalid`. Nothing is read."""
    found: dict[PurePosixPath, tuple[Keys, str | Path]] = {}
    for name, text in case.files.items():
        keys = ("files", name)
        path = _inside(name, keys)
        if not path.parts or name.endswith("/"):
            raise Invalid(keys, "names a folder; give the file a name")
        if path in found:
            raise Invalid(keys, f"is a second name for {path}")
        found[path] = (keys, text)
    for index, path, source in _copies(case):
        if path in found and found[path][1] != source:
            other = "in `files`" if found[path][0][0] == "files" else f"copied from {found[path][1]}"
            raise Invalid(("copy", index), f"{path} is {other} too; keep one of them")
        found[path] = (("copy", index), source)
    for path, (where, _) in found.items():
        if clash := next((parent for parent in path.parents if parent in found), None):
            raise Invalid(where, f"{clash} cannot be both a file and a folder")
    return {path: source for path, (_, source) in found.items()}


def named_files(files: Mapping[str, str | bytes | Path]) -> dict[PurePosixPath, str | bytes | Path]:
    """Check the files that Python code gives for a working directory, or raise `Invalid`."""
    for name, source in files.items():
        if isinstance(source, Path) and not source.is_file():
            raise Invalid(("files", name), f"there is no file {source}")
    return {_inside(name, ("files", name)): source for name, source in files.items()}


def _inside(name: str, keys: Keys) -> PurePosixPath:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or name.startswith("~/"):
        raise Invalid(keys, "must stay inside the working directory: give a relative name without '..'")
    too_long = len(name.encode()) > _PATH_BYTES or any(len(p.encode()) > _NAME_BYTES for p in path.parts)
    if not name or "\0" in name or too_long:
        raise Invalid(keys, "is not a usable file name")
    return path


def siblings(case: Case) -> tuple[str, ...]:
    """Name what `copy` takes from the folder above the case's."""
    paths = (PurePosixPath(name).parts for name in case.copy)
    return tuple(
        dict.fromkeys(parts[1] for parts in paths if parts[0:1] == ("..",) and parts[1:2] != ("..",))
    )


def _destination(case: Case, name: str, keys: Keys) -> PurePosixPath:
    """Return the name on the nodes of an entry of `copy`: its own, less any `..` at the start."""
    parts = PurePosixPath(name).parts
    rest = tuple(dropwhile("..".__eq__, parts))
    levels = len(parts) - len(rest)
    if not levels:
        return _inside(name, keys)
    if not rest:
        raise Invalid(
            keys, "would copy the case's own folder too. Name a folder beside it, such as ../common"
        )
    if levels > 1:
        repository = repository_of(case.directory)
        if not repository or levels > len(case.directory.resolve().relative_to(repository).parts):
            raise Invalid(keys, "reaches too far: go up one folder, or stay inside the case's git repository")
    return _inside("/".join(rest), keys)


def _walk(top: Path) -> Iterator[Path]:
    """Yield a file, or a folder and all in it that git does not ignore."""
    pending, ignored = [top], set[Path]()
    while pending:
        yield (source := pending.pop())
        if source.is_dir() and (source == top or not is_kept(source)):
            # Git looks neither through a link nor into another repository.
            if source == top or source.is_symlink() or os.path.exists(source / ".git"):
                ignored |= ignored_in(source)
            # Leave out the draft of a report. It may be gone again before it is copied.
            inside = (each for each in source.iterdir() if not each.name.startswith(DRAFT_PREFIX))
            pending.extend(each for each in inside if each not in ignored and each.name != ".git")


def _copies(case: Case) -> Iterator[tuple[int, PurePosixPath, Path]]:
    """Yield each file to copy: the index of its entry in `copy`, its name on the nodes, and its source."""
    count = size = 0
    for index, name in enumerate(case.copy):
        keys = ("copy", index)
        destination, top = _destination(case, name, keys), case.directory / name
        try:
            for source in _walk(top):
                count += 1
                size += source.stat().st_size
                if count > limits.COPY_FILES or size > limits.COPY_BYTES:
                    limit = f"{limits.COPY_FILES:,} files or {limits.COPY_BYTES // limits.MIB} MiB"
                    raise Invalid(keys, f"past the limit of {limit}")
                if source.is_file():
                    yield index, destination / source.relative_to(top), source
                elif source == top and not source.is_dir():
                    raise Invalid(keys, f"{source} is a pipe, a socket or a device; name a file or a folder")
        except OSError as error:
            raise Invalid(keys, f"cannot read {error.filename}: {error.strerror}") from None


def case_inputs(cases: Iterable[Case], targets: Iterable[str]) -> Iterator[Path]:
    """Yield the cases' own files, what they name, and the defect files in the names of targets."""
    yield from (Path(name.partition("+")[2]) for name in targets if name.endswith(".py"))
    for case in cases:
        nodes = case.cluster.nodes.values() if isinstance(case.cluster.nodes, dict) else ()
        topologies = filter(None, [case.cluster.topology, *(node.topology for node in nodes)])
        yield case.path
        yield from (case.directory / os.path.expanduser(name) for name in set(topologies))
        yield from (case.directory / name for name in filter(None, [case.defect, *case.copy]))
        # `copy: [.]` also copies the report of the last run, which the next run must be able to replace. So
        # what `.` brings in is not listed: `prepare_reports` refuses to replace anything but a report anyway.
        # It cannot tell that of an empty file, so those are listed.
        named = [_destination(case, name, ()) for name in case.copy if PurePosixPath(name).parts]
        for name, source in working_files(case).items():
            if not isinstance(source, Path):
                continue
            is_named = any(map(name.is_relative_to, named))
            if is_named or source.stat().st_size == 0:
                yield source


def command_inputs(argv: Sequence[str]) -> Iterator[Path]:
    """Yield whatever may name a file in a command, also inside `sh -c '...'` and `--option=FILE`."""
    for word in argv:
        yield from map(Path, {word, *re.split(r"""[\s=,;&|<>()'"]+""", word)})
