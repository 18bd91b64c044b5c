"""An open file: its view, its pointers, and the checks of each call. An io module moves the data.

Offsets that a program gives count etypes. Positions count bytes of the view's data, as in `io.base.view`.
"""

from __future__ import annotations

import _thread

from mpibed_runtime.core.collectives import allgathered
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.core.datatype import Typemap
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.info import Info
from mpibed_runtime.core.progress import PROGRESS
from mpibed_runtime.core.subscribers import Hints
from mpibed_runtime.io import (
    DISPLACEMENT_CURRENT,
    MODE_APPEND,
    MODE_CREATE,
    MODE_EXCL,
    MODE_RDONLY,
    MODE_RDWR,
    MODE_SEQUENTIAL,
    MODE_WRONLY,
    SEEK_CUR,
    SEEK_END,
    SEEK_SET,
)
from mpibed_runtime.io.base.agreement import all_or_none, from_root, require_same
from mpibed_runtime.io.base.module import Transfer
from mpibed_runtime.io.base.selection import select_io
from mpibed_runtime.io.base.view import View
from mpibed_runtime.launch.hangs.activity import FINISHED
from mpibed_runtime.mca.step import step
from mpibed_runtime.mpi import communicators


class File:
    def __init__(self, parent: Communicator, name: str, amode: int, info: Info) -> None:
        if parent.is_inter:
            raise MpiError(ErrorClass.COMM, "a file needs an intracommunicator")
        _check_amode(amode)
        component = select_io(parent.process, name)
        self.amode = amode
        self.view = View()
        self.position = 0
        self._position_lock = _thread.allocate_lock()
        self.hints = Hints(parent.process.series.info)
        self.hints.copy(info)
        self.comm = communicators.dup(parent)
        self.comm.name = f"file {name}"
        try:
            self.module = component.open(self.comm, name, amode, self.hints)
        except MpiError:
            communicators.maker_of(parent).free(self.comm)
            raise
        if amode & MODE_APPEND:
            self.position = self.module.size()
            self.comm.coll.barrier()
            self.module.seek_shared(self.position)

    def close(self) -> None:
        self.module.close()
        communicators.maker_of(self.comm).free(self.comm)

    def resize(self, size: int) -> None:
        require_same(self.comm, "size", size)
        self.module.resize(size)

    def preallocate(self, size: int) -> None:
        require_same(self.comm, "size", size)
        self.module.preallocate(size)

    def set_atomicity(self, atomic: bool) -> None:
        require_same(self.comm, "flag", atomic)
        self.module.atomic = atomic

    def sync(self) -> None:
        if self.amode & MODE_RDONLY:
            raise MpiError(ErrorClass.ACCESS, "the file was opened with MODE_RDONLY")
        self.module.sync()

    def set_view(self, displacement: int, etype: Typemap, filetype: Typemap) -> None:
        view = View(displacement, etype, filetype)
        view.displacement = self.start_of_view(displacement)
        self.comm.coll.ibarrier().wait()  # no rank uses the shared pointer of the old view any more
        self.module.seek_shared(0)
        self.view, self.position = view, 0

    @step
    def start_of_view(self, displacement: int) -> int:
        if displacement != DISPLACEMENT_CURRENT:
            return displacement
        if not self.amode & MODE_SEQUENTIAL:
            raise MpiError(ErrorClass.DISP, "DISPLACEMENT_CURRENT needs a file with MODE_SEQUENTIAL")
        return self.view.offset_of(self.claim_in_order(0))

    def byte_offset(self, offset: int) -> int:
        if offset < 0:
            raise MpiError(ErrorClass.ARG, f"the offset {offset} is negative")
        return self.view.offset_of(offset * self.view.unit)

    @step
    def seek(self, offset: int, whence: int) -> None:
        self.position = self._sought(offset, whence, self.position)

    def seek_shared(self, offset: int, whence: int) -> None:
        current = self.claim_in_order(0)
        with all_or_none(self.comm):
            position = self._sought(offset, whence, current)
        self.module.seek_shared(position)

    def position_at(self, offset: int) -> int:
        return self._sought(offset, SEEK_SET, 0)

    def claim(self, nbytes: int) -> int:
        """Move the individual pointer past an access, and give the position of that access."""
        with self._position_lock:
            self.position += nbytes
            return self.position - nbytes

    def claim_in_order(self, nbytes: int) -> int:
        """Move the shared pointer past one access of each rank, and give the position of this rank's."""
        comm = self.comm
        sizes = [size for (size,) in allgathered(comm, [nbytes])]
        start = from_root(comm, lambda: self.module.advance_shared(sum(sizes)))
        return start + sum(sizes[: comm.rank])

    def check_access(self, *, writes: bool) -> None:
        if writes and self.amode & MODE_RDONLY:
            raise MpiError(ErrorClass.READ_ONLY, "the file was opened with MODE_RDONLY")
        if not writes and self.amode & MODE_WRONLY:
            raise MpiError(ErrorClass.ACCESS, "the file was opened with MODE_WRONLY")

    def read(self, position: int, buffer: memoryview, *, collective: bool) -> int:
        return self.module.read(self._begin(position, buffer), collective=collective)

    def write(self, position: int, data: memoryview, *, collective: bool) -> int:
        transfer = self._begin(position, data)
        self.module.write(transfer, collective=collective)
        return len(transfer.data)

    def _begin(self, position: int, data: memoryview) -> Transfer:
        PROGRESS.counts[FINISHED] += 1  # or a long loop of reads and writes would look like a hang
        return Transfer(self.view, position, data[:0] if self.view.is_empty else data)

    def _sought(self, offset: int, whence: int, current: int) -> int:
        if whence not in (SEEK_SET, SEEK_CUR, SEEK_END):
            raise MpiError(ErrorClass.ARG, f"{whence} is none of MPI's SEEK_SET, SEEK_CUR and SEEK_END")
        position = offset * self.view.unit
        if whence == SEEK_CUR:
            position += current
        elif whence == SEEK_END:
            position += self.view.end_of(self.module.size())
        if position < 0:
            raise MpiError(ErrorClass.OTHER, f"the offset {offset} leads before the start of the view")
        return position


def _check_amode(amode: int) -> None:
    access = amode & (MODE_RDONLY | MODE_WRONLY | MODE_RDWR)
    if access.bit_count() != 1:
        raise MpiError(ErrorClass.AMODE, "give exactly one of MODE_RDONLY, MODE_WRONLY and MODE_RDWR")
    if access == MODE_RDONLY and amode & (MODE_CREATE | MODE_EXCL):
        raise MpiError(ErrorClass.AMODE, "MODE_RDONLY does not go with MODE_CREATE or MODE_EXCL")
    if access == MODE_RDWR and amode & MODE_SEQUENTIAL:
        raise MpiError(ErrorClass.AMODE, "MODE_RDWR does not go with MODE_SEQUENTIAL")
