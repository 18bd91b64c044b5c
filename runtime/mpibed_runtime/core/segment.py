"""Shared memory for the ranks of one communicator, in the job's private directory on their node."""

import mmap
import os

from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.core.errors import ErrorClass, MpiError


class Segment:
    """Every member makes one, in any order. Once all have, one of them may `unlink` its name."""

    def __init__(self, comm: Communicator, component: str, size: int) -> None:
        self.path = os.path.join(comm.process.pmix.shm_dir, f"{component}.{comm.context}")
        try:
            with open(self.path, "a+b", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.truncate(size)
                if hasattr(os, "posix_fallocate"):
                    os.posix_fallocate(file.fileno(), 0, size)  # or a full file system would end in SIGBUS
                self.memory = memoryview(mmap.mmap(file.fileno(), size))
        except OSError as error:
            cause = f"{component} got no {size} bytes of shared memory on {comm.process.node.name}"
            comm.process.trace.fault(f"{cause}: {error.strerror}")
            raise MpiError(ErrorClass.NO_MEM, f"{cause}: {error.strerror}") from None

    def unlink(self) -> None:
        os.unlink(self.path)
