# The ring received each segment into the result, and then combined it with the send buffer, which in place is
# the same memory (fix 1b804cc9b).
title: The ring algorithm of MPI_Iallreduce gives wrong sums in place
issue: https://github.com/open-mpi/ompi/issues/9385
affected: ">=4.1.0,<4.1.2"
requires:
  release: ">=4.1"  # older releases on conda-forge cannot be told to take the ring

files:
  prog.py: |
    from array import array
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    data = array("i", [10**world.rank] * 2)
    world.Iallreduce(MPI.IN_PLACE, data).Wait()
    if world.rank == 0:
        print("sums:", *data)

run: mpirun -n 2 --mca coll_libnbc_iallreduce_algorithm 1 python prog.py

symptom:
  stdout: {lines: ["sums: 20 2"]}
expect:
  stdout: {lines: ["sums: 11 11"]}
