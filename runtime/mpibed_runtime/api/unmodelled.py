"""The parts of mpi4py that the runtime does not model. Using one is recorded, and refused by name."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from mpibed_runtime.api.exception import PUBLIC_MODULE
from mpibed_runtime.api.state import state

# "Class.*" is a class of which nothing is modelled but its null handle.
FEATURES = {
    "spawning and connecting": "Intracomm.Spawn Intracomm.Spawn_multiple Intracomm.Accept Intracomm.Connect "
    "Comm.Join Open_port Close_port Publish_name Unpublish_name Lookup_name",
    "MPI Sessions": "Session.* Group.Create_from_session_pset",
    "ULFM": "Comm.Revoke Comm.Is_revoked Comm.Get_failed Comm.Ack_failed Comm.Agree Comm.Iagree Comm.Shrink "
    "Comm.Ishrink",
    "MPI 4.1 hardware queries": "Get_hw_resource_info",
    "passing handles to C code": "_addressof _handleof _sizeof",
    "the MPI 5 ABI": "Get_abi_version Get_abi_info Get_abi_fortran_info",
}


def refuse(what: str, error: type[Exception] = NotImplementedError) -> NoReturn:
    state.process.trace.unmodelled(what)
    raise error(
        f"{what} is not modelled by the mpibed runtime; use a real release, such as --target openmpi@5.0.10"
    )


def _refusal(feature: str, name: str) -> Callable[..., NoReturn]:
    return lambda *args, **kwargs: refuse(f"{feature} (MPI.{name})")


def _absent_class(feature: str, name: str) -> type:
    """Make a class whose instances are null handles, and whose methods are all refused."""

    def method(_: object, attribute: str) -> Callable[..., NoReturn]:
        if attribute.startswith("_"):
            raise AttributeError(f"MPI.{name} has no attribute {attribute!r}")
        return _refusal(feature, f"{name}.{attribute}")

    members = {
        "__module__": PUBLIC_MODULE,
        "__getattr__": method,
        "__bool__": lambda self: False,
        "__eq__": lambda self, other: isinstance(other, type(self)),
    }
    # Class methods, such as `Session.Init`, are looked up on the metaclass.
    metaclass = type(f"{name}Type", (type,), {"__getattr__": method})
    absent: type = metaclass(name, (), members)
    return absent


def add_refusals(namespace: dict[str, Any]) -> None:
    """Complete the names of `mpi4py.MPI` with those of `FEATURES`."""
    for feature, names in FEATURES.items():
        for name in names.split():
            owner, _, member = name.rpartition(".")
            if member == "*":
                namespace[owner] = _absent_class(feature, owner)
                namespace[f"{owner.upper()}_NULL"] = namespace[owner]()
            elif owner:
                setattr(namespace[owner], member, _refusal(feature, name))
            else:
                namespace[name] = _refusal(feature, name)
