"""Turns the words that a stub passes into the arguments of a function of `calls`.

C passes inputs by value. Fortran passes every argument by address, and the lengths of strings after them.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from struct import Struct
from typing import Any

from mpibed_runtime.compiled.callbacks import Callback
from mpibed_runtime.compiled.handles import api_name, handles_of
from mpibed_runtime.compiled.library import sentinels
from mpibed_runtime.compiled.memory import SPACE
from mpibed_runtime.compiled.pointers import Codec, Pointer, StatusArray, StatusPointer
from mpibed_runtime.compiled.predefined import COMM_CLASSES, HANDLE_KINDS
from mpibed_runtime.compiled.strings import Text, Texts
from mpibed_runtime.compiled.table import split_annotation
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.group import UNDEFINED

Decoder = Callable[..., Any]

#: The kinds whose decoders take a length too, in Fortran.
STRINGS: dict[str, Decoder] = {
    "str": lambda *place: Text(*place).get(),
    "InText": Text,
    "OutText": Text,
    "Texts": Texts,
    "TextRows": Texts,
}
_INT, _WORD = Struct("i"), Struct("q")
_WIDE = ("Aint", "Offset", "Count", "Address", "Value")


def _int_or_undefined(value: int) -> int:
    """The standard asks for MPI_UNDEFINED where a size or a count does not fit."""
    return value if value < 2**31 else UNDEFINED


def _from_one(index: int) -> int:
    return index if index == UNDEFINED else index + 1


def _comm_decoder(kind: str, fortran: bool) -> Decoder:
    decode, wanted = handles_of("Comm", fortran).decode, api_name(kind)

    def decode_checked(value: int) -> Any:
        comm = decode(value)
        if isinstance(comm, wanted):
            return comm
        lacks_topology = isinstance(comm, api_name("Intracomm")) and kind != "Intercomm"
        error_class = ErrorClass.TOPOLOGY if lacks_topology else ErrorClass.COMM
        raise MpiError(error_class, "the communicator is not of the kind that this call needs")

    return decode_checked


@cache
def codec_of(kind: str, fortran: bool) -> Codec:
    if kind in HANDLE_KINDS or kind in COMM_CLASSES:
        handles = handles_of(kind if kind in HANDLE_KINDS else "Comm", fortran)
        decode = handles.decode if kind in HANDLE_KINDS else _comm_decoder(kind, fortran)
        return Codec(_INT if fortran else _WORD, decode, handles.encode, fortran)
    if kind == "bool":
        return Codec(_INT, bool, int, fortran)
    if kind == "Index" and fortran:
        return Codec(_INT, int, _from_one, fortran)
    if kind in _WIDE or (kind == "SmallValue" and not fortran):
        return Codec(_WORD, int, int, fortran)
    return Codec(_INT, int, _int_or_undefined, fortran)


def _pointer_decoder(annotation: str, fortran: bool) -> Decoder | None:
    """Give the decoder of a kind that is an address in both languages."""
    form, kind = split_annotation(annotation)
    if form or kind == "Ranges":
        return partial(Pointer, codec_of(kind, fortran))
    if kind in ("Buffer", "ConstBuffer"):
        return int
    if kind == "OutStatuses":
        return StatusArray
    if kind.endswith("Status"):
        return StatusPointer
    if kind.endswith("_function"):
        return partial(Callback, fortran)
    return STRINGS.get(kind)


@cache
def decoder_of(annotation: str, fortran: bool) -> Decoder:
    if annotation == "OnlyInC":
        return lambda _: None
    decode = _pointer_decoder(annotation, fortran)
    if decode is None:
        layout, by_value, *_ = codec_of(annotation, fortran)
        return (lambda address: by_value(layout.unpack_from(SPACE, address)[0])) if fortran else by_value
    if not fortran:
        return decode
    special = sentinels()
    return lambda address, *length: decode(special.get(address, address), *length)
