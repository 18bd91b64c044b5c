"""Writes an export's folder whole, and never over the user's files."""

import os
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from mpibed.backends.base import File, write_files
from mpibed.support.errors import UsageError
from mpibed.support.output_files import DRAFT_PREFIX, prepare


def prepare_folder(folder: Path) -> None:
    if folder.is_dir() and any(folder.iterdir()):
        raise UsageError(f"-o {folder} is not empty. Name a new folder, or remove this one first")
    prepare(folder / "ISSUE.md" if folder.is_dir() else folder)


def write_folder(folder: Path, files: Mapping[PurePosixPath, File]) -> None:
    prepare_folder(folder)  # again, since the run may have been long
    folder.mkdir(exist_ok=True)
    with TemporaryDirectory(prefix=DRAFT_PREFIX, dir=folder) as draft:
        write_files({PurePosixPath(draft) / name: file for name, file in files.items()})
        for name in os.listdir(draft):
            os.rename(Path(draft, name), folder / name)
