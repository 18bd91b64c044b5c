"""MPI-IO."""

from __future__ import annotations

from typing import Any

from mpibed_runtime.api.comm import Comm
from mpibed_runtime.api.datatype import Datatype
from mpibed_runtime.api.file import File
from mpibed_runtime.api.group import Group
from mpibed_runtime.api.info import Info
from mpibed_runtime.api.unmodelled import refuse
from mpibed_runtime.compiled.kinds import (
    Aint,
    Datarep_conversion_function,
    Datarep_extent_function,
    InOut,
    Offset,
    Out,
    Value,
)
from mpibed_runtime.compiled.memory import block
from mpibed_runtime.compiled.strings import OutText
from mpibed_runtime.compiled.table import call, define

_FILE = ("fh", "File")
_STATUS = ("status", "OutStatus")


@call
def File_open(comm: Comm, filename: str, amode: int, info: Info, fh: Out[File]) -> None:
    fh.set(File())  # stands if the call fails
    fh.set(File.Open(comm, filename, amode, info))


@call
def File_close(fh: InOut[File]) -> None:
    with fh.held() as (held,):
        held.Close()


@call
def File_delete(filename: str, info: Info) -> None:
    File.Delete(filename, info)


@call
def File_get_group(fh: File, group: Out[Group]) -> None:
    group.set(fh.Get_group())


@call
def File_get_view(
    fh: File, disp: Out[Offset], etype: Out[Datatype], filetype: Out[Datatype], datarep: OutText
) -> None:
    displacement, item, tile, representation = fh.Get_view()
    disp.set(displacement)
    etype.set(item)
    filetype.set(tile)
    datarep.set(representation)


@call
def File_set_view(
    fh: File, disp: Offset, etype: Datatype, filetype: Datatype, datarep: str, info: Info
) -> None:
    fh.Set_view(disp, etype, filetype, datarep, info)


@call
def File_get_byte_offset(fh: File, offset: Offset, disp: Out[Offset]) -> None:
    disp.set(fh.Get_byte_offset(offset))


@call
def File_get_type_extent(fh: File, datatype: Datatype, extent: Out[Aint]) -> None:
    extent.set(fh.Get_type_extent(datatype))


@call
def Register_datarep(
    datarep: str,
    read_conversion_fn: Datarep_conversion_function,
    write_conversion_fn: Datarep_conversion_function,
    dtype_file_extent_fn: Datarep_extent_function,
    extra_state: Value,
) -> None:
    refuse("MPI_Register_datarep in a compiled program")


def _define_query(name: str, result: str, kind: str) -> None:
    method = name.capitalize()
    define(f"File_{name}", [_FILE, (result, f"Out[{kind}]")], lambda fh, out: out.set(getattr(fh, method)()))


def _define_command(name: str, *parameters: tuple[str, str]) -> None:
    method = name.capitalize()
    define(f"File_{name}", [_FILE, *parameters], lambda fh, *given: getattr(fh, method)(*given))


_define_query("get_amode", "amode", "int")
_define_query("get_atomicity", "flag", "bool")
_define_query("get_info", "info_used", "Info")
_define_query("get_position", "offset", "Offset")
_define_query("get_position_shared", "offset", "Offset")
_define_query("get_size", "size", "Offset")
_define_command("preallocate", ("size", "Offset"))
_define_command("seek", ("offset", "Offset"), ("whence", "int"))
_define_command("seek_shared", ("offset", "Offset"), ("whence", "int"))
_define_command("set_atomicity", ("flag", "bool"))
_define_command("set_info", ("info", "Info"))
_define_command("set_size", ("size", "Offset"))
_define_command("sync")


def _define_access(verb: str, manner: str) -> None:
    """Define a blocking call, such as `read_at_all`, and those of its other forms that the standard has."""
    name, buffer = verb + manner, ("buf", "Buffer" if verb == "read" else "ConstBuffer")
    offset = [("offset", "Offset")] if "_at" in manner else []
    parameters = [_FILE, *offset, buffer, ("count", "int"), ("datatype", "Datatype")]

    def start(method: str, given: tuple[Any, ...], *more: Any) -> Any:
        fh, *place, buf, count, datatype = given
        return getattr(fh, method.capitalize())(*place, block(buf, count, datatype), *more)

    def blocking(*given: Any) -> None:
        with given[-1] as status:
            start(name, given[:-1], status)

    def end(fh: File, buf: int, status: Any) -> None:
        with status as filled:
            getattr(fh, f"{name}_end".capitalize())(None, filled)

    define(f"File_{name}", [*parameters, _STATUS], blocking)
    if manner != "_ordered":
        with_request = [*parameters, ("request", "Out[Request]")]
        define(f"File_i{name}", with_request, lambda *given: given[-1].set(start(f"i{name}", given[:-1])))
    if manner.endswith(("_all", "_ordered")):
        define(f"File_{name}_begin", parameters, lambda *given: start(f"{name}_begin", given))
        define(f"File_{name}_end", [_FILE, buffer, _STATUS], end)


for _verb in ("read", "write"):
    for _manner in ("", "_all", "_at", "_at_all", "_shared", "_ordered"):
        _define_access(_verb, _manner)
