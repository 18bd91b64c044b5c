"""The file that `mpibed shrink` writes. It replaces only an unedited earlier result for the same case."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from mpibed.case.loading import dump_case
from mpibed.case.model import Case
from mpibed.support import limits
from mpibed.support.errors import UsageError
from mpibed.support.output_files import prepare, present_content, refuse_inputs, write_whole


def prepare_shrunk(path: Path, original: Case, inputs: Iterable[Path]) -> None:
    refuse_inputs({"-o": path}, inputs)
    present = present_content(path, limits.CASE_BYTES + 1)
    if present and not _came_from(original, present):
        raise UsageError(
            f"-o would replace {path}, which was not shrunk from {original.path} or has been edited since. "
            "Name another file, or remove this one first"
        )
    prepare(path)


def write_shrunk(case: Case, original: Case) -> None:
    body = dump_case(case)
    write_whole(case.path, f"{_stamp(original, body)}\n{body}")


def _stamp(original: Case, body: str) -> str:
    """Return the file's first line. Its digest no longer fits once the rest has been edited."""
    digest = hashlib.sha256(f"{original.name}/{body}".encode(errors="replace")).hexdigest()
    return f"# Written by `mpibed shrink` ({digest[:8]})"


def _came_from(original: Case, data: bytes) -> bool:
    first, _, body = data.decode(errors="replace").partition("\n")
    return first == _stamp(original, body)
