"""Opening, locking and deleting files, and the error class of each failure (ompi/mca/fs/base, fs/ufs)."""

import _thread
import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.io import MODE_CREATE, MODE_EXCL, MODE_RDWR, MODE_WRONLY

_FLAGS = {MODE_WRONLY: os.O_WRONLY, MODE_RDWR: os.O_RDWR, MODE_CREATE: os.O_CREAT, MODE_EXCL: os.O_EXCL}
_OPEN_ERRORS = {
    errno.EACCES: ErrorClass.ACCESS,
    errno.ENAMETOOLONG: ErrorClass.BAD_FILE,
    errno.EISDIR: ErrorClass.BAD_FILE,
    errno.ENOENT: ErrorClass.NO_SUCH_FILE,
    errno.EROFS: ErrorClass.READ_ONLY,
    errno.EEXIST: ErrorClass.FILE_EXISTS,
    errno.ENOSPC: ErrorClass.NO_SPACE,
    errno.EDQUOT: ErrorClass.QUOTA,
    errno.ETXTBSY: ErrorClass.FILE_IN_USE,
}


class OpenFile:
    def __init__(self, name: str, amode: int) -> None:
        self.name = name
        flags = sum(flag for mode, flag in _FLAGS.items() if amode & mode)
        try:
            self._descriptor = os.open(name, flags, 0o666)
        except OSError as error:
            error_class = _OPEN_ERRORS.get(error.errno or 0, ErrorClass.OTHER)
            raise MpiError(error_class, f"{name}: {error.strerror}") from None
        self._threads = _thread.allocate_lock()

    @contextmanager
    def descriptor(self, *, locked: bool = False) -> Iterator[int]:
        """Lend the descriptor. Once a file is open, ompio gives one error class for whatever goes wrong."""
        try:
            if locked:
                with self._lock():
                    yield self._descriptor
            else:
                yield self._descriptor
        except OSError as error:
            raise MpiError(ErrorClass.OTHER, f"{self.name}: {error.strerror}") from None

    def close(self) -> None:
        with self.descriptor() as descriptor:
            os.close(descriptor)

    @contextmanager
    def _lock(self) -> Iterator[None]:
        # flock keeps out other ranks, but not the threads that share this descriptor.
        with self._threads:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX)
            try:
                yield
            finally:
                fcntl.flock(self._descriptor, fcntl.LOCK_UN)


def delete(name: str) -> None:
    try:
        os.unlink(name)
    except OSError as error:
        error_class = ErrorClass.NO_SUCH_FILE if error.errno == errno.ENOENT else ErrorClass.ACCESS
        raise MpiError(error_class, f"{name}: {error.strerror}") from None
