"""Runs cases on nodes with Slurm."""

import os
from functools import cache
from pathlib import PurePosixPath

from mpibed.backends.base import agent
from mpibed.slurm.packages import slurm_directory
from mpibed.support.errors import Skip
from tests.harness.backends.availability import missing, need
from tests.harness.support import run_of

CLUSTER = "cluster: {nodes: 2, scheduler: slurm}\ntimeout: 120\n"
PROGRAM = """
files:
  p.py: |
    import os, sys
    from mpi4py import MPI
    world = MPI.COMM_WORLD
    if world.rank == 1:
        eval(sys.argv[1] if sys.argv[1:] else "0")
    print(f"{world.rank} of {world.allreduce(1)}")
"""


@cache
def _problem():
    try:
        slurm_directory(os.uname().machine, PurePosixPath(agent.ROOT, "slurm"))
    except Skip as skip:
        return str(skip)
    return None


def need_slurm(backend="namespaces"):
    need(backend)
    if problem := _problem():
        missing(problem)


def scheduled(text, target="python", backend="namespaces", cluster=CLUSTER):
    need_slurm(backend)
    return run_of(cluster + text, target=target, backend=backend)
