"""Reads from a rank's stacks what each thread is doing, for the report of a hang.

This costs nothing until a report is wanted. The price is that it knows the runtime's frames by the names of
their files, functions and local variables. Lists of frames here run from the innermost outwards.
"""

import _thread
import linecache
import os
import sys
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from types import FrameType

import mpibed_runtime
from mpibed_runtime.coll.base.schedule import collective_in
from mpibed_runtime.coll.base.slots import BLOCKING
from mpibed_runtime.core.communicator import Communicator
from mpibed_runtime.core.progress import PROGRESS
from mpibed_runtime.core.request import ANY_SOURCE, ANY_TAG, Request
from mpibed_runtime.launch.hangs.report import Collective, ThreadState, Wait
from mpibed_runtime.mpi.window import held_locks
from mpibed_runtime.osc.base.module import COMPLETE_WAIT, LOCK_WAIT, POST_WAIT

_RUNTIME = os.path.dirname(mpibed_runtime.__file__) + os.sep
_API = (f"{_RUNTIME}api{os.sep}", f"{_RUNTIME}site{os.sep}")
_INTERPRETER = os.path.join(_RUNTIME, "launch", "interpreter.py")
_DOORWAY = os.path.join(_RUNTIME, "compiled", "doorway.py")
_STARTUP = os.path.join(_RUNTIME, "mpi", "startup.py")
# A frame in any other file is the program's own.
_LIBRARIES = (_RUNTIME, os.path.dirname(os.__file__) + os.sep, "<frozen ")
_DIRECTIONS = {"send": "to", "receive": "from", "probe": "from", POST_WAIT: "from", COMPLETE_WAIT: "from"}
_TAGGED = ("send", "receive", "probe")
_MAX_WAITS = 64
_MAX_SOURCE = 100


def describe_threads(own: FrameType | None, return_addresses: Sequence[int]) -> Iterator[ThreadState]:
    """Describe the calling thread, and each other one that waits in MPI.

    The calling thread is at `own`, or if it is outside MPI in compiled code, at the `return_addresses`.
    """
    waits, frames = dict(PROGRESS.waits), sys._current_frames()
    if return_addresses:
        yield ThreadState("", *_compiled_place(return_addresses), [], None, list(held_locks))
    else:
        yield _describe(own, waits.pop(_thread.get_ident(), ()))
    for thread, requests in waits.items():
        yield _describe(frames.get(thread), requests)


def _describe(innermost: FrameType | None, requests: Sequence[Request]) -> ThreadState:
    # A forked rank still has the daemon's frames on its stack, beyond those of `launch.interpreter`.
    stack = list(takewhile(lambda frame: _file(frame) != _INTERPRETER, _outwards(innermost)))
    caller = next((frame for frame in stack if _is_caller(frame)), None)
    inside = stack[: stack.index(caller)] if caller else stack
    name = _call_name(inside)
    pending = [request for request in requests if not request.done]
    blockers = (blocker for request in pending for blocker in request.blockers())
    waits = [_wait(blocker) for blocker in islice(blockers, _MAX_WAITS)]
    collective = _collective(name, inside, pending)
    if caller and _file(caller) == _DOORWAY:
        function, return_address = caller.f_locals["binding"].name, caller.f_locals["words"][0]
        name, (place, source) = function.removesuffix("_thread"), _compiled_place([return_address])
    else:
        place, source = _place(caller, ending=name in ("", "MPI_Finalize"))
    return ThreadState(name, place, source, waits, collective, list(held_locks))


def _is_caller(frame: FrameType) -> bool:
    """Say whether a frame is the program's own, or the one in which a compiled program's call arrived."""
    if _file(frame) == _DOORWAY:
        return frame.f_code.co_name == "_enter" and "words" in frame.f_locals
    return not _file(frame).startswith(_LIBRARIES)


def _outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def _file(frame: FrameType) -> str:
    return frame.f_code.co_filename


def _in_api(frame: FrameType) -> bool:
    return _file(frame).startswith(_API)


