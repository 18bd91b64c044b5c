"""`MPI.Win`: making windows, and synchronising them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

from mpibed_runtime.api.arguments import c_int
from mpibed_runtime.api.attributes import HasAttributes
from mpibed_runtime.api.buffer import buffer, export
from mpibed_runtime.api.comm import COMM_SELF, Intracomm
from mpibed_runtime.api.errhandler import HasErrhandler, initial_handler
from mpibed_runtime.api.group import Group, core_group
from mpibed_runtime.api.handle import HasName
from mpibed_runtime.api.info import INFO_NULL, Info, core_info
from mpibed_runtime.api.memory import Exporter
from mpibed_runtime.api.win_access import OneSided, WinObject
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.memory import address_of
from mpibed_runtime.core.request import PROC_NULL
from mpibed_runtime.mca.step import step
from mpibed_runtime.mpi.window import (
    MODE_NOCHECK,
    MODE_NOPRECEDE,
    MODE_NOPUT,
    MODE_NOSTORE,
    MODE_NOSUCCEED,
    Window,
)
from mpibed_runtime.osc.base.memory import Flavor
from mpibed_runtime.osc.base.module import WindowSpec

__all__ = [
    "LOCK_EXCLUSIVE",
    "LOCK_SHARED",
    "MODE_NOCHECK",
    "MODE_NOPRECEDE",
    "MODE_NOPUT",
    "MODE_NOSTORE",
    "MODE_NOSUCCEED",
    "WIN_BASE",
    "WIN_CREATE_FLAVOR",
    "WIN_DISP_UNIT",
    "WIN_FLAVOR",
    "WIN_FLAVOR_ALLOCATE",
    "WIN_FLAVOR_CREATE",
    "WIN_FLAVOR_DYNAMIC",
    "WIN_FLAVOR_SHARED",
    "WIN_MODEL",
    "WIN_NULL",
    "WIN_SEPARATE",
    "WIN_SIZE",
    "WIN_UNIFIED",
    "Win",
]

WIN_BASE, WIN_SIZE, WIN_DISP_UNIT, WIN_CREATE_FLAVOR, WIN_MODEL = range(7, 12)
WIN_FLAVOR = WIN_CREATE_FLAVOR
WIN_FLAVOR_CREATE, WIN_FLAVOR_ALLOCATE, WIN_FLAVOR_DYNAMIC, WIN_FLAVOR_SHARED = map(int, Flavor)
WIN_UNIFIED, WIN_SEPARATE = 0, 1
LOCK_EXCLUSIVE, LOCK_SHARED = 1, 2


@step
def base_address(window: Window) -> int:
    return address_of(window.module.memory)


class Win(OneSided, HasAttributes[WinObject], HasErrhandler[WinObject], HasName[WinObject], Exporter):
    _error_class = ErrorClass.WIN

    @classmethod
    def Create(
        cls, memory: Any, disp_unit: int = 1, info: Info = INFO_NULL, comm: Intracomm = COMM_SELF
    ) -> Self:
        view = export(memory, writable=True).view
        return cls._make(WindowSpec(Flavor.CREATE, len(view), c_int(disp_unit), view), info, comm)

    @classmethod
    def Allocate(
        cls, size: int, disp_unit: int = 1, info: Info = INFO_NULL, comm: Intracomm = COMM_SELF
    ) -> Self:
        return cls._make(WindowSpec(Flavor.ALLOCATE, c_int(size), c_int(disp_unit)), info, comm)

    @classmethod
    def Allocate_shared(
        cls, size: int, disp_unit: int = 1, info: Info = INFO_NULL, comm: Intracomm = COMM_SELF
    ) -> Self:
        return cls._make(WindowSpec(Flavor.SHARED, c_int(size), c_int(disp_unit)), info, comm)

    @classmethod
    def Create_dynamic(cls, info: Info = INFO_NULL, comm: Intracomm = COMM_SELF) -> Self:
        return cls._make(WindowSpec(Flavor.DYNAMIC, memory=export(None).view), info, comm)

    @classmethod
    def _make(cls, spec: WindowSpec, info: Info, comm: Intracomm) -> Self:
        target = WinObject(Window(Intracomm._checked(comm)._object.core, spec, core_info(info)))
        target.errhandler = initial_handler()
        return cls._wrap(target)

    def Free(self) -> None:
        self._delete_attributes()
        self._window.free()
        self._release()

    def Attach(self, memory: Any) -> None:
        self._window.attach(export(memory, writable=True).view)

    def Detach(self, memory: Any) -> None:
        self._window.detach(export(memory, writable=True).view)

    def Shared_query(self, rank: int) -> tuple[buffer, int]:
        memory, disp_unit = self._window.shared_query(None if rank == PROC_NULL else c_int(rank))
        return buffer._over(memory, self), disp_unit

    def tomemory(self) -> buffer:
        return buffer._over(self._window.module.memory, self)

    def __buffer__(self, flags: int) -> memoryview:
        return self._window.module.memory[:]

    def Get_info(self) -> Info:
        return Info._of(self._window.hints.public())

    def Set_info(self, info: Info) -> None:
        self._window.hints.apply(Info._checked(info)._object.core)

    def Get_group(self) -> Group:
        return Group._of(self._window.comm.group)

    def _predefined_attributes(self) -> Mapping[int, Any]:
        window = self._window
        return {
            WIN_BASE: base_address(window),
            WIN_SIZE: len(window.module.memory),
            WIN_DISP_UNIT: window.module.regions[window.comm.rank].disp_unit,
            WIN_CREATE_FLAVOR: int(window.flavor),
            WIN_MODEL: WIN_UNIFIED,
        }

    def Fence(self, assertion: int = 0) -> None:
        self._window.fence(assertion)

    def Start(self, group: Group, assertion: int = 0) -> None:
        self._window.start(core_group(group), assertion)

    def Complete(self) -> None:
        self._window.complete()

    def Post(self, group: Group, assertion: int = 0) -> None:
        self._window.post(core_group(group), assertion)

    def Wait(self) -> bool:
        return self._window.wait()

    def Test(self) -> bool:
        return self._window.wait(block=False)

    def Lock(self, rank: int, lock_type: int = LOCK_EXCLUSIVE, assertion: int = 0) -> None:
        if lock_type not in (LOCK_EXCLUSIVE, LOCK_SHARED):
            raise MpiError(ErrorClass.LOCKTYPE, f"{lock_type} is neither LOCK_EXCLUSIVE nor LOCK_SHARED")
        if rank != PROC_NULL:
            self._window.lock(c_int(rank), lock_type == LOCK_EXCLUSIVE, assertion)

    def Unlock(self, rank: int) -> None:
        if rank != PROC_NULL:
            self._window.unlock(c_int(rank))

    def Lock_all(self, assertion: int = 0) -> None:
        self._window.lock_all(assertion)

    def Unlock_all(self) -> None:
        self._window.unlock_all()

    def Flush(self, rank: int) -> None:
        if rank != PROC_NULL:
            self._window.flush(c_int(rank))

    def Flush_all(self) -> None:
        self._window.flush_all()

    # These two need only complete the accesses at the origin. A full flush does that too.
    def Flush_local(self, rank: int) -> None:
        if rank != PROC_NULL:
            self._window.flush(c_int(rank))

    def Flush_local_all(self) -> None:
        self._window.flush_all()

    def Sync(self) -> None:
        self._window.module.sync()

    info = property(Get_info, Set_info)
    group = property(Get_group)
    group_size = property(lambda self: self._window.comm.size)
    group_rank = property(lambda self: self._window.comm.rank)
    attrs = property(lambda self: tuple(map(self.Get_attr, (WIN_BASE, WIN_SIZE, WIN_DISP_UNIT))))
    flavor = property(lambda self: self.Get_attr(WIN_CREATE_FLAVOR))
    model = property(lambda self: self.Get_attr(WIN_MODEL))


WIN_NULL = Win._predefine("WIN_NULL")
