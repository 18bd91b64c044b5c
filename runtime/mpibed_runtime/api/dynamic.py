"""Spawning, ports and service names. `mpi.dynamic` is imported by the first call that needs it."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any

from mpibed_runtime.api.arguments import c_int
from mpibed_runtime.api.comm_object import CommBase
from mpibed_runtime.api.info import INFO_NULL, Info, core_info
from mpibed_runtime.api.state import state
from mpibed_runtime.core.errors import ErrorClass, MpiError

Text = str | bytes
Path = Text | os.PathLike[str] | os.PathLike[bytes]


class DynamicProcesses(CommBase):
    """The methods of `MPI.Intracomm`. Their arguments count only at the root."""

    _child: Callable[..., Any]

    def Spawn(
        self,
        command: Path,
        args: Sequence[Text] | None = None,
        maxprocs: int = 1,
        info: Info = INFO_NULL,
        root: int = 0,
        errcodes: list[int] | None = None,
    ) -> Any:
        children = self._spawn(root, lambda: [_program(command, args, maxprocs, info)])
        if errcodes is not None:
            errcodes[:] = [int(ErrorClass.SUCCESS)] * children.Get_remote_size()
        return children

    def Spawn_multiple(
        self,
        command: Sequence[Path],
        args: Sequence[Sequence[Text]] | None = None,
        maxprocs: Sequence[int] | int | None = None,
        info: Sequence[Info] | Info = INFO_NULL,
        root: int = 0,
        errcodes: list[list[int]] | None = None,
    ) -> Any:
        counts = 1 if maxprocs is None else maxprocs

        def read_programs() -> list[Any]:
            if isinstance(command, Text | os.PathLike):
                raise ValueError("expecting a sequence of commands, one for each program")
            commands = list(command)
            if not commands:
                raise MpiError(ErrorClass.ARG, "there is no command to spawn")
            return list(map(_program, commands, *(_each(one, len(commands)) for one in (args, counts, info))))

        children = self._spawn(root, read_programs)
        if errcodes is not None:
            sizes = _each(counts, len(command)) if self._core.rank == root else counts
            errcodes[:] = [[int(ErrorClass.SUCCESS)] * size for size in sizes]  # type: ignore[union-attr]
        return children

    def Accept(self, port_name: Text, info: Info = INFO_NULL, root: int = 0) -> Any:
        return self._connect(port_name, root, accepts=True)

    def Connect(self, port_name: Text, info: Info = INFO_NULL, root: int = 0) -> Any:
        return self._connect(port_name, root, accepts=False)

    def _spawn(self, root: int, read_programs: Callable[[], list[Any]]) -> Any:
        from mpibed_runtime.mpi.dynamic import spawn

        return self._child(spawn(self._core, c_int(root), read_programs))

    def _connect(self, port_name: Text, root: int, accepts: bool) -> Any:
        from mpibed_runtime.mpi.dynamic import connect

        port = os.fsdecode(port_name) if self._core.rank == root else ""
        return self._child(connect(self._core, c_int(root), port, accepts))


def _each(value: Any, programs: int) -> list[Any]:
    """Read an argument that is either one value for all programs, or one for each."""
    if isinstance(value, Text | Info) or not hasattr(value, "__iter__"):
        return [value] * programs
    values = list(value)
    if len(values) != programs:
        raise ValueError(f"expecting {programs} items, got {len(values)}")
    return values


def _program(command: Path, args: Sequence[Text] | None, ranks: int, info: Info | None) -> tuple[Any, ...]:
    """Describe one program as `launch.spawning` reads it."""
    arguments = [args] if isinstance(args, Text) else args or ()
    argv = [os.fsdecode(word) for word in (command, *arguments)]
    if c_int(ranks) < 0:
        raise MpiError(ErrorClass.ARG, f"maxprocs is {ranks}; it must not be negative")
    if any("\0" in word for word in argv):
        raise MpiError(ErrorClass.ARG, "a command and its arguments cannot hold a null character")
    hints = core_info(info)
    return argv, c_int(ranks), {key: hints.get(key) for key in hints.keys()}  # noqa: SIM118


def _ask(request: str, *names: Text) -> Any:
    from mpibed_runtime.mpi.dynamic import ask

    return ask(state.running().world.process.pmix, request, *map(os.fsdecode, names))


def Open_port(info: Info = INFO_NULL) -> str:
    return str(_ask("open"))


def Close_port(port_name: Text) -> None:
    _ask("close", port_name)


def Publish_name(service_name: Text, port_name: Text, info: Info = INFO_NULL) -> None:
    _ask("publish", service_name, port_name)


def Unpublish_name(service_name: Text, port_name: Text, info: Info = INFO_NULL) -> None:
    _ask("unpublish", service_name)


def Lookup_name(service_name: Text, info: Info = INFO_NULL) -> str:
    return str(_ask("lookup", service_name))
