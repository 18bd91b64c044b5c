"""The worker's side of a pool. It answers each task with its result or its exception, until it gets None.

Tasks and answers travel already pickled, so that one which cannot be pickled fails its future and no rank.
"""

import os
import runpy
import sys
import traceback
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from mpibed_runtime.api.comm import Comm, Intracomm
from mpibed_runtime.api.pickling import pickle

WORKER_MAIN = "__worker__"  # a worker imports the program under this name, so that its main part does not run

_serving: list[Intracomm] = []


def get_comm_workers() -> Intracomm:
    """In a task, give the communicator of all the pool's workers."""
    if not _serving:
        raise RuntimeError("only a task that runs on a worker rank has a communicator of workers")
    return _serving[-1]


def serve(master: Comm, workers: Intracomm) -> None:
    """`master` is an intercommunicator, whose remote group is the one rank with the executor."""
    _serving.append(workers)
    while (task := master.recv(source=0)) is not None:
        master.send(_answer(task), 0)
    _serving.pop()
    master.Disconnect()


def _answer(task: bytes) -> bytes:
    try:
        function, args, kwargs = pickle.loads(task)
        return pickle.dumps((function(*args, **kwargs), None))
    except BaseException as error:
        trace = traceback.format_exc()
        try:
            return pickle.dumps((error, trace))
        except Exception as unpicklable:
            return pickle.dumps((unpicklable, trace))


def prepare(options: Mapping[str, Any], main: tuple[str, str] | None) -> None:
    """The first task of each worker. `main` is ("path" or "module", the name of the program)."""
    sys.path += [folder for folder in options["path"] if folder not in sys.path]
    os.environ.update(options.get("env") or {})
    if options.get("wdir"):
        os.chdir(options["wdir"])
    given = dict(options.get("globals") or {})
    if main and WORKER_MAIN not in sys.modules:
        sys.argv[:] = options["argv"]
        module = sys.modules[WORKER_MAIN] = ModuleType(WORKER_MAIN)
        vars(module).update(_run(*main, given))
        sys.modules["__main__"] = module
    vars(sys.modules["__main__"]).update(given)


def is_importing_main() -> bool:
    return bool(_serving) and sys.modules.get(WORKER_MAIN) not in (None, sys.modules["__main__"])


def _run(kind: str, name: str, given: dict[str, Any]) -> dict[str, Any]:
    if kind == "module":
        return runpy.run_module(name, given, WORKER_MAIN, alter_sys=True)
    return runpy.run_path(name, given, WORKER_MAIN)
