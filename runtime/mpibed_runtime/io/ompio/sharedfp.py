"""The shared file pointer: one number in a small file, which a rank locks to change it (ompi/mca/sharedfp).

Ranks on one node keep that file in the job's shared memory, as sharedfp/sm does. Ranks on several keep it
beside their data, as sharedfp/lockedfile does. It is unlinked as soon as all have it open.
"""

import os
from contextlib import ExitStack, closing, suppress

from mpibed_runtime.core.collectives import allgathered
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.io import MODE_CREATE, MODE_EXCL, MODE_RDWR
from mpibed_runtime.io.base.agreement import all_or_none
from mpibed_runtime.io.ompio.fs import OpenFile
from mpibed_runtime.mca.step import step

_WIDTH = 8
_NAME_CHARACTERS = 32  # of the data file's name, which may itself be as long as a name can be


class SharedPointer:
    def __init__(self, comm: Communicator, directory: str, name: str) -> None:
        """Collective."""
        own_name = f"OMPIO_{name[:_NAME_CHARACTERS]}.{comm.process.pmix.job_id}.{comm.context}"
        path = os.path.join(directory, own_name)
        with ExitStack() as undo:
            try:
                with all_or_none(comm):
                    self._file = OpenFile(path, MODE_CREATE | MODE_RDWR)
                    undo.callback(self.close)
            finally:
                with suppress(OSError):  # another rank was first, or nobody could make it
                    os.unlink(path)
            undo.pop_all()

    def advance(self, nbytes: int) -> int:
        with self._file.descriptor(locked=True) as descriptor:
            position = int.from_bytes(os.pread(descriptor, _WIDTH, 0))  # 0 while the file is empty
            os.pwrite(descriptor, (position + nbytes).to_bytes(_WIDTH), 0)
        return position

    def seek(self, position: int) -> None:
        with self._file.descriptor(locked=True) as descriptor:
            os.pwrite(descriptor, position.to_bytes(_WIDTH), 0)

    def close(self) -> None:
        self._file.close()


def open_pointer(comm: Communicator, name: str) -> SharedPointer | None:
    """Collective. Across nodes, a file in a directory that cannot be written has no shared pointer."""
    # Open MPI asks each sharedfp component for its bid, so the lock is tried even where sm then wins.
    can_lock = _can_lock(lock_test_path(name, comm.rank))
    if comm.on_one_node:
        try:
            return SharedPointer(comm, comm.process.pmix.shm_dir, base_name(name))
        except MpiError as error:
            raise MpiError(ErrorClass.OTHER, f"no lock for the shared file pointer: {error.detail}") from None
    if all(able for (able,) in allgathered(comm, [can_lock])):
        return SharedPointer(comm, *os.path.split(name))
    return None


def _can_lock(path: str) -> bool:
    try:
        with closing(OpenFile(path, MODE_CREATE | MODE_RDWR | MODE_EXCL)) as trial:
            with suppress(OSError):
                os.unlink(path)
            with trial.descriptor(locked=True):
                return True
    except MpiError as error:
        # Another process is making the same test, on a communicator of its own.
        return error.error_class is ErrorClass.FILE_EXISTS


@step
def lock_test_path(name: str, rank: int) -> str:
    """Name the file with which a rank finds out whether it can lock files beside the data."""
    return f"{name}.locktest.{rank}"


@step
def base_name(name: str) -> str:
    """Give the last part of a path (opal_basename)."""
    return os.path.basename(name.rstrip(os.sep))
