"""Sessions, and communicators that are made from groups alone."""

from __future__ import annotations

from mpibed_runtime.api.comm import Comm, Intercomm, Intracomm
from mpibed_runtime.api.errhandler import Errhandler
from mpibed_runtime.api.group import Group
from mpibed_runtime.api.info import Info
from mpibed_runtime.api.session import Session
from mpibed_runtime.compiled.calls.environment import read_environment
from mpibed_runtime.compiled.calls.info import set_sized
from mpibed_runtime.compiled.kinds import InOut, Out
from mpibed_runtime.compiled.strings import OutText
from mpibed_runtime.compiled.table import call
from mpibed_runtime.core.progress import PROGRESS


@call
def Session_init(info: Info, errhandler: Errhandler, session: Out[Session]) -> None:
    read_environment()
    PROGRESS.foreign_threads = True
    session.set(Session.Init(info, errhandler))


@call
def Session_finalize(session: InOut[Session]) -> None:
    with session.held() as (held,):
        held.Finalize()


@call
def Session_get_info(session: Session, info_used: Out[Info]) -> None:
    info_used.set(session.Get_info())


@call
def Session_get_num_psets(session: Session, info: Info, npset_names: Out[int]) -> None:
    npset_names.set(session.Get_num_psets(info))


@call
def Session_get_nth_pset(
    session: Session, info: Info, n: int, pset_len: InOut[int], pset_name: OutText
) -> None:
    set_sized(session.Get_nth_pset(n, info), pset_name, pset_len)


@call
def Session_get_pset_info(session: Session, pset_name: str, info: Out[Info]) -> None:
    info.set(session.Get_pset_info(pset_name))


@call
def Group_from_session_pset(session: Session, pset_name: str, newgroup: Out[Group]) -> None:
    newgroup.set(session.Create_group(pset_name))


@call
def Comm_create_from_group(
    group: Group, stringtag: str, info: Info, errhandler: Errhandler, newcomm: Out[Comm]
) -> None:
    newcomm.set(Intracomm.Create_from_group(group, stringtag, info, errhandler))


@call
def Intercomm_create_from_groups(
    local_group: Group,
    local_leader: int,
    remote_group: Group,
    remote_leader: int,
    stringtag: str,
    info: Info,
    errhandler: Errhandler,
    newintercomm: Out[Comm],
) -> None:
    groups = local_group, local_leader, remote_group, remote_leader
    newintercomm.set(Intercomm.Create_from_groups(*groups, stringtag, info, errhandler))
