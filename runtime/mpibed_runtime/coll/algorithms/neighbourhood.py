"""Exchanges with the neighbours that a communicator's topology gives."""

from mpibed_runtime.coll.base.schedule import Algorithm, Channel, Schedule
from mpibed_runtime.core.collectives import Views
from mpibed_runtime.core.errors import ErrorClass, MpiError
from mpibed_runtime.core.neighbours import Cartesian, Neighbours


def _topology(channel: Channel) -> Neighbours:
    if channel.comm.topology is None:
        raise MpiError(ErrorClass.TOPOLOGY, "a neighbourhood collective needs a communicator with a topology")
    return channel.comm.topology


def alltoall(channel: Channel, sends: Views, recvs: Views) -> Schedule:
    topology = _topology(channel)
    # On a periodic axis of one or two ranks both neighbours are the same rank, so each direction has a tag.
    lanes = (channel, Channel(channel.comm, channel.tag - 1) if isinstance(topology, Cartesian) else channel)
    receives = [lanes[1 - edge % 2].recv(recvs[edge], peer) for edge, peer in enumerate(topology.sources)]
    yield receives + [
        lanes[edge % 2].send(sends[edge], peer) for edge, peer in enumerate(topology.destinations)
    ]


def allgather(channel: Channel, send: memoryview, recvs: Views) -> Schedule:
    return alltoall(channel, [send] * len(_topology(channel).destinations), recvs)


ALGORITHMS: dict[str, Algorithm] = {
    "neighbor_allgather": allgather,
    "neighbor_allgatherv": allgather,
    "neighbor_alltoall": alltoall,
    "neighbor_alltoallv": alltoall,
    "neighbor_alltoallw": alltoall,
}
