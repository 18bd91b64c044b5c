"""Requests and statuses."""

from __future__ import annotations

import ctypes
from collections.abc import Callable

from mpibed_runtime.api.datatype import Datatype
from mpibed_runtime.api.request import Grequest, Prequest, Request
from mpibed_runtime.api.status import Status
from mpibed_runtime.compiled.callbacks import Callback, Cell
from mpibed_runtime.compiled.kinds import (
    Array,
    Count,
    Grequest_cancel_function,
    Grequest_free_function,
    Grequest_query_function,
    Index,
    InF08Status,
    InF77Status,
    InOut,
    InOutStatus,
    InStatus,
    Out,
    OutArray,
    OutF08Status,
    OutF77Status,
    OutStatus,
    OutStatuses,
    Value,
)
from mpibed_runtime.compiled.table import F08, F77, C, call, call_in, define, parameters_of
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.group import UNDEFINED
from mpibed_runtime.mca.step import step


@call
def Wait(request: InOut[Request], status: OutStatus) -> None:
    with request.held() as (held,), status as filled:
        held.Wait(filled)


@call
def Test(request: InOut[Request], flag: Out[bool], status: OutStatus) -> None:
    flag.set(True)  # stands if the request has completed with an error
    with request.held() as (held,), status as filled:
        flag.set(held.Test(filled))


@step
def peek(request: Request, flag: Out[bool], status: OutStatus) -> None:
    with status as filled:
        flag.set(request.Get_status(filled))


@call
def Request_get_status(request: Request, flag: Out[bool], status: OutStatus) -> None:
    peek(request, flag, status)


def _take_any(take: Callable[[], object], requests: list[Request], index: Out[Index]) -> None:
    """Store the index of the request that `take` completes, even if that request has failed."""
    active = [place for place, request in enumerate(requests) if request._pending]
    try:
        take()
    finally:
        index.set(next((place for place in active if not requests[place]._pending), UNDEFINED))


@call
def Waitany(count: int, array_of_requests: OutArray[Request], index: Out[Index], status: OutStatus) -> None:
    with array_of_requests.held(count) as requests, status as filled:
        _take_any(lambda: Request.Waitany(requests, filled), requests, index)


@call
def Testany(
    count: int, array_of_requests: OutArray[Request], index: Out[Index], flag: Out[bool], status: OutStatus
) -> None:
    flag.set(True)  # stands if a request has completed with an error
    with array_of_requests.held(count) as requests, status as filled:
        _take_any(lambda: flag.set(Request.Testany(requests, filled)[1]), requests, index)


@call
def Waitall(count: int, array_of_requests: OutArray[Request], array_of_statuses: OutStatuses) -> None:
    with array_of_requests.held(count) as requests, array_of_statuses as statuses:
        Request.Waitall(requests, statuses)


@call
def Testall(
    count: int, array_of_requests: OutArray[Request], flag: Out[bool], array_of_statuses: OutStatuses
) -> None:
    flag.set(True)  # stands if some have completed with an error
    with array_of_requests.held(count) as requests, array_of_statuses as statuses:
        flag.set(Request.Testall(requests, statuses))


def _define_some(name: str, select: Callable[[list[Request], list[Status] | None], list[int] | None]) -> None:
    def some(
        incount: int,
        array_of_requests: OutArray[Request],
        outcount: Out[int],
        array_of_indices: OutArray[Index],
        array_of_statuses: OutStatuses,
    ) -> None:
        with array_of_requests.held(incount) as requests, array_of_statuses as statuses:
            active = [index for index, request in enumerate(requests) if request._pending]
            try:
                select(requests, statuses)
            finally:  # the program needs the indexes most if some requests have failed
                done = [index for index in active if not requests[index]._pending]
                outcount.set(len(done) if active else UNDEFINED)
                array_of_indices.write(done)

    define(name, parameters_of(some), some)


_define_some("Waitsome", Request.Waitsome)
_define_some("Testsome", Request.Testsome)


@call
def Cancel(request: InOut[Request]) -> None:
    request.get().Cancel()


@call
def Request_free(request: InOut[Request]) -> None:
    with request.held() as (held,):
        held.Free()


def _persistent(request: Request) -> Prequest:
    if request and not isinstance(request, Prequest):
        raise MpiError(ErrorClass.REQUEST, "the request is not persistent")
    return Prequest(request)


@call
def Start(request: InOut[Request]) -> None:
    _persistent(request.get()).Start()


