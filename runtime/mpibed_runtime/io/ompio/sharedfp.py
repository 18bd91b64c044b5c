"""The shared file pointer: one number in a small file, which a rank locks to change it (ompi/mca/sharedfp).

Ranks on one node keep that file in the job's shared memory, as sharedfp/sm does. Ranks on several keep it
beside their data, as sharedfp/lockedfile does. It is unlinked as soon as all have it open.
"""

import os
from contextlib import ExitStack, suppress

from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.io.base.agreement import all_or_none
from mpibed_runtime.io.base.module import MODE_CREATE, MODE_RDWR
from mpibed_runtime.io.ompio.fs import OpenFile
from mpibed_runtime.mca.step import step

_WIDTH = 8
_NAME_CHARACTERS = 32  # of the data file's name, which may itself be as long as a name can be


class SharedPointer:
    def __init__(self, comm: Communicator, directory: str, name: str) -> None:
        """Collective."""
        own_name = f"OMPIO_{base_name(name)[:_NAME_CHARACTERS]}.{comm.process.pmix.job_id}.{comm.context}"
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
    one_node = comm.on_one_node
    try:
        return SharedPointer(comm, comm.process.pmix.shm_dir if one_node else os.path.dirname(name), name)
    except MpiError as error:
        if one_node:
            raise MpiError(ErrorClass.OTHER, f"no lock for the shared file pointer: {error.detail}") from None
        return None


@step
def base_name(name: str) -> str:
    """Give the last part of a path (opal_basename)."""
    return os.path.basename(name.rstrip(os.sep))
