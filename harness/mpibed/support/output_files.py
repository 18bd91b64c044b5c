"""Writes the files that the user names, such as reports.

Each is written as a draft and renamed, so a reader never sees half of one. The `prepare` functions refuse a
name that would replace the user's own work.
"""

import os
import re
import secrets
import stat
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from mpibed.support.errors import TestbedError, UsageError

DRAFT_PREFIX = ".mpibed-draft-"
KEPT_MARK = ".mpibed-kept"  # a file in each folder that `--keep` makes

# How each kind of report begins, in every version.
_BEGINNINGS = {
    "json": rb'\s*\{\s*"format":\s*\d+,\s*"(runs|interrupted|shards)":',
    "junit": rb'<\?xml [^>]*>\s*<testsuites>\s*<testsuite name="mpibed[" ]',
    "html": rb"(?s)\s*<!DOCTYPE html>.*<title>mpibed: (\d+ runs?:|no runs)",
    "markdown": rb"## mpibed: (\d+ runs?:|no runs)",
}
_BEGINNING_BYTES = 1024


def write_whole(path: Path, text: str) -> None:
    data = text.encode(errors="replace")
    try:
        if is_stream(path):
            with open(path, "ab") as stream:
                stream.write(data)
            return
        final = Path(os.path.realpath(path))
        with draft_beside(final) as draft:
            with open(draft, "xb") as file:
                with suppress(FileNotFoundError):
                    inherit(draft, final.stat())  # first, so that a private file's text is never readable
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(final)
    except OSError as error:
        raise TestbedError(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def draft_beside(path: Path) -> Iterator[Path]:
    """Yield an unused name from which a file can be renamed to `path`. What is left there is removed."""
    draft = path.with_name(f"{DRAFT_PREFIX}{secrets.token_hex(8)}")
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def inherit(draft: Path, old: os.stat_result) -> None:
    """Give a draft the mode of the file that it replaces and, as far as this user may, its owners."""
    # One at a time: an ordinary user may often set the group, though never the owner.
    for owners in ((-1, old.st_gid), (old.st_uid, -1)):
        with suppress(OSError):
            os.chown(draft, *owners)
    with suppress(PermissionError):  # a file system that has no modes
        draft.chmod(stat.S_IMODE(old.st_mode))


def prepare(path: Path) -> None:
    """Make a file's folder and check that it can be written, so that a long run does not end in a refusal."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot make the folder of {path}: {error.strerror}") from None
    written_to = path if is_stream(path) else Path(os.path.realpath(path)).parent
    if not os.access(written_to, os.W_OK):
        raise UsageError(f"cannot write {path}: Permission denied")


def prepare_reports(files: Mapping[str, Path], inputs: Iterable[Path]) -> None:
    """Refuse reports, given by kind, that would replace each other or anything but an earlier report."""
    if len(set(map(_spelling, files.values()))) < len(files):
        raise UsageError("give each report a file of its own")
    refuse_inputs({f"--{kind}": path for kind, path in files.items()}, inputs)
    for kind, path in files.items():
        if path.suffix.lower() in (".yaml", ".yml"):
            raise UsageError(
                f"{path} is named like a case, and a report would replace it. Name the report's file"
            )
        if (start := present_content(path, _BEGINNING_BYTES)) and not re.match(_BEGINNINGS[kind], start):
            raise UsageError(
                f"--{kind} would replace {path}, which is not an earlier report of that kind. "
                "Name another file for the report, or remove this one first"
            )
    for path in files.values():
        prepare(path)


def refuse_inputs(outputs: Mapping[str, Path], inputs: Iterable[Path]) -> None:
    """Refuse an output, given by its option, that is one of the inputs under any name."""
    options = {key: option for option, path in outputs.items() if (key := _identity(path))}
    if not options:  # no output exists yet, so there is no need to list the inputs
        return
    for source in inputs:
        if (key := _identity(source)) and (option := options.get(key)):
            raise UsageError(
                f"{option} {outputs[option]} would replace {source}, which this command reads. "
                "Name another file"
            )


def is_kept(path: Path) -> bool:
    """A run that `--keep` saved holds copies of the user's files, which must not be taken for those."""
    return os.path.exists(path / KEPT_MARK)


def prepare_kept(folder: Path, reports: Mapping[str, Path]) -> None:
    """Refuse a folder for `--keep` that a report, given by kind, would have to replace."""
    for kind, path in reports.items():
        if Path(_spelling(folder)).is_relative_to(_spelling(path)):
            raise UsageError(f"--keep makes a folder of {path}. Name another file for --{kind}")
    prepare(folder / KEPT_MARK)


def present_content(path: Path, limit: int) -> bytes:
    """Return the start of what writing to a path would destroy."""
    final = os.path.realpath(path)
    if is_stream(path) or not os.path.isfile(final):
        return b""
    try:
        with open(final, "rb") as file:
            return file.read(limit)
    except OSError as error:
        raise UsageError(f"cannot tell whether {path} may be replaced: {error.strerror}") from None


def is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/stdout, is written once and must not be replaced."""
    return path.parent in (Path("/dev"), Path("/dev/fd")) or (os.path.exists(path) and not path.is_file())


def _identity(path: Path) -> tuple[int, int] | None:
    """Tell regular files apart as the file system does, whatever their names."""
    try:
        status = os.stat(os.path.realpath(path))
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _spelling(path: Path) -> str:
    """Files that do not exist yet can be compared only by name, and macOS ignores case and Unicode form."""
    name = os.path.abspath(path) if is_stream(path) else os.path.realpath(path)
    return unicodedata.normalize("NFC", name).casefold()
