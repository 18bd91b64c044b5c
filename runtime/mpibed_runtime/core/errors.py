"""MPI error classes, numbered as in Open MPI, and the exception that carries one.

Code below the API raises `MpiError`. The API hands it to the error handler of the communicator
or window, which by default turns it into `MPI.Exception`.
"""

from enum import IntEnum


class ErrorClass(IntEnum):
    """`MPI_ERR_RANK` is `ErrorClass.RANK`."""

    description: str

    def __new__(cls, number: int, description: str = "") -> "ErrorClass":
        member = int.__new__(cls, number)
        member._value_ = number
        member.description = description
        return member

    SUCCESS = 0, "no errors"
    BUFFER = 1, "invalid buffer pointer"
    COUNT = 2, "invalid count argument"
    TYPE = 3, "invalid datatype"
    TAG = 4, "invalid tag"
    COMM = 5, "invalid communicator"
    RANK = 6, "invalid rank"
    REQUEST = 7, "invalid request"
    ROOT = 8, "invalid root"
    GROUP = 9, "invalid group"
    OP = 10, "invalid reduce operation"
    TOPOLOGY = 11, "invalid communicator topology"
    DIMS = 12, "invalid topology dimension"
    ARG = 13, "invalid argument"
    UNKNOWN = 14, "unknown error"
    TRUNCATE = 15, "message truncated"
    OTHER = 16, "an error that has no class of its own"
    INTERN = 17, "internal error"
    IN_STATUS = 18, "the statuses hold the errors"
    PENDING = 19, "pending request"
    ACCESS = 20, "permission denied"
    AMODE = 21, "invalid access mode"
    ASSERT = 22, "invalid assertion"
    BAD_FILE = 23, "invalid file name"
    BASE = 24, "invalid base address"
    CONVERSION = 25, "data conversion failed"
    DISP = 26, "invalid displacement"
    DUP_DATAREP = 27, "data representation registered twice"
    FILE_EXISTS = 28, "file exists"
    FILE_IN_USE = 29, "file in use"
    FILE = 30, "invalid file"
    INFO_KEY = 31, "invalid info key"
    INFO_NOKEY = 32, "no such info key"
    INFO_VALUE = 33, "invalid info value"
    INFO = 34, "invalid info object"
    IO = 35, "input or output failed"
    KEYVAL = 36, "invalid attribute key"
    LOCKTYPE = 37, "invalid lock type"
    NAME = 38, "no such service name"
    NO_MEM = 39, "out of memory"
    NOT_SAME = 40, "arguments differ between ranks"
    NO_SPACE = 41, "no space left"
    NO_SUCH_FILE = 42, "no such file"
    PORT = 43, "invalid port"
    QUOTA = 44, "quota exceeded"
    READ_ONLY = 45, "file is read-only"
    RMA_CONFLICT = 46, "conflicting accesses to a window"
    RMA_SYNC = 47, "wrong synchronisation of one-sided calls"
    SERVICE = 48, "invalid service name"
    SIZE = 49, "invalid size"
    SPAWN = 50, "could not spawn processes"
    UNSUPPORTED_DATAREP = 51, "unsupported data representation"
    UNSUPPORTED_OPERATION = 52, "operation not supported"
    WIN = 53, "invalid window"
    RMA_RANGE = 68, "target memory is outside the window"
    RMA_ATTACH = 69, "memory cannot be attached"
    RMA_FLAVOR = 70, "wrong flavor of window"
    RMA_SHARED = 71, "memory cannot be shared"
    PROC_ABORTED = 74, "a peer has aborted"
    PROC_FAILED = 75, "a peer has failed"
    PROC_FAILED_PENDING = 76, "a possible sender has failed"
    REVOKED = 77, "communicator revoked"
    SESSION = 78, "invalid session"
    VALUE_TOO_LARGE = 79, "value too large to store"
    ERRHANDLER = 80, "invalid error handler"
    ABI = 81, "mismatched binary interface"
    LASTCODE = 92, "last predefined error code"

    @property
    def symbol(self) -> str:
        """The name in the standard, such as `MPI_ERR_RANK`."""
        return f"MPI_ERR_{self.name}" if self else "MPI_SUCCESS"

    @property
    def text(self) -> str:
        """What `MPI_Error_string` gives."""
        return f"{self.symbol}: {self.description}"


class MpiError(Exception):
    """A failed MPI call. `detail` tells the user which value was wrong and why."""

    def __init__(self, error_class: ErrorClass, detail: str = "") -> None:
        super().__init__(error_class, detail)
        self.error_class = error_class
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.error_class.text} ({self.detail})" if self.detail else self.error_class.text
