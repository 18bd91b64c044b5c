"""The executor's side of a pool: the ranks that run its tasks."""

from __future__ import annotations

import atexit
import os
import sys
from collections.abc import Callable, Mapping
from queue import Queue
from threading import Lock
from typing import Any, ClassVar, Self

from mpibed_runtime.api.attributes import UNIVERSE_SIZE
from mpibed_runtime.api.comm import COMM_SELF, COMM_WORLD, Intercomm, Intracomm
from mpibed_runtime.api.info import Info
from mpibed_runtime.api.pickling import pickle
from mpibed_runtime.api.state import state

from . import tasks


class RemoteTraceback(Exception):
    """Where a task failed on its worker. It is the cause of the task's exception."""


class Workers:
    """Any number of threads may call at once. Each borrows an idle rank, and blocks until that answers."""

    #: Under `python -m mpi4py.futures`, the ranks that all executors use.
    shared: ClassVar[Workers | None] = None

    def __init__(self, comm: Intercomm) -> None:
        self._comm = comm
        self.size = comm.Get_remote_size()
        self._idle: Queue[int] = Queue()
        self._borrowing_all = Lock()
        for rank in range(self.size):
            self._idle.put(rank)
        atexit.register(self.stop)  # runs before the handler that finalizes MPI, which was registered earlier

    @classmethod
    def spawn(cls, count: int | None, options: Mapping[str, Any]) -> Self:
        if tasks.is_importing_main():
            raise RuntimeError('workers import the program; start executors under if __name__ == "__main__"')
        spare_slots = (COMM_WORLD.Get_attr(UNIVERSE_SIZE) or 0) - COMM_WORLD.Get_size()
        arguments = [*(options.get("python_args") or ()), "-m", "mpi4py.futures.server"]
        info = Info.Create(options.get("mpi_info") or {})
        python = options.get("python_exe") or sys.executable
        return cls(COMM_SELF.Spawn(python, arguments, count or max(spare_slots, 1), info))

    @classmethod
    def split_from(cls, comm: Intracomm, root: int) -> Self | None:
        """Collective. The root gets the other ranks as workers. They get None, once the root stops them."""
        is_root = comm.Get_rank() == root
        local = comm.Split(int(is_root))
        first_worker = 1 if root == 0 else 0
        link = local.Create_intercomm(0, comm, first_worker if is_root else root)
        if not is_root:
            tasks.serve(link, local)
        local.Free()
        return cls(link) if is_root else None

    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        task = pickle.dumps((function, args, kwargs))
        rank = self._idle.get()
        try:
            self._comm.send(task, rank)
            answer = self._comm.recv(source=rank)
        finally:
            self._idle.put(rank)
        return _outcome(answer)

    def call_on_each(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
        task = pickle.dumps((function, args, kwargs))
        with self._borrowing_all:
            ranks = [self._idle.get() for _ in range(self.size)]
        for rank in ranks:
            self._comm.send(task, rank)
        answers = [self._comm.recv(source=rank) for rank in ranks]
        for rank in ranks:
            self._idle.put(rank)
        for answer in answers:
            _outcome(answer)

    def prepare(self, options: Mapping[str, Any], *, import_main: bool) -> None:
        """Give each worker this process's path, the options of an executor, and the program's definitions."""
        main = sys.modules["__main__"]
        sys.modules.setdefault(tasks.WORKER_MAIN, main)  # for results whose classes the program defines
        program = None
        if import_main and main.__spec__ and not main.__spec__.name.endswith("__main__"):
            program = "module", main.__spec__.name
        elif import_main and not main.__spec__ and os.path.isfile(path := getattr(main, "__file__", "")):
            program = "path", os.path.abspath(path)
        settings = {name: options.get(name) for name in ("env", "wdir", "globals")}
        settings |= {"path": [*sys.path, *(options.get("path") or ())], "argv": sys.argv}
        self.call_on_each(tasks.prepare, settings, program)

    def stop(self) -> None:
        atexit.unregister(self.stop)
        if self._comm and not state.finalized and not state.abort_status:
            for rank in range(self.size):
                self._comm.send(None, rank)
            self._comm.Disconnect()


def _outcome(answer: bytes) -> Any:
    value, trace = pickle.loads(answer)
    if trace is not None:
        raise value from RemoteTraceback(f"\n{trace}")
    return value
