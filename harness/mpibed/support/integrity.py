"""Cheap checks that a file is still there and whole. Each returns what is wrong, or None."""

import struct
from collections.abc import Iterable
from pathlib import Path

_ELF_HEADER_BYTES = 64
_ELF64 = b"\x7fELF\x02"
_BYTE_ORDERS = {b"\x01": "<", b"\x02": ">"}


def file_damage(path: Path, size: int) -> str | None:
    """Check a file whose size is on record."""
    if not path.is_file():
        return f"{path} is missing"
    found = path.stat().st_size
    return None if found == size else f"{path} has {found} bytes, not {size}"


def first_damage(programs: Iterable[Path]) -> str | None:
    """Check programs and libraries, of which there is no record but their own headers."""
    for path in programs:
        if not path.is_file():
            return f"{path} is missing"
        if path.stat().st_size < _least_size(path):
            return f"{path} is cut short"
    return None


def _least_size(path: Path) -> int:
    """Return where an ELF file's table of sections ends, which linkers put last."""
    with path.open("rb") as file:
        header = file.read(_ELF_HEADER_BYTES)
    if not _ELF64.startswith(header[: len(_ELF64)]):
        return 1  # a script
    if len(header) < _ELF_HEADER_BYTES:
        return _ELF_HEADER_BYTES
    start, size, count = struct.unpack_from(_BYTE_ORDERS.get(header[5:6], "=") + "Q10xHH", header, 40)
    return int(start + size * count)
