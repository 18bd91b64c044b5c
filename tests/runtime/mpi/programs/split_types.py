"""Prints, as JSON, the members of rank 0's communicator under each split type."""

import json

from mpi4py import MPI

world = MPI.COMM_WORLD
results = {}


def record(name, kind, key=0, info=MPI.INFO_NULL):
    comm = world.Split_type(kind, key, info)
    results[name] = comm.group.Translate_ranks(None, world.group) if comm else None


record("shared", MPI.COMM_TYPE_SHARED)
record("reversed", MPI.COMM_TYPE_SHARED, -world.rank)
record("without 1", MPI.UNDEFINED if world.rank == 1 else MPI.COMM_TYPE_SHARED)
record("nobody", MPI.UNDEFINED)
record("OMPI_COMM_TYPE_SOCKET", 6)
for resource in "mpi_shared_memory", "NUMANode", "socket", "core", "teapot":
    record(resource, MPI.COMM_TYPE_HW_GUIDED, info=MPI.Info.Create({"mpi_hw_resource_type": resource}))
found = MPI.Info.Create()
record("unguided", MPI.COMM_TYPE_HW_UNGUIDED, info=found)
results["found"] = found.Get("mpi_hw_resource_type")
if world.rank == 0:
    print(json.dumps(results))
