"""Says which collective a waiting thread is in, for hang reports.

It reads the stack once a wait has gone idle, so collectives keep no record as they run.
A nonblocking collective says it itself, in `Started.call`.
"""

from types import FrameType

from mpibed_runtime.coll.base.component import Module
from mpibed_runtime.coll.base.schedule import Call, run_blocking
from mpibed_runtime.coll.base.slots import BLOCKING


def collective_in(frame: FrameType | None) -> Call | None:
    """Give the outermost blocking collective on a stack: HAN's allreduce, not the reduce inside it."""
    call = None
    while frame:
        call = _call_of(frame) or call
        frame = frame.f_back
    return call


def _call_of(frame: FrameType) -> Call | None:
    code = frame.f_code
    if code is run_blocking.__code__:
        return Call.of(frame.f_locals["operation"], frame.f_locals["comm"], frame.f_locals["arguments"])
    if code.co_name in BLOCKING and isinstance(module := frame.f_locals.get("self"), Module):
        return Call(code.co_name, module.comm, frame.f_locals.get("root"))
    return None
