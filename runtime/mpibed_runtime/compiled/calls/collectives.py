"""Collectives. Each function gives the arguments of the API's method, and reads only what this rank uses."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from mpibed_runtime.api.buffer import IN_PLACE
from mpibed_runtime.api.collective_plans import degrees, roles
from mpibed_runtime.api.comm import Comm, Intracomm
from mpibed_runtime.api.datatype import BYTE, Datatype
from mpibed_runtime.api.op import Op
from mpibed_runtime.api.topology import Topocomm
from mpibed_runtime.api.unmodelled import refuse
from mpibed_runtime.compiled.kinds import Aint, Array, Buffer, ConstBuffer
from mpibed_runtime.compiled.memory import block, counted, data, memory_at
from mpibed_runtime.compiled.table import call, define, parameters_of
from mpibed_runtime.core.errors import ErrorClass, MpiError

Arguments = tuple[Any, ...]

# Fortran's REAL*16 is IEEE quadruple precision. On these machines no type of NumPy's is.
_UNREDUCIBLE = ("MPI_REAL16", "MPI_COMPLEX32") if os.uname().machine != "aarch64" else ()


def collective(arguments: Callable[..., Arguments], name: str = "", comm_kind: str = "") -> Any:
    """Define, for `Bcast`, that and `Ibcast` and `Bcast_init`. The communicator is the last parameter."""
    name = name or arguments.__name__
    *others, (_, kind) = parameters_of(arguments)
    parameters = [*others, ("comm", comm_kind or kind)]
    nonblocking_name, request = f"I{name.lower()}", ("request", "Out[Request]")

    def blocking(*given: Any) -> None:
        getattr(given[-1], name)(*arguments(*given))

    def nonblocking(*given: Any) -> None:
        *given_to_blocking, comm, out = given
        out.set(getattr(comm, nonblocking_name)(*arguments(*given_to_blocking, comm)))

    def persistent(*given: Any) -> None:
        *given_to_blocking, comm, info, out = given
        out.set(getattr(comm, f"{name}_init")(*arguments(*given_to_blocking, comm), info=info))

    define(name, parameters, blocking)
    define(nonblocking_name, [*parameters, request], nonblocking)
    define(f"{name}_init", [*parameters, ("info", "Info"), request], persistent)
    return arguments


def _peers(comm: Comm) -> int:
    return len(comm._core.peers)


def _vector(address: int, counts: Array[int], displs: Array[int], datatype: Datatype, peers: int) -> Any:
    if address == IN_PLACE:
        return IN_PLACE
    return memory_at(address), counts.read(peers), displs.read(peers), datatype


def _typed(address: int, counts: Array[int], displs: Array[int], types: Array[Datatype], peers: int) -> Any:
    if address == IN_PLACE:
        return IN_PLACE
    sizes = counts.read(peers)
    # Programs leave the datatype of an empty block unset.
    datatypes = [each if each or size else BYTE for size, each in zip(sizes, types.read(peers), strict=True)]
    return memory_at(address), sizes, displs.read(peers), datatypes


def _result(spec: Any) -> Any:
    if spec is IN_PLACE:
        raise MpiError(ErrorClass.ARG, "MPI_IN_PLACE cannot stand for this buffer")
    return spec


def _operands(address: int, count: int, datatype: Datatype, op: Op, specify: Any = data) -> Any:
    if datatype._object.name in _UNREDUCIBLE and op.is_predefined:
        refuse(f"arithmetic on {datatype._object.name}")
    return specify(address, count, datatype)


@collective
def Barrier(comm: Comm) -> Arguments:
    return ()


@collective
def Bcast(buffer: Buffer, count: int, datatype: Datatype, root: int, comm: Comm) -> Arguments:
    _, is_root, has_block = roles(comm._core, root)
    return _result(data(buffer, count, datatype)) if is_root or has_block else None, root


@collective
def Gather(
    sendbuf: ConstBuffer,
    sendcount: int,
    sendtype: Datatype,
    recvbuf: Buffer,
    recvcount: int,
    recvtype: Datatype,
    root: int,
    comm: Comm,
) -> Arguments:
    _, is_root, has_block = roles(comm._core, root)
    send = data(sendbuf, sendcount, sendtype) if has_block else None
    return send, _result(block(recvbuf, recvcount, recvtype)) if is_root else None, root


@collective
def Gatherv(
    sendbuf: ConstBuffer,
    sendcount: int,
    sendtype: Datatype,
    recvbuf: Buffer,
    recvcounts: Array[int],
    displs: Array[int],
    recvtype: Datatype,
    root: int,
    comm: Comm,
) -> Arguments:
    _, is_root, has_block = roles(comm._core, root)
    receive = _result(_vector(recvbuf, recvcounts, displs, recvtype, _peers(comm))) if is_root else None
    return data(sendbuf, sendcount, sendtype) if has_block else None, receive, root


@collective
def Scatter(
    sendbuf: ConstBuffer,
    sendcount: int,
    sendtype: Datatype,
    recvbuf: Buffer,
    recvcount: int,
    recvtype: Datatype,
    root: int,
    comm: Comm,
) -> Arguments:
    _, is_root, has_block = roles(comm._core, root)
    send = _result(block(sendbuf, sendcount, sendtype)) if is_root else None
    return send, data(recvbuf, recvcount, recvtype) if has_block else None, root


@collective
def Scatterv(
    sendbuf: ConstBuffer,
    sendcounts: Array[int],
    displs: Array[int],
    sendtype: Datatype,
    recvbuf: Buffer,
    recvcount: int,
    recvtype: Datatype,
    root: int,
    comm: Comm,
) -> Arguments:
    _, is_root, has_block = roles(comm._core, root)
    send = _result(_vector(sendbuf, sendcounts, displs, sendtype, _peers(comm))) if is_root else None
    return send, data(recvbuf, recvcount, recvtype) if has_block else None, root


def _equal_blocks(
    sendbuf: ConstBuffer,
    sendcount: int,
    sendtype: Datatype,
    recvbuf: Buffer,
    recvcount: int,
    recvtype: Datatype,
    comm: Comm,
) -> Arguments:
    return block(sendbuf, sendcount, sendtype), _result(block(recvbuf, recvcount, recvtype))


for _name in ("Allgather", "Alltoall"):
    collective(_equal_blocks, _name)
    collective(_equal_blocks, f"Neighbor_{_name.lower()}", "Topocomm")


def _define_by_peer(prefix: str, comm_kind: str, peers: Callable[[Any], tuple[int, int]]) -> None:
    """Define the v forms. `peers` counts those that a communicator receives from, and sends to."""

    def allgatherv(
        sendbuf: ConstBuffer,
        sendcount: int,
        sendtype: Datatype,
        recvbuf: Buffer,
        recvcounts: Array[int],
        displs: Array[int],
        recvtype: Datatype,
        comm: Comm,
    ) -> Arguments:
        receive = _vector(recvbuf, recvcounts, displs, recvtype, peers(comm)[0])
        return data(sendbuf, sendcount, sendtype), _result(receive)

    def alltoallv(
        sendbuf: ConstBuffer,
        sendcounts: Array[int],
        sdispls: Array[int],
        sendtype: Datatype,
        recvbuf: Buffer,
        recvcounts: Array[int],
        rdispls: Array[int],
        recvtype: Datatype,
        comm: Comm,
    ) -> Arguments:
        sources, destinations = peers(comm)
        send = _vector(sendbuf, sendcounts, sdispls, sendtype, destinations)
        return send, _result(_vector(recvbuf, recvcounts, rdispls, recvtype, sources))

    for arguments in (allgatherv, alltoallv):
        collective(arguments, f"{prefix}{arguments.__name__}".capitalize(), comm_kind)


_define_by_peer("", "Comm", lambda comm: (_peers(comm), _peers(comm)))
_define_by_peer("neighbor_", "Topocomm", lambda comm: degrees(comm._core))


@collective
def Alltoallw(
    sendbuf: ConstBuffer,
    sendcounts: Array[int],
    sdispls: Array[int],
    sendtypes: Array[Datatype],
    recvbuf: Buffer,
    recvcounts: Array[int],
    rdispls: Array[int],
    recvtypes: Array[Datatype],
    comm: Comm,
) -> Arguments:
    send = _typed(sendbuf, sendcounts, sdispls, sendtypes, _peers(comm))
    return send, _result(_typed(recvbuf, recvcounts, rdispls, recvtypes, _peers(comm)))


@collective
def Neighbor_alltoallw(
    sendbuf: ConstBuffer,
    sendcounts: Array[int],
    sdispls: Array[Aint],
    sendtypes: Array[Datatype],
    recvbuf: Buffer,
    recvcounts: Array[int],
    rdispls: Array[Aint],
    recvtypes: Array[Datatype],
    comm: Topocomm,
) -> Arguments:
    sources, destinations = degrees(comm._core)
    send = _typed(sendbuf, sendcounts, sdispls, sendtypes, destinations)
    return _result(send), _result(_typed(recvbuf, recvcounts, rdispls, recvtypes, sources))


@collective
def Reduce(
    sendbuf: ConstBuffer, recvbuf: Buffer, count: int, datatype: Datatype, op: Op, root: int, comm: Comm
) -> Arguments:
    _, is_root, has_block = roles(comm._core, root)
    send = _operands(sendbuf, count, datatype, op) if has_block else None
    return send, _result(data(recvbuf, count, datatype)) if is_root else None, op, root


@collective
def Allreduce(
    sendbuf: ConstBuffer, recvbuf: Buffer, count: int, datatype: Datatype, op: Op, comm: Comm
) -> Arguments:
    return _operands(sendbuf, count, datatype, op), _result(data(recvbuf, count, datatype)), op


collective(Allreduce, "Scan", Intracomm.__name__)


@collective
def Exscan(
    sendbuf: ConstBuffer, recvbuf: Buffer, count: int, datatype: Datatype, op: Op, comm: Intracomm
) -> Arguments:
    if not recvbuf and sendbuf != IN_PLACE and comm.Get_rank() == 0:  # this rank receives nothing
        return IN_PLACE, _operands(sendbuf, count, datatype, op), op
    return _operands(sendbuf, count, datatype, op), _result(data(recvbuf, count, datatype)), op


@collective
def Reduce_scatter_block(
    sendbuf: ConstBuffer, recvbuf: Buffer, recvcount: int, datatype: Datatype, op: Op, comm: Comm
) -> Arguments:
    send = _operands(sendbuf, recvcount, datatype, op, block)
    return send, _result(block(recvbuf, recvcount, datatype)), op


@collective
def Reduce_scatter(
    sendbuf: ConstBuffer, recvbuf: Buffer, recvcounts: Array[int], datatype: Datatype, op: Op, comm: Comm
) -> Arguments:
    counts = recvcounts.read(comm.Get_size())
    counted(min(counts))
    own = sum(counts) if sendbuf == IN_PLACE else counts[comm.Get_rank()]
    return _operands(sendbuf, sum(counts), datatype, op), _result(block(recvbuf, own, datatype)), counts, op


@call
def Reduce_local(inbuf: ConstBuffer, inoutbuf: Buffer, count: int, datatype: Datatype, op: Op) -> None:
    op.Reduce_local(_result(_operands(inbuf, count, datatype, op)), _result(block(inoutbuf, count, datatype)))
