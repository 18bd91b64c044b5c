"""The collective methods of `MPI.Comm` for objects.

They make the calls that a program on a real release makes: one collective for the sizes of the pickles
and one for their bytes. Reductions go point to point, on a private duplicate of the communicator.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from mpibed_runtime.api.collective_plans import roles
from mpibed_runtime.api.comm_object import CommBase
from mpibed_runtime.api.op import SUM
from mpibed_runtime.api.pickling import pickle, unpickle
from mpibed_runtime.api.state import rc
from mpibed_runtime.core.collectives import NOTHING, packed, unpacked, zeros
from mpibed_runtime.core.request import PROC_NULL
from mpibed_runtime.mpi import communicators

if TYPE_CHECKING:
    from mpibed_runtime.core.communicator import Communicator

Combine = Callable[[Any, Any], Any]


def pickled(obj: Any) -> memoryview:
    return memoryview(pickle.dumps(obj))


def pickled_each(objects: Iterable[Any] | None, peers: int) -> list[memoryview]:
    pickles = [pickled(obj) for obj in ([None] * peers if objects is None else objects)]
    if len(pickles) != peers:
        raise ValueError(f"expected {peers} objects, one for each peer, got {len(pickles)}")
    return pickles


def sizes_of(*pickles: memoryview) -> memoryview:
    return packed(map(len, pickles))


def room_for(sizes: memoryview) -> list[memoryview]:
    return [memoryview(bytearray(size)) for size in unpacked(sizes)]


def _bcast(comm: Communicator, obj: Any, root: int) -> Any:
    root, is_root, receives = roles(comm, root)
    data = pickled(obj) if is_root else NOTHING
    size = sizes_of(data)
    comm.coll.bcast(size, root)
    if not is_root:
        (data,) = room_for(size)
    comm.coll.bcast(data, root)
    return unpickle(data) if receives else None


def _gather(comm: Communicator, obj: Any, root: int) -> list[Any] | None:
    root, is_root, sends = roles(comm, root)
    data = pickled(obj) if sends else NOTHING
    sizes = zeros(len(comm.peers) if is_root else 0)
    comm.coll.gather(sizes_of(data), sizes, root)
    pickles = room_for(sizes)
    comm.coll.gatherv(data, pickles, root)
    return list(map(unpickle, pickles)) if is_root else None


def _allgather(comm: Communicator, obj: Any) -> list[Any]:
    data, sizes = pickled(obj), zeros(len(comm.peers))
    comm.coll.allgather(sizes_of(data), sizes)
    pickles = room_for(sizes)
    comm.coll.allgatherv(data, pickles)
    return list(map(unpickle, pickles))


def _send(comm: Communicator, obj: Any, dest: int) -> None:
    comm.pml.send(pickle.dumps(obj), dest, 0, comm)


def _receive(comm: Communicator, source: int) -> Any:
    return unpickle(comm.pml.recv(None, source, 0, comm).data)


def _reduce_to_first(comm: Communicator, obj: Any, op: Combine) -> Any:
    """Combine along a binomial tree, in rank order. Only rank 0 ends up with the full result."""
    # An operation may change its operands, so it gets a copy.
    result, distance = unpickle(pickled(obj)), 1
    while distance < comm.size and not comm.rank & distance:
        if comm.rank + distance < comm.size:
            result = op(result, _receive(comm, comm.rank + distance))
        distance *= 2
    if comm.rank:
        _send(comm, result, comm.rank - distance)
    return result


class ObjectCollectives(CommBase):
    """A lock for each method keeps its two steps together when threads share a communicator."""

    def barrier(self) -> None:
        self._core.coll.barrier()

    def bcast(self, obj: Any, root: int = 0) -> Any:
        with self._object.locks["bcast"]:
            return _bcast(self._core, obj, root)

    def gather(self, sendobj: Any, root: int = 0) -> list[Any] | None:
        with self._object.locks["gather"]:
            return _gather(self._core, sendobj, root)

    def allgather(self, sendobj: Any) -> list[Any]:
        with self._object.locks["allgather"]:
            return _allgather(self._core, sendobj)

    def scatter(self, sendobj: Sequence[Any] | None, root: int = 0) -> Any:
        comm = self._core
        root, is_root, _ = roles(comm, root)
        pickles = pickled_each(sendobj, len(comm.peers)) if is_root else []
        size = zeros(1)
        with self._object.locks["scatter"]:
            comm.coll.scatter(sizes_of(*pickles), size, root)
            (data,) = room_for(size)
            comm.coll.scatterv(pickles, data, root)
        return unpickle(data)

    def alltoall(self, sendobj: Sequence[Any] | None) -> list[Any]:
        comm = self._core
        pickles, sizes = pickled_each(sendobj, len(comm.peers)), zeros(len(comm.peers))
        with self._object.locks["alltoall"]:
            comm.coll.alltoall(sizes_of(*pickles), sizes)
            received = room_for(sizes)
            comm.coll.alltoallv(pickles, received)
        return list(map(unpickle, received))

    def reduce(self, sendobj: Any, op: Combine = SUM, root: int = 0) -> Any:
        root, is_root, _ = roles(self._core, root)
        with self._object.locks["reduce"]:
            if (comm := self._private()) is None:
                objects = _gather(self._core, sendobj, root)
                return None if objects is None else functools.reduce(op, objects)
            result = _reduce_to_first(comm, sendobj, op)
            if root == 0:
                return result if is_root else None
            if comm.rank == 0:
                _send(comm, result, root)
            return _receive(comm, 0) if is_root else None

    def allreduce(self, sendobj: Any, op: Combine = SUM) -> Any:
        with self._object.locks["reduce"]:
            if (comm := self._private()) is None:
                return functools.reduce(op, _allgather(self._core, sendobj))
            return _bcast(comm, _reduce_to_first(comm, sendobj, op), 0)

    def _private(self) -> Communicator | None:
        """Give the communicator for reductions, or None where they gather every object instead."""
        target = self._object
        if target.private is None and rc.fast_reduce and not target.core.is_inter:
            target.private = communicators.dup(target.core)
            # Hang reports show the name.
            target.private.name = f"mpi4py's copy of {target.core.name or 'a communicator'}"
        return target.private

    def _prefix(self, obj: Any, op: Combine, inclusive: bool) -> Any:
        """Combine the objects of the lower ranks in order, by recursive doubling."""
        with self._object.locks["reduce"]:
            if (comm := self._private()) is None:
                end = self._core.rank + 1 if inclusive else self._core.rank
                objects = _allgather(self._core, obj)[:end]
                return functools.reduce(op, objects) if objects else None
            result, distance = unpickle(pickled(obj)), 1
            while distance < comm.size:
                lower = _shift(comm, result, distance)
                if comm.rank >= distance:
                    result = op(lower, result)
                distance *= 2
            return result if inclusive else _shift(comm, result, 1)


def _shift(comm: Communicator, obj: Any, distance: int) -> Any:
    """Pass an object `distance` ranks up, and return the one from below, if there is such a rank."""
    above, below = comm.rank + distance, comm.rank - distance
    request = comm.pml.isend(pickle.dumps(obj), above if above < comm.size else PROC_NULL, 0, comm)
    received = _receive(comm, below) if below >= 0 else None
    request.wait()
    return received
