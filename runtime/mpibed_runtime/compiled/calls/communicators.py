"""Communicators: queries, and making them from others."""

from __future__ import annotations

from mpibed_runtime.api.comm import Comm, Intercomm, Intracomm
from mpibed_runtime.api.group import Group
from mpibed_runtime.api.info import Info
from mpibed_runtime.api.request import Request
from mpibed_runtime.compiled.kinds import InOut, Out
from mpibed_runtime.compiled.strings import OutText
from mpibed_runtime.compiled.table import call


@call
def Comm_size(comm: Comm, size: Out[int]) -> None:
    size.set(comm.Get_size())


@call
def Comm_rank(comm: Comm, rank: Out[int]) -> None:
    rank.set(comm.Get_rank())


@call
def Comm_group(comm: Comm, group: Out[Group]) -> None:
    group.set(comm.Get_group())


@call
def Comm_compare(comm1: Comm, comm2: Comm, result: Out[int]) -> None:
    result.set(comm1.Compare(comm2))


@call
def Comm_test_inter(comm: Comm, flag: Out[bool]) -> None:
    flag.set(comm.Is_inter())


@call
def Comm_remote_size(comm: Intercomm, size: Out[int]) -> None:
    size.set(comm.Get_remote_size())


@call
def Comm_remote_group(comm: Intercomm, group: Out[Group]) -> None:
    group.set(comm.Get_remote_group())


@call
def Comm_get_name(comm: Comm, comm_name: OutText, resultlen: Out[int]) -> None:
    resultlen.set(comm_name.set(comm.Get_name()))


@call
def Comm_set_name(comm: Comm, comm_name: str) -> None:
    comm.Set_name(comm_name)


@call
def Comm_get_info(comm: Comm, info_used: Out[Info]) -> None:
    info_used.set(comm.Get_info())


@call
def Comm_set_info(comm: Comm, info: Info) -> None:
    comm.Set_info(info)


@call
def Comm_dup(comm: Comm, newcomm: Out[Comm]) -> None:
    newcomm.set(comm.Dup())


@call
def Comm_dup_with_info(comm: Comm, info: Info, newcomm: Out[Comm]) -> None:
    newcomm.set(comm.Dup(info))


@call
def Comm_idup(comm: Comm, newcomm: Out[Comm], request: Out[Request]) -> None:
    duplicate, started = comm.Idup()
    newcomm.set(duplicate)
    request.set(started)


@call
def Comm_idup_with_info(comm: Comm, info: Info, newcomm: Out[Comm], request: Out[Request]) -> None:
    duplicate, started = comm.Idup(info)
    newcomm.set(duplicate)
    request.set(started)


@call
def Comm_create(comm: Comm, group: Group, newcomm: Out[Comm]) -> None:
    newcomm.set(comm.Create(group))


@call
def Comm_create_group(comm: Intracomm, group: Group, tag: int, newcomm: Out[Comm]) -> None:
    newcomm.set(comm.Create_group(group, tag))


@call
def Comm_split(comm: Comm, color: int, key: int, newcomm: Out[Comm]) -> None:
    newcomm.set(comm.Split(color, key))


@call
def Comm_split_type(comm: Comm, split_type: int, key: int, info: Info, newcomm: Out[Comm]) -> None:
    newcomm.set(comm.Split_type(split_type, key, info))


@call
def Comm_free(comm: InOut[Comm]) -> None:
    with comm.held() as (held,):
        held.Free()


@call
def Intercomm_create(
    local_comm: Intracomm,
    local_leader: int,
    peer_comm: Comm,
    remote_leader: int,
    tag: int,
    newintercomm: Out[Comm],
) -> None:
    newintercomm.set(local_comm.Create_intercomm(local_leader, peer_comm, remote_leader, tag))


@call
def Intercomm_merge(intercomm: Intercomm, high: bool, newintracomm: Out[Comm]) -> None:
    newintracomm.set(intercomm.Merge(high))
