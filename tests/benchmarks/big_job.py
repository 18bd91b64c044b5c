"""Starts, reduces, and prints the bytes that the job holds: ranks, daemons and shared-memory files."""

import os

from mpi4py import MPI

from mpibed_runtime.api.state import state


def proportional_size(pid):
    """Give a process's PSS without shared memory, whose files are counted whole."""
    with open(f"/proc/{pid}/smaps_rollup") as rollup:
        sizes = {name: size for name, size, *_ in map(str.split, rollup)}
    return (int(sizes["Pss:"]) - int(sizes.get("Pss_Shmem:", 0))) * 1024


world, pmix = MPI.COMM_WORLD, state.process.pmix
assert world.allreduce(1) == world.size
held = proportional_size(os.getpid())
if pmix.local_rank == 0:
    held += proportional_size(os.getppid())
    held += sum(entry.stat().st_blocks * 512 for entry in os.scandir(pmix.shm_dir))
total = world.reduce(held)
if world.rank == 0:
    print(total)
