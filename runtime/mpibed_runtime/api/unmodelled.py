"""The parts of mpi4py that the runtime does not model. Using one is recorded, and refused by name."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from mpibed_runtime.api.state import state

FEATURES = {
    "MPI 4.1 buffers of sessions": "Session.Attach_buffer Session.Detach_buffer Session.Flush_buffer "
    "Session.Iflush_buffer",
    "ULFM": "Comm.Revoke",
    "MPI 4.1 hardware queries": "Get_hw_resource_info",
    "passing handles to C code": "_addressof _handleof _sizeof",
}


def refuse(what: str) -> NoReturn:
    state.process.trace.unmodelled(what)
    raise NotImplementedError(
        f"{what} is not modelled by the mpibed runtime; use a real release, such as --target openmpi@5.0.10"
    )


def _refusal(feature: str, name: str) -> Callable[..., NoReturn]:
    return lambda *args, **kwargs: refuse(f"{feature} (MPI.{name})")


def add_refusals(namespace: dict[str, Any]) -> None:
    """Complete the names of `mpi4py.MPI` with those of `FEATURES`."""
    for feature, names in FEATURES.items():
        for name in names.split():
            owner, _, member = name.rpartition(".")
            if owner:
                setattr(namespace[owner], member, _refusal(feature, name))
            else:
                namespace[name] = _refusal(feature, name)
