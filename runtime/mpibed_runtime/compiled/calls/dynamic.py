"""Spawning processes, and connecting jobs."""

from __future__ import annotations

from mpibed_runtime.api import dynamic
from mpibed_runtime.api.comm import Comm, Intercomm, Intracomm
from mpibed_runtime.api.info import Info
from mpibed_runtime.compiled.kinds import Array, InOut, Out, OutArray
from mpibed_runtime.compiled.strings import InText, OutText, TextRows, Texts
from mpibed_runtime.compiled.table import call


def _store(children: Intercomm, intercomm: Out[Comm], errcodes: OutArray[int]) -> None:
    intercomm.set(children)
    if errcodes.address:  # a spawn starts every process or none
        errcodes.write([0] * children.Get_remote_size())


@call
def Comm_spawn(
    command: InText,
    argv: Texts,
    maxprocs: int,
    info: Info,
    root: int,
    comm: Intracomm,
    intercomm: Out[Comm],
    array_of_errcodes: OutArray[int],
) -> None:
    program, arguments = (command.get(), argv.until_end()) if comm.Get_rank() == root else ("", [])
    intercomm.set(Comm())  # stands if the call fails
    _store(comm.Spawn(program, arguments, maxprocs, info, root), intercomm, array_of_errcodes)


@call
def Comm_spawn_multiple(
    count: int,
    array_of_commands: Texts,
    array_of_argv: TextRows,
    array_of_maxprocs: Array[int],
    array_of_info: Array[Info],
    root: int,
    comm: Intracomm,
    intercomm: Out[Comm],
    array_of_errcodes: OutArray[int],
) -> None:
    count = count if comm.Get_rank() == root else 0
    commands, arguments = array_of_commands.first(count), array_of_argv.rows(count)
    counts, infos = array_of_maxprocs.read(count), array_of_info.read(count)
    intercomm.set(Comm())  # stands if the call fails
    _store(comm.Spawn_multiple(commands, arguments, counts, infos, root), intercomm, array_of_errcodes)


@call
def Comm_get_parent(parent: Out[Comm]) -> None:
    parent.set(Comm.Get_parent())


@call
def Comm_disconnect(comm: InOut[Comm]) -> None:
    with comm.held() as (held,):
        held.Disconnect()


@call
def Comm_join(fd: int, intercomm: Out[Comm]) -> None:
    intercomm.set(Comm.Join(fd))


@call
def Comm_accept(port_name: InText, info: Info, root: int, comm: Intracomm, newcomm: Out[Comm]) -> None:
    newcomm.set(comm.Accept(port_name.get() if comm.Get_rank() == root else "", info, root))


@call
def Comm_connect(port_name: InText, info: Info, root: int, comm: Intracomm, newcomm: Out[Comm]) -> None:
    newcomm.set(comm.Connect(port_name.get() if comm.Get_rank() == root else "", info, root))


@call
def Open_port(info: Info, port_name: OutText) -> None:
    port_name.set(dynamic.Open_port(info))


@call
def Close_port(port_name: str) -> None:
    dynamic.Close_port(port_name)


@call
def Publish_name(service_name: str, info: Info, port_name: str) -> None:
    dynamic.Publish_name(service_name, port_name, info)


@call
def Unpublish_name(service_name: str, info: Info, port_name: str) -> None:
    dynamic.Unpublish_name(service_name, port_name, info)


@call
def Lookup_name(service_name: str, info: Info, port_name: OutText) -> None:
    port_name.set(dynamic.Lookup_name(service_name, info))
