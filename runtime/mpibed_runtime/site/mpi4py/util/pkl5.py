"""Communicators for objects of any size.

The runtime's own object calls have no 2 GiB limit, so these add nothing to them. Unlike mpi4py's, they send
an object as one message, and not as a header and then each of its buffers.
"""

from typing import Any, NoReturn

from mpibed_runtime.api import comm
from mpibed_runtime.api.message import Message
from mpibed_runtime.api.pickling import Pickle, pickle
from mpibed_runtime.api.request import Request
from mpibed_runtime.api.status import Status
from mpibed_runtime.core.request import ANY_SOURCE, ANY_TAG, PROC_NULL

__all__ = ["ANY_SOURCE", "ANY_TAG", "PROC_NULL", "Message", "Pickle", "Request", "Status", "pickle"]
__all__ += ["Comm", "Intercomm", "Intracomm"]


class Comm(comm.Comm):
    def irecv(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise RuntimeError("irecv is unsupported, as in mpi4py; call irecv on the message from mprobe")


class Intracomm(Comm, comm.Intracomm):
    pass


class Intercomm(Comm, comm.Intercomm):
    pass
