# Fixed tags collided with those handed to nonblocking collectives (fix 69cc512b62). It is a race.
title: Repeated MPI_Dist_graph_create hangs
issue: https://github.com/open-mpi/ompi/issues/13918
affected: "<5.0.11"
defect: dist-graph-fixed-tag
requires:
  release: {openmpi: ">=3.1", mpich: ">=4.1"}  # before 4.1, ranks that share cores spin for minutes

files:
  prog.py: |
    """Create many distributed graphs from one parent communicator."""
    import faulthandler
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    for _ in range(6):
        faulthandler.dump_traceback_later(5)  # tells a job that is stuck from one that is slow
        parent = world.Dup()
        for _ in range(30):
            parent.Create_dist_graph([world.rank], [1], [(world.rank + 1) % world.size]).Free()
        parent.Free()
    faulthandler.cancel_dump_traceback_later()
    if world.rank == 0:
        print("done")

run: mpirun --bind-to none -n 4 python prog.py
repeat: 6

symptom:
  hang: true
  stderr: {contains: "Timeout (0:00:05)"}
expect:
  stdout: {lines: ["done"]}