def _call_name(frames: list[FrameType]) -> str:
    """Name the MPI call that these frames are in, or return "" if there is none."""
    # A program seldom calls MPI_Init or MPI_Finalize itself, so they are recognised by their module.
    for frame in reversed(frames):
        if _file(frame) == _STARTUP:
            return "MPI_Finalize" if "finalize" in frame.f_code.co_name else "MPI_Init"
    names = [frame.f_code.co_name for frame in frames if _in_api(frame)]
    # The outermost public function is the one that the program called. `<` starts names such as <lambda>.
    return next((name for name in reversed(names) if not name.startswith(("_", "<"))), "")


def _place(caller: FrameType | None, ending: bool) -> tuple[str, str]:
    """Return the program's `file:line`, and the text of that line."""
    if caller is None:
        place = "the end of the program" if ending else "a line outside the program"
        return place, ""
    return _source_line(_file(caller), caller.f_lineno)


def _compiled_place(return_addresses: Sequence[int]) -> tuple[str, str]:
    from mpibed_runtime.compiled.places import place_of

    place = place_of(return_addresses)
    return _source_line(*place) if place else ("a line outside the program", "")


def _source_line(path: str, line: int) -> tuple[str, str]:
    short_path = path.removeprefix(os.environ.get("PWD", ".") + os.sep)
    if not line:
        return short_path, ""
    return f"{short_path}:{line}", linecache.getline(path, line).strip()[:_MAX_SOURCE]


def _collective(name: str, frames: list[FrameType], pending: list[Request]) -> Collective | None:
    """Name the collective that the program called, and not an inner one that the runtime uses for it."""
    # `call` is what coll is running: a blocking collective on the stack, or an awaited nonblocking one.
    started = (getattr(request, "call", None) for request in pending)
    call = collective_in(frames[0] if frames else None) or next(filter(None, started), None)
    if name.lower() in BLOCKING:
        # The locals of the API's method have the communicator and the root as the program gave them.
        named = [frame.f_locals for frame in frames if frame.f_code.co_name == name and _in_api(frame)]
        root = call.root if call and call.operation == name.lower() else named[0].get("root")
        return _as_collective(named[-1]["self"]._target.core, name.lower(), root)
    if call and name.lower().startswith("wait"):
        return _as_collective(call.comm, call.operation, call.root)
    if call:  # a call such as Split, which is made of collectives
        return _as_collective(call.comm, name, None)
    return None


def _as_collective(comm: Communicator, operation: str, root: int | None) -> Collective:
    rooted = "" if root is None or comm.is_inter else f" with root {root}"
    remote_size = len(comm.peers) if comm.is_inter else 0
    return Collective(comm.context, _name(comm), comm.size + remote_size, operation + rooted)


def _wait(request: Request) -> Wait:
    """Describe a pending request, as in "a receive from rank 0, tag 7, on MPI_COMM_WORLD"."""
    comm, peer, tag = request.comm, request.peer, request.tag
    direction = _DIRECTIONS.get(request.kind)
    if comm is None or peer is None or (peer == ANY_SOURCE and not direction):
        return Wait(f"a {request.kind}", None)
    world_peer = None if peer == ANY_SOURCE else comm.peers[peer]
    whom = "any rank" if world_peer is None else f"rank {peer}"
    text = f"a {request.kind} {direction or 'at'} {whom}"
    if world_peer not in (None, peer):
        is_first_job = comm.process.pmix.world.start == 0 and world_peer in comm.process.pmix.world
        text += f" (world rank {world_peer})" if is_first_job else f" (rank {world_peer} in this report)"
    if request.kind not in _TAGGED:
        text += f", on {_name(comm)}"
    elif tag >= ANY_TAG:  # lower tags are the library's own
        which = "any tag" if tag == ANY_TAG else f"tag {tag}"
        text += f", {which}, on {_name(comm)}"
    if request.kind == LOCK_WAIT:
        return Wait(text, None, (comm.context, peer))
    return Wait(text, world_peer if direction else None)


def _name(comm: Communicator) -> str:
    predefined = {"world": "MPI_COMM_WORLD", "self": "MPI_COMM_SELF"}
    return comm.name or predefined.get(comm.label, f"communicator {comm.label}")
