"""Asks the host's dynamic loader which libraries a build would load."""

import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple


class Libraries(NamedTuple):
    found: frozenset[Path]
    missing: frozenset[str]


def callers_library_path() -> list[Path]:
    """Return the directories on the caller's LD_LIBRARY_PATH."""
    entries = re.split("[:;]", os.environ.get("LD_LIBRARY_PATH", ""))
    return [Path(entry).absolute() for entry in entries if os.path.isdir(entry)]


def library_path_variable(directories: Iterable[Path]) -> dict[str, str]:
    value = ":".join(map(str, dict.fromkeys(directories)))
    return {"LD_LIBRARY_PATH": value} if value else {}


def libraries_of(files: Sequence[Path], library_path: Iterable[Path]) -> Libraries:
    environment = {"PATH": os.defpath, **library_path_variable(library_path)}
    report = os.fsdecode(subprocess.run(["ldd", *files], env=environment, capture_output=True).stdout)
    return Libraries(
        frozenset(Path(path).resolve() for path in re.findall(r" => (/.*) \(0x", report)),
        frozenset(re.findall(r"(\S+) => not found", report)),
    )
