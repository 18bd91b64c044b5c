"""`MPI.File`: opening files, their views, pointers and sizes, and their error handlers."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, Self

from mpibed_runtime.api import external32
from mpibed_runtime.api.arguments import c_int
from mpibed_runtime.api.comm import Comm
from mpibed_runtime.api.datatype import BYTE, Datatype
from mpibed_runtime.api.errhandler import ERRORS_RETURN, HasErrhandler, initial_handler
from mpibed_runtime.api.file_access import FileAccess, FileObject
from mpibed_runtime.api.group import Group
from mpibed_runtime.api.handle import Opaque, fail
from mpibed_runtime.api.info import INFO_NULL, Info, core_info
from mpibed_runtime.api.state import state
from mpibed_runtime.core.datatype import Typemap
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.io import (
    DISPLACEMENT_CURRENT,
    MODE_APPEND,
    MODE_CREATE,
    MODE_DELETE_ON_CLOSE,
    MODE_EXCL,
    MODE_RDONLY,
    MODE_RDWR,
    MODE_SEQUENTIAL,
    MODE_UNIQUE_OPEN,
    MODE_WRONLY,
    SEEK_CUR,
    SEEK_END,
    SEEK_SET,
)

__all__ = [
    "DISPLACEMENT_CURRENT",
    "DISP_CUR",
    "FILE_NULL",
    "MODE_APPEND",
    "MODE_CREATE",
    "MODE_DELETE_ON_CLOSE",
    "MODE_EXCL",
    "MODE_RDONLY",
    "MODE_RDWR",
    "MODE_SEQUENTIAL",
    "MODE_UNIQUE_OPEN",
    "MODE_WRONLY",
    "SEEK_CUR",
    "SEEK_END",
    "SEEK_SET",
    "File",
    "Register_datarep",
]

DISP_CUR = DISPLACEMENT_CURRENT
_DATAREPS = ("native", "internal", "external32")

# FILE_NULL has an error handler of its own. It serves Open and Delete, and new files inherit it.
_NO_FILE = Opaque()
_NO_FILE.name, _NO_FILE.errhandler = "MPI_FILE_NULL", ERRORS_RETURN._object

Path = str | bytes | os.PathLike[Any]


class File(FileAccess, HasErrhandler[FileObject]):
    @property
    def _handler_holder(self) -> Opaque:
        return self._target or _NO_FILE

    @classmethod
    def Open(cls, comm: Comm, filename: Path, amode: int = MODE_RDONLY, info: Info = INFO_NULL) -> Self:
        from mpibed_runtime.mpi import file as core

        if not Comm._checked(comm):
            fail(MpiError(ErrorClass.COMM, "the Comm is null or was freed"), comm, "Open")
        target = FileObject(core.File(comm._core, os.fsdecode(filename), c_int(amode), core_info(info)))
        target.errhandler = initial_handler(_NO_FILE.errhandler)
        return cls._wrap(target)

    def Close(self) -> None:
        self._file.close()
        self._release()

    Free = property()  # hides the inherited method, which mpi4py's class lacks

    def free(self) -> None:
        if self:
            self.Close()

    @classmethod
    def Delete(cls, filename: Path, info: Info = INFO_NULL) -> None:
        from mpibed_runtime.io.base.selection import select_io

        name = os.fsdecode(filename)
        select_io(state.process, name).delete(name)

    def Set_size(self, size: int) -> None:
        self._file.resize(c_int(size))

    def Preallocate(self, size: int) -> None:
        self._file.preallocate(c_int(size))

    def Get_size(self) -> int:
        return self._file.module.size()

    def Get_amode(self) -> int:
        return self._file.amode

    def Get_group(self) -> Group:
        return Group._of(self._file.comm.group)

    def Set_info(self, info: Info) -> None:
        self._file.hints.apply(Info._checked(info)._object.core)

    def Get_info(self) -> Info:
        return Info._of(self._file.hints.public())

    def Set_view(
        self,
        disp: int = 0,
        etype: Datatype = BYTE,
        filetype: Datatype | None = None,
        datarep: str | None = "native",
        info: Info = INFO_NULL,
    ) -> None:
        target = self._object
        filetype = etype if filetype is None else filetype
        datarep = "native" if datarep is None else os.fsdecode(datarep)
        typemaps = _in_file(etype, datarep), _in_file(filetype, datarep)
        if datarep.lower() not in _DATAREPS:
            raise MpiError(ErrorClass.UNSUPPORTED_DATAREP, f"{datarep!r} is none of {', '.join(_DATAREPS)}")
        target.file.set_view(c_int(disp), *typemaps)
        target.etype, target.filetype, target.datarep = etype._object, filetype._object, datarep

    def Get_view(self) -> tuple[int, Datatype, Datatype, str]:
        target = self._object
        etype, filetype = (_own_copy(Datatype._wrap(each)) for each in (target.etype, target.filetype))
        return target.file.view.displacement, etype, filetype, target.datarep

    def Get_type_extent(self, datatype: Datatype) -> int:
        return _in_file(datatype, self._object.datarep).extent

    def Seek(self, offset: int, whence: int = SEEK_SET) -> None:
        self._file.seek(c_int(offset), whence)

    def Get_position(self) -> int:
        return self._file.position // self._file.view.unit

    def Get_byte_offset(self, offset: int) -> int:
        return self._file.byte_offset(c_int(offset))

    def Seek_shared(self, offset: int, whence: int = SEEK_SET) -> None:
        self._file.seek_shared(c_int(offset), whence)

    def Get_position_shared(self) -> int:
        return self._file.module.advance_shared(0) // self._file.view.unit

    def Set_atomicity(self, flag: bool) -> None:
        self._file.set_atomicity(bool(flag))

    def Get_atomicity(self) -> bool:
        return self._file.module.atomic

    def Sync(self) -> None:
        self._file.sync()

    size = property(Get_size)
    amode = property(Get_amode)
    group = property(Get_group)
    group_size = property(lambda self: self._file.comm.size)
    group_rank = property(lambda self: self._file.comm.rank)
    info = property(Get_info, Set_info)
    atomicity = property(Get_atomicity, Set_atomicity)


FILE_NULL = File._fallback = File._predefine("FILE_NULL")


def Register_datarep(
    datarep: str,
    read_fn: Callable[..., None] | None,
    write_fn: Callable[..., None] | None,
    extent_fn: Callable[[Datatype], int],
) -> None:
    error = MpiError(ErrorClass.OTHER, "ompio takes no data representations of the program's own")
    fail(error, FILE_NULL, "Register_datarep")


def _in_file(datatype: Datatype, datarep: str) -> Typemap:
    """Give the layout that a datatype has in a file."""
    typemap = Datatype._checked(datatype)._object.usable()
    return _external(datatype)._typemap if datarep.lower() == "external32" else typemap


def _external(datatype: Datatype) -> Datatype:
    """Build a datatype again from values of external32's sizes. What it gave in bytes stays as it is."""
    if datatype.is_predefined:
        return BYTE.Create_contiguous(external32.size(datatype._typemap, 1))
    old, combiner, arguments = datatype.decode()
    if combiner == "STRUCT":
        arguments["datatypes"] = [_external(member) for member in arguments["datatypes"]]
        return Datatype.Create_struct(**arguments)
    rebuilt: Datatype = getattr(_external(old), f"Create_{combiner.lower()}")(**arguments)
    return rebuilt


def _own_copy(datatype: Datatype) -> Datatype:
    """Give a datatype that the program may free, without the attributes that `Dup` would copy."""
    return datatype if datatype.is_predefined else datatype._derive(datatype._typemap, "DUP").Commit()
