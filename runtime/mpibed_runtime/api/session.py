"""`MPI.Session`, and its process sets.

Sessions and MPI_Init share one instance of MPI: see `State.retain`.
"""

from __future__ import annotations

import os
from typing import Self

from mpibed_runtime.api.arguments import c_int
from mpibed_runtime.api.errhandler import Errhandler, HasErrhandler, initial_handler
from mpibed_runtime.api.group import Group
from mpibed_runtime.api.handle import Opaque
from mpibed_runtime.api.info import INFO_NULL, Info, core_info
from mpibed_runtime.api.state import state
from mpibed_runtime.core import info as core
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.group import ProcessGroup
from mpibed_runtime.core.process import THREAD_LEVELS, THREAD_SINGLE
from mpibed_runtime.series import series_of

PSETS = ("mpi://WORLD", "mpi://SELF", "mpix://SHARED")
_LEVELS = {f"MPI_THREAD_{name.upper()}": level for level, name in enumerate(THREAD_LEVELS)}


class SessionObject(Opaque):
    def __init__(self, info: core.Info) -> None:
        self.info = info
        self.open = True  # a copy of the handle may outlive the session


class Session(HasErrhandler[SessionObject]):
    _error_class = ErrorClass.SESSION

    @classmethod
    def Init(cls, info: Info = INFO_NULL, errhandler: Errhandler | None = None) -> Self:
        series = series_of(os.environ)
        if not series.transport.has_sessions:
            raise NotImplementedError(f"Open MPI {series.name} has no MPI_Session_init; it came with 5.0")
        self = cls._wrap(SessionObject(core_info(info).dup()))
        self._object.errhandler = initial_handler()
        if errhandler:
            self.Set_errhandler(errhandler)
            self._object.errhandler = initial_handler(self._object.errhandler)  # mpi4py.rc.errors outranks it
        state.retain(_LEVELS.get(self._object.info.get("thread_level") or "", THREAD_SINGLE))
        return self

    def Finalize(self) -> None:
        target = self._open()
        target.open, self._target = False, None
        state.release()

    def Get_num_psets(self, info: Info = INFO_NULL) -> int:
        self._open()
        return len(PSETS)

    def Get_nth_pset(self, n: int, info: Info = INFO_NULL) -> str:
        self._open()
        if not 0 <= c_int(n) < len(PSETS):
            raise MpiError(ErrorClass.ARG, f"there is no process set number {n} among {len(PSETS)}")
        return PSETS[n]

    def Get_info(self) -> Info:
        return Info._of(self._open().info.dup())

    def Get_pset_info(self, pset_name: str) -> Info:
        return Info._of(core.Info([("mpi_size", str(self._pset(pset_name).size))]))

    def Create_group(self, pset_name: str) -> Group:
        return Group._of(self._pset(pset_name))

    Free = property()  # hides the inherited method, which mpi4py's class lacks

    def free(self) -> None:
        if self:
            self.Finalize()

    def _open(self) -> SessionObject:
        if not self._object.open:
            raise MpiError(ErrorClass.SESSION, "the session was finalized")
        return self._object

    def _pset(self, name: str) -> ProcessGroup:
        self._open()
        pmix = state.process.pmix
        for known, members in zip(PSETS, (pmix.world, [pmix.rank], pmix.local_peers), strict=True):
            if os.fsdecode(name).lower() == known.lower():
                return ProcessGroup(members)
        raise MpiError(ErrorClass.ARG, f"there is no process set {name!r}; choose from {', '.join(PSETS)}")


SESSION_NULL = Session._predefine("SESSION_NULL")
