"""A file that ompio has open (ompi/mca/common/ompio/common_ompio_file_open.c)."""

from __future__ import annotations

import os
from contextlib import ExitStack, suppress

from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.io import MODE_CREATE, MODE_DELETE_ON_CLOSE, MODE_EXCL
from mpibed_runtime.io.base.agreement import all_or_none, meet
from mpibed_runtime.io.base.module import IoModule, Transfer
from mpibed_runtime.io.ompio import fbtl, fcoll, fs, sharedfp
from mpibed_runtime.mca.step import step

_ROOT = 0
_ZEROS_AT_ONCE = 1 << 20


@step
def path_to_delete(name: str) -> str:
    """The program may change its directory before it closes the file."""
    return os.path.join(os.getcwd(), name)


class OmpioModule(IoModule):
    def __init__(self, comm: Communicator, name: str, amode: int, cycle_bytes: int | None) -> None:
        """Without `cycle_bytes` there is no aggregator, and each rank reads for itself."""
        self._comm = comm
        self._cycle_bytes = cycle_bytes
        self._to_delete = path_to_delete(name) if amode & MODE_DELETE_ON_CLOSE else None
        with ExitStack() as undo:
            # The root goes first and alone may create the file, or MODE_EXCL would fail on the others.
            for roots_turn, mode in ((True, amode), (False, amode & ~(MODE_CREATE | MODE_EXCL))):
                with all_or_none(comm):
                    if roots_turn == (comm.rank == _ROOT):
                        self._file = fs.OpenFile(name, mode)
                        undo.callback(self._file.close)
            self._pointer = sharedfp.open_pointer(comm, name)
            undo.pop_all()

    def close(self) -> None:
        self._comm.coll.barrier()
        if self._pointer:
            self._pointer.close()
        self._file.close()
        if self._to_delete:
            if self._comm.rank == _ROOT:
                with suppress(MpiError):  # as in Open MPI, a file that is gone already still closes
                    fs.delete(self._to_delete)
            self._comm.coll.barrier()

    def size(self) -> int:
        with self._file.descriptor() as descriptor:
            return os.fstat(descriptor).st_size

    def resize(self, size: int) -> None:
        with all_or_none(self._comm), self._file.descriptor() as descriptor:
            if self._comm.rank == _ROOT:
                os.ftruncate(descriptor, size)

    def preallocate(self, size: int) -> None:
        with all_or_none(self._comm), self._file.descriptor() as descriptor:
            if self._comm.rank == _ROOT:
                starts = range(self.size(), size, _ZEROS_AT_ONCE)
                pieces = ((start, min(size - start, _ZEROS_AT_ONCE), 0) for start in starts)
                fbtl.write(descriptor, pieces, memoryview(bytes(_ZEROS_AT_ONCE)))

    def sync(self) -> None:
        self._comm.coll.barrier()
        with self._file.descriptor() as descriptor:
            os.fsync(descriptor)

    def read(self, transfer: Transfer, *, collective: bool) -> int:
        if collective and self._cycle_bytes and self._comm.size > 1:
            return fcoll.read_all(self._comm, self._file, transfer, self._cycle_bytes)
        with self._file.descriptor(locked=self.atomic) as descriptor:
            missing = fbtl.read(descriptor, fbtl.placed(transfer.extents()), transfer.data)
            return next(missing, len(transfer.data))

    def write(self, transfer: Transfer, *, collective: bool) -> None:
        if collective:
            # Ranks meet first, so that the data lands after whatever any of them did before the call.
            meet(self._comm)
            with all_or_none(self._comm):
                self.write(transfer, collective=False)
            return
        with self._file.descriptor(locked=self.atomic) as descriptor:
            fbtl.write(descriptor, fbtl.placed(transfer.extents()), transfer.data)

    def advance_shared(self, nbytes: int) -> int:
        if self._pointer is None:
            raise MpiError(
                ErrorClass.OTHER,
                f"{self._file.name} has no shared pointer: on several nodes, that needs a writable directory",
            )
        return self._pointer.advance(nbytes)

    def seek_shared(self, position: int) -> None:
        with all_or_none(self._comm):
            if self._pointer and self._comm.rank == _ROOT:
                self._pointer.seek(position)
