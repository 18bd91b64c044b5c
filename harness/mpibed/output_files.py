"""Writes the files that the user names, each whole at every moment, even if the harness is killed."""

import os
from pathlib import Path

from mpibed.errors import TestbedError, UsageError


def write_whole(path: Path, text: str) -> None:
    data = text.encode(errors="replace")
    try:
        if is_stream(path):
            with open(path, "ab") as stream:
                stream.write(data)
            return
        final = Path(os.path.realpath(path))
        draft = final.with_name(f".mpibed-{os.getpid()}.tmp")
        try:
            draft.write_bytes(data)
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise TestbedError(f"cannot write {path}: {error.strerror}") from None


def prepare(path: Path) -> None:
    """Refuse a path that cannot be written now, and not after a long run."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot make the folder of {path}: {error.strerror}") from None
    if not os.access(path if is_stream(path) else path.parent, os.W_OK):
        raise UsageError(f"cannot write {path}: Permission denied")


def prepare_report(path: Path) -> None:
    """Also refuse the name of a case, which `--json cases/*.yaml` would overwrite."""
    if path.suffix.lower() in (".yaml", ".yml"):
        raise UsageError(
            f"{path} is named like a case, and a report would replace it. Name the report's file"
        )
    prepare(path)


def is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/stdout, is written once and must not be replaced."""
    return path.parent in (Path("/dev"), Path("/dev/fd")) or (os.path.exists(path) and not path.is_file())
