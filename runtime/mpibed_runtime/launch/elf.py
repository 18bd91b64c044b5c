"""Reads what a 64-bit ELF executable needs and defines. The layouts are those of elf(5)."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

MAGIC = b"\x7fELF\x02"

_HEADER = struct.Struct("=16xHH20xQ12xH2x")  # e_type, e_machine, e_shoff and e_shnum
_SECTION = struct.Struct("=4xIQ8xQQI20x")  # sh_type, sh_flags, sh_offset, sh_size and sh_link
_DYNAMIC = struct.Struct("=qQ")
_SYMBOL = struct.Struct("=I2xH16x")  # st_name and st_shndx
_RELOCATION = struct.Struct("=8xQ8x")  # r_info
_SHT_RELA, _SHT_DYNAMIC, _SHT_DYNSYM = 4, 6, 11
_SHF_TLS = 0x400
_DT_NEEDED, _DT_RPATH, _DT_FLAGS_1 = 1, 15, 0x6FFFFFFB
_DF_1_PIE = 0x08000000
_COPY_RELOCATION = {62: 5, 183: 1024}  # on x86-64 and on AArch64


class _Section(NamedTuple):
    type: int
    flags: int
    offset: int
    size: int
    link: int


class Elf:
    """A file that is cut short or damaged raises `struct.error`, `IndexError` or `ValueError`."""

    def __init__(self, data: Any) -> None:
        self._data = data
        _, self._machine, start, count = _HEADER.unpack_from(data)
        table = data[start : start + count * _SECTION.size]
        self._sections = [_Section(*fields) for fields in _SECTION.iter_unpack(table)]

    @property
    def needed(self) -> list[str]:
        return self._dynamic_strings(_DT_NEEDED)

    @property
    def rpath(self) -> list[str]:
        return [folder for each in self._dynamic_strings(_DT_RPATH) for folder in each.split(":")]

    def symbols(self, defined: bool) -> list[str]:
        """Name the symbols that it exports, or else those that it takes from libraries."""
        symbols = self._entries(_SHT_DYNSYM, _SYMBOL)
        return [
            self._string(section, name) for section, _, (name, place) in symbols if bool(place) == defined
        ]

    @property
    def assumes_it_is_first(self) -> bool:
        """Say whether its code works only as the process's executable.

        It does if it has thread-local data, or has taken over a library's variables.
        """
        copy = _COPY_RELOCATION.get(self._machine)
        kinds = (info & 0xFFFFFFFF for _, _, (info,) in self._entries(_SHT_RELA, _RELOCATION))
        return copy is None or copy in kinds or any(each.flags & _SHF_TLS for each in self._sections)

    def as_library(self) -> bytearray | None:
        """Give the file less its mark as a position-independent executable, or None if it has none."""
        for _, offset, (tag, flags) in self._entries(_SHT_DYNAMIC, _DYNAMIC):
            if tag == _DT_FLAGS_1 and flags & _DF_1_PIE:
                image = bytearray(self._data)
                _DYNAMIC.pack_into(image, offset, tag, flags & ~_DF_1_PIE)
                return image
        return None

    def _entries(self, kind: int, layout: struct.Struct) -> Iterator[tuple[_Section, int, tuple[int, ...]]]:
        for section in self._sections:
            if section.type == kind:
                for offset in range(section.offset, section.offset + section.size, layout.size):
                    yield section, offset, layout.unpack_from(self._data, offset)

    def _string(self, section: _Section, index: int) -> str:
        start = self._sections[section.link].offset + index
        return str(self._data[start : self._data.find(b"\0", start)], errors="replace")

    def _dynamic_strings(self, wanted: int) -> list[str]:
        entries = self._entries(_SHT_DYNAMIC, _DYNAMIC)
        return [self._string(section, value) for section, _, (tag, value) in entries if tag == wanted]
