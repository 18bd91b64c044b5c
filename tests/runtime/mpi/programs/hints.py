"""Reads a JSON list of {operation, info} from its argument, and prints what Get_info gives after each."""

import json
import sys

from mpi4py import MPI

world = MPI.COMM_WORLD


def set_info(_, info):
    comm = world.Dup()
    comm.Set_info(info)
    return comm


def idup_with_info(comm, info):
    copy, request = comm.Idup(info)
    request.Wait()
    return copy


STEPS = {
    "world": lambda comm, info: comm,
    "set_info": set_info,
    "dup": lambda comm, info: comm.Dup(),
    "dup_with_info": lambda comm, info: comm.Dup(info),
    "dup_with_empty_info": lambda comm, info: comm.Dup(MPI.Info.Create()),
    "idup_with_info": idup_with_info,
    "split": lambda comm, info: comm.Split(),
    "split_type": lambda comm, info: comm.Split_type(MPI.COMM_TYPE_SHARED, 0, info),
    "split_type_null": lambda comm, info: comm.Split_type(MPI.COMM_TYPE_SHARED),
    "split_type_reversed": lambda comm, info: comm.Split_type(MPI.COMM_TYPE_SHARED, -comm.rank, info),
}

results = []
for inputs in json.loads(sys.argv[1]):
    comm = world
    for step in inputs["operation"].split("+"):
        comm = STEPS[step](comm, MPI.Info.Create(inputs["info"]))
    results.append(dict(comm.Get_info().items()))
if world.rank == 0:
    print(json.dumps(results))
