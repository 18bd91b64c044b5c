"""What the Python side knows of `libmpi`, once that is loaded: where its symbols are."""

from __future__ import annotations

import ctypes
from contextlib import suppress
from functools import cache

from mpibed_runtime.compiled.predefined import SENTINELS, HandleKind, common_block, f08_symbol

LIBC = ctypes.CDLL(None)


class Library:
    """`mpi` is the library. `program` is set if the program is not the process's executable."""

    mpi: ctypes.CDLL
    program: ctypes.CDLL | None = None

    def addresses(self, table: str, count: int) -> list[int]:
        """Read a table of symbols. It follows those that the linker has moved to the program."""
        return list((ctypes.c_ssize_t * count).in_dll(self.mpi, f"mpibed_{table}"))

    def predefined(self, kind: HandleKind) -> list[int]:
        return self.addresses(kind.name.lower(), len(kind.predefined))


library = Library()


def sentinel_symbols() -> dict[str, int]:
    return {
        symbol: pointer
        for name, pointer in SENTINELS.items()
        for symbol in (f"{common_block(name)}_", f08_symbol(name))
    }


@cache
def sentinels() -> dict[int, int]:
    """Map the address of each of Fortran's special arguments to the pointer that C has for it."""
    symbols = sentinel_symbols()
    found = dict(zip(library.addresses("sentinels", len(symbols)), symbols.values(), strict=True))
    if library.program:
        # A program that was loaded after the library has COMMON blocks of its own.
        for symbol, pointer in symbols.items():
            with suppress(ValueError):
                found[ctypes.addressof(ctypes.c_char.in_dll(library.program, symbol))] = pointer
    return found
