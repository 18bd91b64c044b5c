"""Point-to-point communication."""

from __future__ import annotations

from mpibed_runtime.api import bsend
from mpibed_runtime.api.comm import Comm
from mpibed_runtime.api.datatype import Datatype
from mpibed_runtime.api.info import Info
from mpibed_runtime.api.message import Message
from mpibed_runtime.api.request import Request
from mpibed_runtime.compiled.kinds import Address, Buffer, ConstBuffer, Count, InOut, Out, OutStatus
from mpibed_runtime.compiled.memory import block, bytes_at, data
from mpibed_runtime.compiled.table import F08, F77, C, call, call_in, define, parameters_of
from mpibed_runtime.core.memory import address_of


def _define_sends(mode: str) -> None:
    """Define, for "Ssend", that and `Issend` and `Ssend_init`."""

    def blocking(buf: ConstBuffer, count: int, datatype: Datatype, dest: int, tag: int, comm: Comm) -> None:
        getattr(comm, mode)(data(buf, count, datatype), dest, tag)

    def define_start(name: str) -> None:
        def start(
            buf: ConstBuffer,
            count: int,
            datatype: Datatype,
            dest: int,
            tag: int,
            comm: Comm,
            request: Out[Request],
        ) -> None:
            request.set(getattr(comm, name)(data(buf, count, datatype), dest, tag))

        define(name, parameters_of(start), start)

    define(mode, parameters_of(blocking), blocking)
    define_start(f"I{mode.lower()}")
    define_start(f"{mode}_init")


for _mode in ("Send", "Ssend", "Bsend", "Rsend"):
    _define_sends(_mode)


@call
def Recv(
    buf: Buffer, count: int, datatype: Datatype, source: int, tag: int, comm: Comm, status: OutStatus
) -> None:
    with status as filled:
        comm.Recv(data(buf, count, datatype), source, tag, filled)


@call
def Irecv(
    buf: Buffer, count: int, datatype: Datatype, source: int, tag: int, comm: Comm, request: Out[Request]
) -> None:
    request.set(comm.Irecv(data(buf, count, datatype), source, tag))


@call
def Recv_init(
    buf: Buffer, count: int, datatype: Datatype, source: int, tag: int, comm: Comm, request: Out[Request]
) -> None:
    request.set(comm.Recv_init(data(buf, count, datatype), source, tag))


@call
def Sendrecv(
    sendbuf: ConstBuffer,
    sendcount: int,
    sendtype: Datatype,
    dest: int,
    sendtag: int,
    recvbuf: Buffer,
    recvcount: int,
    recvtype: Datatype,
    source: int,
    recvtag: int,
    comm: Comm,
    status: OutStatus,
) -> None:
    send, receive = data(sendbuf, sendcount, sendtype), data(recvbuf, recvcount, recvtype)
    with status as filled:
        comm.Sendrecv(send, dest, sendtag, receive, source, recvtag, filled)


@call
def Isendrecv(
    sendbuf: ConstBuffer,
    sendcount: int,
    sendtype: Datatype,
    dest: int,
    sendtag: int,
    recvbuf: Buffer,
    recvcount: int,
    recvtype: Datatype,
    source: int,
    recvtag: int,
    comm: Comm,
    request: Out[Request],
) -> None:
    send, receive = data(sendbuf, sendcount, sendtype), data(recvbuf, recvcount, recvtype)
    request.set(comm.Isendrecv(send, dest, sendtag, receive, source, recvtag))


@call
def Sendrecv_replace(
    buf: Buffer,
    count: int,
    datatype: Datatype,
    dest: int,
    sendtag: int,
    source: int,
    recvtag: int,
    comm: Comm,
    status: OutStatus,
) -> None:
    with status as filled:
        comm.Sendrecv_replace(data(buf, count, datatype), dest, sendtag, source, recvtag, filled)


@call
def Isendrecv_replace(
    buf: Buffer,
    count: int,
    datatype: Datatype,
    dest: int,
    sendtag: int,
    source: int,
    recvtag: int,
    comm: Comm,
    request: Out[Request],
) -> None:
    request.set(comm.Isendrecv_replace(data(buf, count, datatype), dest, sendtag, source, recvtag))


@call
def Probe(source: int, tag: int, comm: Comm, status: OutStatus) -> None:
    with status as filled:
        comm.Probe(source, tag, filled)


@call
def Iprobe(source: int, tag: int, comm: Comm, flag: Out[bool], status: OutStatus) -> None:
    with status as filled:
        flag.set(comm.Iprobe(source, tag, filled))


@call
def Mprobe(source: int, tag: int, comm: Comm, message: Out[Message], status: OutStatus) -> None:
    with status as filled:
        message.set(comm.Mprobe(source, tag, filled))


@call
def Improbe(
    source: int, tag: int, comm: Comm, flag: Out[bool], message: Out[Message], status: OutStatus
) -> None:
    with status as filled:
        matched = comm.Improbe(source, tag, filled)
    flag.set(matched is not None)
    message.set(matched or Message())


@call
def Mrecv(buf: Buffer, count: int, datatype: Datatype, message: InOut[Message], status: OutStatus) -> None:
    with message.held() as (matched,), status as filled:
        matched.Irecv(data(buf, count, datatype)).Wait(filled)


@call
def Imrecv(
    buf: Buffer, count: int, datatype: Datatype, message: InOut[Message], request: Out[Request]
) -> None:
    with message.held() as (matched,):
        request.set(matched.Irecv(data(buf, count, datatype)))


@call
def Psend_init(
    buf: ConstBuffer,
    partitions: int,
    count: Count,
    datatype: Datatype,
    dest: int,
    tag: int,
    comm: Comm,
    info: Info,
    request: Out[Request],
) -> None:
    request.set(comm.Psend_init(block(buf, count, datatype), partitions, dest, tag, info))


@call
def Precv_init(
    buf: Buffer,
    partitions: int,
    count: Count,
    datatype: Datatype,
    source: int,
    tag: int,
    comm: Comm,
    info: Info,
    request: Out[Request],
) -> None:
    request.set(comm.Precv_init(block(buf, count, datatype), partitions, source, tag, info))


@call
def Buffer_attach(buffer: Buffer, size: int) -> None:
    bsend.Attach_buffer(bytes_at(buffer, size))


@call_in(C, F08)
def Buffer_detach(buffer_addr: Out[Address], size: Out[int]) -> None:
    memory = bsend.Detach_buffer()
    buffer_addr.set(address_of(memory))
    size.set(len(memory))


@call_in(F77, name="Buffer_detach")
def _detach_without_address(buffer_addr: Buffer, size: Out[int]) -> None:
    size.set(len(bsend.Detach_buffer()))