@call
def Startall(count: int, array_of_requests: OutArray[Request]) -> None:
    Prequest.Startall(list(map(_persistent, array_of_requests.read(count))))


@call
def Pready(partition: int, request: Request) -> None:
    _persistent(request).Pready(partition)


@call
def Pready_range(partition_low: int, partition_high: int, request: Request) -> None:
    _persistent(request).Pready_range(partition_low, partition_high)


@call
def Pready_list(length: int, array_of_partitions: Array[int], request: Request) -> None:
    _persistent(request).Pready_list(array_of_partitions.read(length))


@call
def Parrived(request: Request, partition: int, flag: Out[bool]) -> None:
    flag.set(_persistent(request).Parrived(partition))


@call_in(C)
def Grequest_start(
    query_fn: Grequest_query_function,
    free_fn: Grequest_free_function,
    cancel_fn: Grequest_cancel_function,
    extra_state: Value,
    request: Out[Request],
) -> None:
    request.set(_generalized(query_fn, free_fn, cancel_fn, ctypes.c_ssize_t(extra_state)))


@call_in(F77, F08, name="Grequest_start")
def _start_with_shared_state(
    query_fn: Grequest_query_function,
    free_fn: Grequest_free_function,
    cancel_fn: Grequest_cancel_function,
    extra_state: InOut[Value],
    request: Out[Request],
) -> None:
    """As in Open MPI, the callbacks get the program's own variable, and may change it."""
    extra = ctypes.c_ssize_t.from_address(extra_state.address)
    request.set(_generalized(query_fn, free_fn, cancel_fn, extra))


def _generalized(query_fn: Callback, free_fn: Callback, cancel_fn: Callback, extra: Cell) -> Request:
    def query(status: Status) -> None:
        memory = (ctypes.c_int64 * 3)()
        pointer = OutStatus(ctypes.addressof(memory))
        pointer.set(status, with_error=True)
        query_fn.call_checked([extra], [memory])
        status.tomemory()[:] = pointer.get().tomemory()

    def free() -> None:
        free_fn.call_checked([extra])

    def cancel(complete: bool) -> None:
        cancel_fn.call_checked([extra, ctypes.c_int(complete)])

    return Grequest.Start(
        query if query_fn else None, free if free_fn else None, cancel if cancel_fn else None
    )


@call
def Grequest_complete(request: Request) -> None:
    if not isinstance(request, Grequest):
        raise MpiError(ErrorClass.REQUEST, "the request did not come from MPI_Grequest_start")
    request.Complete()


@call
def Get_count(status: InStatus, datatype: Datatype, count: Out[int]) -> None:
    count.set(status.get().Get_count(datatype))


@call
def Get_elements(status: InStatus, datatype: Datatype, count: Out[int]) -> None:
    count.set(status.get().Get_elements(datatype))


@call
def Get_elements_x(status: InStatus, datatype: Datatype, count: Out[Count]) -> None:
    Get_elements(status, datatype, count)


@call
def Test_cancelled(status: InStatus, flag: Out[bool]) -> None:
    flag.set(status.get().Is_cancelled())


@call
def Status_set_cancelled(status: InOutStatus, flag: bool) -> None:
    changed = status.get()
    changed.Set_cancelled(flag)
    status.set(changed)


@call
def Status_set_elements(status: InOutStatus, datatype: Datatype, count: int) -> None:
    changed = status.get()
    changed.Set_elements(datatype, count)
    status.set(changed)


@call
def Status_set_elements_x(status: InOutStatus, datatype: Datatype, count: Count) -> None:
    Status_set_elements(status, datatype, count)


def _copy(source: InStatus, target: OutStatus) -> None:
    """A status is laid out alike in all three languages."""
    target.set(source.get(), with_error=True)


@call_in(C)
def Status_c2f(c_status: InStatus, f_status: OutF77Status) -> None:
    _copy(c_status, f_status)


@call_in(C)
def Status_f2c(f_status: InF77Status, c_status: OutStatus) -> None:
    _copy(f_status, c_status)


@call_in(C)
def Status_c2f08(c_status: InStatus, f08_status: OutF08Status) -> None:
    _copy(c_status, f08_status)


@call_in(C)
def Status_f082c(f08_status: InF08Status, c_status: OutStatus) -> None:
    _copy(f08_status, c_status)


@call
def Status_f2f08(f_status: InF77Status, f08_status: OutF08Status) -> None:
    _copy(f_status, f08_status)


@call
def Status_f082f(f08_status: InF08Status, f_status: OutF77Status) -> None:
    _copy(f08_status, f_status)
