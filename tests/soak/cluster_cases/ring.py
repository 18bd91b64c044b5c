"""Passes a number round the ranks twice. With `forever`, only a fault can stop it."""

import sys
import time
from itertools import count

from mpi4py import MPI

world = MPI.COMM_WORLD
for step in count(1) if "forever" in sys.argv else (1, 2):
    world.sendrecv(step, (world.rank + 1) % world.size, source=(world.rank - 1) % world.size)
    world.Barrier()
    if world.rank == 0:
        print(f"step {step} of {world.size} ranks", flush=True)
    time.sleep(0.1)
