"""One-sided communication."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from mpibed_runtime.api.comm import Intracomm
from mpibed_runtime.api.datatype import Datatype
from mpibed_runtime.api.group import Group
from mpibed_runtime.api.info import Info
from mpibed_runtime.api.op import OPS, Op
from mpibed_runtime.api.win import WIN_BASE, Win
from mpibed_runtime.compiled.kinds import Address, Aint, Buffer, ConstBuffer, InOut, Out
from mpibed_runtime.compiled.memory import bytes_at, data
from mpibed_runtime.compiled.strings import OutText
from mpibed_runtime.compiled.table import call, define, parameters_of
from mpibed_runtime.core.memory import address_of

Arguments = tuple[Any, ...]


@call
def Win_create(base: Buffer, size: Aint, disp_unit: int, info: Info, comm: Intracomm, win: Out[Win]) -> None:
    win.set(Win.Create(bytes_at(base, size), disp_unit, info, comm))


@call
def Win_allocate(
    size: Aint, disp_unit: int, info: Info, comm: Intracomm, baseptr: Out[Address], win: Out[Win]
) -> None:
    win.set(made := Win.Allocate(size, disp_unit, info, comm))
    baseptr.set(made.Get_attr(WIN_BASE))


@call
def Win_allocate_shared(
    size: Aint, disp_unit: int, info: Info, comm: Intracomm, baseptr: Out[Address], win: Out[Win]
) -> None:
    win.set(made := Win.Allocate_shared(size, disp_unit, info, comm))
    baseptr.set(made.Get_attr(WIN_BASE))


@call
def Win_shared_query(
    win: Win, rank: int, size: Out[Aint], disp_unit: Out[int], baseptr: Out[Address]
) -> None:
    memory, unit = win.Shared_query(rank)
    size.set(len(memory))
    disp_unit.set(unit)
    baseptr.set(address_of(memory._view) if len(memory) else 0)


@call
def Win_create_dynamic(info: Info, comm: Intracomm, win: Out[Win]) -> None:
    win.set(Win.Create_dynamic(info, comm))


@call
def Win_attach(win: Win, base: Buffer, size: Aint) -> None:
    win.Attach(bytes_at(base, size))


@call
def Win_detach(win: Win, base: ConstBuffer) -> None:
    win.Detach(bytes_at(base, 0))


@call
def Win_free(win: InOut[Win]) -> None:
    with win.held() as (held,):
        held.Free()


@call
def Win_get_group(win: Win, group: Out[Group]) -> None:
    group.set(win.Get_group())


@call
def Win_get_info(win: Win, info_used: Out[Info]) -> None:
    info_used.set(win.Get_info())


@call
def Win_set_info(win: Win, info: Info) -> None:
    win.Set_info(info)


@call
def Win_get_name(win: Win, win_name: OutText, resultlen: Out[int]) -> None:
    resultlen.set(win_name.set(win.Get_name()))


@call
def Win_set_name(win: Win, win_name: str) -> None:
    win.Set_name(win_name)


@call
def Win_lock(lock_type: int, rank: int, assert_: int, win: Win) -> None:
    win.Lock(rank, lock_type, assert_)


@call
def Win_test(win: Win, flag: Out[bool]) -> None:
    flag.set(win.Test())


def _define_synchronisation(name: str, *parameters: tuple[str, str]) -> None:
    """Define a call that takes its method's arguments, and then the window."""
    method = name.capitalize()
    define(
        f"Win_{name}", [*parameters, ("win", "Win")], lambda *given: getattr(given[-1], method)(*given[:-1])
    )


for _name in ("complete", "wait", "unlock_all", "flush_all", "flush_local_all", "sync"):
    _define_synchronisation(_name)
for _name in ("unlock", "flush", "flush_local"):
    _define_synchronisation(_name, ("rank", "int"))
for _name in ("fence", "lock_all"):
    _define_synchronisation(_name, ("assert", "int"))
for _name in ("start", "post"):
    _define_synchronisation(_name, ("group", "Group"), ("assert", "int"))


def access(arguments: Callable[..., Arguments]) -> Any:
    """Define, for `Put`, that and `Rput`, from a function that gives the arguments of both methods."""
    name, parameters = arguments.__name__, parameters_of(arguments)

    def plain(*given: Any) -> None:
        getattr(given[-1], name)(*arguments(*given))

    def with_request(*given: Any) -> None:
        *given_to_plain, win, request = given
        request.set(getattr(win, f"R{name.lower()}")(*arguments(*given_to_plain, win)))

    define(name, parameters, plain)
    define(f"R{name.lower()}", [*parameters, ("request", "Out[Request]")], with_request)
    return arguments


@access
def Put(
    origin_addr: ConstBuffer,
    origin_count: int,
    origin_datatype: Datatype,
    target_rank: int,
    target_disp: Aint,
    target_count: int,
    target_datatype: Datatype,
    win: Win,
) -> Arguments:
    origin = data(origin_addr, origin_count, origin_datatype)
    return origin, target_rank, (target_disp, target_count, target_datatype)


@access
def Get(
    origin_addr: Buffer,
    origin_count: int,
    origin_datatype: Datatype,
    target_rank: int,
    target_disp: Aint,
    target_count: int,
    target_datatype: Datatype,
    win: Win,
) -> Arguments:
    origin = data(origin_addr, origin_count, origin_datatype)
    return origin, target_rank, (target_disp, target_count, target_datatype)


@access
def Accumulate(
    origin_addr: ConstBuffer,
    origin_count: int,
    origin_datatype: Datatype,
    target_rank: int,
    target_disp: Aint,
    target_count: int,
    target_datatype: Datatype,
    op: Op,
    win: Win,
) -> Arguments:
    origin = data(origin_addr, origin_count, origin_datatype)
    return origin, target_rank, (target_disp, target_count, target_datatype), op


def _operands(address: int, count: int, datatype: Datatype, op: Op) -> Any:
    return None if op == OPS["NO_OP"] else data(address, count, datatype)


@access
def Get_accumulate(
    origin_addr: ConstBuffer,
    origin_count: int,
    origin_datatype: Datatype,
    result_addr: Buffer,
    result_count: int,
    result_datatype: Datatype,
    target_rank: int,
    target_disp: Aint,
    target_count: int,
    target_datatype: Datatype,
    op: Op,
    win: Win,
) -> Arguments:
    origin = _operands(origin_addr, origin_count, origin_datatype, op)
    result = data(result_addr, result_count, result_datatype)
    return origin, result, target_rank, (target_disp, target_count, target_datatype), op


@call
def Fetch_and_op(
    origin_addr: ConstBuffer,
    result_addr: Buffer,
    datatype: Datatype,
    target_rank: int,
    target_disp: Aint,
    op: Op,
    win: Win,
) -> None:
    origin = _operands(origin_addr, 1, datatype, op)
    win.Fetch_and_op(origin, data(result_addr, 1, datatype), target_rank, target_disp, op)


@call
def Compare_and_swap(
    origin_addr: ConstBuffer,
    compare_addr: ConstBuffer,
    result_addr: Buffer,
    datatype: Datatype,
    target_rank: int,
    target_disp: Aint,
    win: Win,
) -> None:
    origin, compare, result = (data(each, 1, datatype) for each in (origin_addr, compare_addr, result_addr))
    win.Compare_and_swap(origin, compare, result, target_rank, target_disp)
