"""Strings in the program's memory. C ends one with a zero byte; Fortran pads it with blanks to its length."""

from __future__ import annotations

import ctypes
import os
from itertools import count, takewhile

from mpibed_runtime.compiled.memory import SPACE
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.mca.step import step


@step
def fortran_string(data: bytes, length: int) -> bytes:
    return data.ljust(length)[:length]


class Text:
    """The address of a string. `length` is None in C."""

    def __init__(self, address: int, length: int | None = None) -> None:
        self.address, self.length = address, length

    def get(self) -> str:
        if self.length is not None:
            return os.fsdecode(bytes(SPACE[self.address : self.address + self.length]).strip(b" "))
        return os.fsdecode(ctypes.string_at(self._checked()))

    def set(self, text: str, most: int | None = None) -> int:
        """Store the text, cut to `most` bytes, and return its whole length."""
        whole = os.fsencode(text)
        data = whole[:most] + b"\0" if self.length is None else fortran_string(whole[:most], self.length)
        SPACE[self._checked() : self.address + len(data)] = data
        return len(whole)

    def _checked(self) -> int:
        if not self.address:
            raise MpiError(ErrorClass.ARG, "a string is a null pointer")
        return self.address


class Texts:
    """The address of an array of strings, or 0 for none. `length` is that of each in Fortran, else None."""

    def __init__(self, address: int, length: int | None = None) -> None:
        self._address, self._length = address, length

    def first(self, number: int) -> list[str]:
        return [self._item(index).get() for index in range(number)]

    def until_end(self, start: int = 0, step: int = 1) -> list[str]:
        """Read up to a null pointer, or in Fortran a blank string."""
        if not self._address:
            return []
        items = map(self._item, count(start, step))
        if self._length is None:
            return [item.get() for item in takewhile(lambda item: item.address, items)]
        return list(takewhile(bool, (item.get() for item in items)))

    def rows(self, number: int) -> list[list[str]]:
        """Read an array of such arrays. In Fortran, those are the rows of a matrix."""
        if self._length is None and self._address:
            return [Texts(self._item(row).address).until_end() for row in range(number)]
        return [self.until_end(row, number) for row in range(number)]

    def _item(self, index: int) -> Text:
        if self._length is None:
            return Text(ctypes.POINTER(ctypes.c_ssize_t).from_buffer(ctypes.c_ssize_t(self._address))[index])
        return Text(self._address + index * self._length, self._length)


InText = Text
OutText = Text
TextRows = Texts
