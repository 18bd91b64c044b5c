# Fixed tags collided with those handed to nonblocking collectives (fix 69cc512b62). It is a race.
title: Repeated MPI_Dist_graph_create hangs
issue: https://github.com/open-mpi/ompi/issues/13918
affected: "<5.0.11"

files:
  prog.py: |
    """Create many distributed graphs from one parent communicator."""
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    for _ in range(6):
        parent = world.Dup()
        for _ in range(30):
            parent.Create_dist_graph([world.rank], [1], [(world.rank + 1) % world.size]).Free()
        parent.Free()
    if world.rank == 0:
        print("done")

run: mpirun --bind-to none -n 4 python prog.py
timeout: 12
repeat: 10

symptom:
  hang: true
expect:
  stdout: {lines: ["done"]}
